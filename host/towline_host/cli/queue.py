"""The subcommands that work through the daemon."""

import argparse
import contextlib
import json
import sys

from towline.errors import InvalidInput
from towline.units import format_duration, format_size, parse_rate
from towline_host.cli import output
from towline_host.cli.client import Client, Disconnected
from towline_host.cli.output import FAILED, OK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from towline_host.cli.client import Fields

_PAST_TENSE = {"pause": "Paused", "resume": "Resumed", "retry": "Retrying", "remove": "Removed"}
# Statuses in which an item needs somebody's help, or has ended.
_SETTLED = ("completed", "failed", "waiting_link", "skipped", "removed")


def add(arguments: argparse.Namespace) -> int:
    from towline_host.cli.wishes import read_wishes

    wishes = read_wishes(arguments)
    shared = {
        "name": wishes.name,
        "headers": wishes.headers,
        "checksum": wishes.checksum and str(wishes.checksum),
    }
    client = Client.connect()
    ids = client.call(
        "add",
        links=[{"url": url, **{key: value for key, value in shared.items() if value}} for url in wishes.urls],
        directory=wishes.directory,
        package=arguments.package,
        paused=arguments.paused,
        connections=wishes.connections,
        speed_limit=wishes.speed_limit,
    )["ids"]
    if arguments.wait:
        return _wait(client, set(ids), quiet=arguments.quiet) or (FAILED if wishes.bad_lines else OK)
    if not arguments.quiet:
        print("\n".join(ids))
    return FAILED if wishes.bad_lines else OK


def _wait(client: Client, ids: set[str], *, quiet: bool) -> int:
    from towline_host.cli.progress import Row, display

    code = OK
    with contextlib.closing(display(len(ids), quiet=quiet)) as shown:
        items = [item for item in client.snapshot() if item["id"] in ids]
        removed = ids - {item["id"] for item in items}
        while True:
            for id in removed & ids:
                output.complain(f"download {id} was removed")
                ids.discard(id)
                code = FAILED
            for item in items:
                if item["id"] in ids:
                    shown.update(Row(*(item[field] for field in Row._fields)))
                    if item["status"] in _SETTLED:
                        ids.discard(item["id"])
                        code = code if item["status"] == "completed" else FAILED
            if not ids:
                return code
            shown.refresh()
            event = client.next_event()
            items, removed = event.get("items", []), set(event.get("removed", []))


def show_list(arguments: argparse.Namespace) -> int:
    items = list(Client.connect().snapshot())
    if arguments.json:
        print(json.dumps(items))
    elif not items:
        print("The queue is empty.")
    else:
        rows = [("ID", "STATUS", "DONE", "SIZE", "SPEED", "LEFT", "NAME"), *map(_columns, items)]
        widths = [max(len(row[column]) for row in rows) for column in range(6)]
        for row, item in zip(rows, [None, *items], strict=True):
            cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=False)]
            sys.stdout.write(output.printable("  ".join([*cells, row[-1]])) + "\n")
            if item and item["error"]:
                sys.stdout.write(" " * (widths[0] + 2) + output.printable(item["error"]) + "\n")
    return OK


def _columns(item: "Fields") -> tuple[str, ...]:
    total = item["bytes_total"]
    return (
        item["id"],
        item["status"],
        f"{100 * item['bytes_done'] // total}%" if total else format_size(item["bytes_done"]),
        "" if total is None else format_size(total),
        f"{format_size(item['speed'])}/s" if item["speed"] else "",
        format_duration(item["seconds_left"]) if item["seconds_left"] else "",
        item["name"],
    )


def act(arguments: argparse.Namespace) -> int:
    if bool(arguments.ids) == arguments.all:
        raise InvalidInput("give either the IDs that `towline list` shows, or --all")
    if getattr(arguments, "link", None):
        return _relink(arguments)
    if getattr(arguments, "header", None):
        raise InvalidInput("-H goes with --link")
    result = Client.connect().call(arguments.command, items="all" if arguments.all else arguments.ids)
    for skipped in result["skipped"]:
        output.complain(f"download {skipped['id']} is {skipped['status']}: nothing to {arguments.command}")
    count = len(result["ids"])
    print(f"{_PAST_TENSE[arguments.command]} {count} download{'' if count == 1 else 's'}.")
    return OK


def _relink(arguments: argparse.Namespace) -> int:
    from towline_host.cli.wishes import read_headers

    if len(arguments.ids) != 1:
        raise InvalidInput("--link is for one download")
    Client.connect().call("relink", item=arguments.ids[0], url=arguments.link, headers=read_headers(arguments.header))
    print("Going on from the new link.")
    return OK


def limit(arguments: argparse.Namespace) -> int:
    rate = parse_rate(arguments.rate)
    if arguments.ids:
        Client.connect().call("limit", items=arguments.ids, speed_limit=rate)
    else:
        Client.connect().call("set_settings", values={"speed_limit": arguments.rate if rate else None})
    print(f"Limited to {format_size(rate)}/s." if rate else "No limit.")
    return OK


def stop(arguments: argparse.Namespace) -> int:
    client = Client.if_running()
    if client is None:
        print("The daemon is not running.")
        return OK
    with contextlib.suppress(Disconnected):
        client.call("stop")
        while True:
            client.next_event()
    print("Stopped.")
    return OK
