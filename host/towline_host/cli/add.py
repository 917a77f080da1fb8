"""`towline add`, and what it shares with `import`."""

import argparse
import contextlib
import operator
import sys

from towline_host import endpoint, folders
from towline_host.cli import output, wording
from towline_host.cli.client import Client, Fields
from towline_host.cli.output import FAILED, OK

_SHOWN_DUPLICATES = 10


def add(arguments: argparse.Namespace) -> int:
    # A daemon that has to start does so while the links are being read.
    channel = endpoint.connect(folders.state_folder()) if arguments.urls or arguments.input else None
    from towline_host.cli.wishes import read_wishes

    wishes = read_wishes(arguments)
    client = Client.connect(channel)
    added = client.call(
        "add",
        links=[{key: value for key in entry.__slots__ if (value := getattr(entry, key))} for entry in wishes.entries],
        directory=wishes.directory,
        package=arguments.package,
        extract=wishes.extract,
        password=wishes.password,
        paused=arguments.paused,
        again=arguments.again,
        connections=wishes.connections,
        speed_limit=wishes.speed_limit,
    )
    # One batch has consecutive ids, and a long one's are not all sent.
    ids = [str(int(added["ids"][0]) + number) for number in range(added["count"])]
    code = FAILED if wishes.bad_lines or added["rejected"] else OK
    # With --wait, the warnings come with the items' progress.
    report_problems(added | {"warnings": []} if arguments.wait else added, quiet=arguments.quiet)
    if arguments.json:
        output.as_json(added | {"ids": ids})
    elif ids and not (arguments.quiet or arguments.wait):
        _confirm(client, ids)
    if not arguments.wait:
        return code
    for op in ("resume", "retry") if added["existing"] else ():
        client.call(op, items=added["existing"])
    try:
        return _wait(client, {*ids, *added["existing"]}, quiet=arguments.quiet or arguments.json) or code
    except KeyboardInterrupt:
        output.complain("The downloads go on in the background; `towline list` shows them.")
        raise


def _confirm(client: Client, ids: list[str]) -> None:
    """A script gets the IDs, and a person hears where the files go."""
    if not sys.stdout.isatty():
        print("\n".join(ids))
        return
    which = f"download {ids[0]}" if len(ids) == 1 else f"downloads {ids[0]} to {ids[-1]}"
    outlook = wording.hold_up(client.call("overview")) or "`towline watch` shows the progress."
    first = next(client.snapshot(since=ids[0]), None)
    output.say(f"Added {which}. The folder is {first['folder']}" if first else f"Added {which}.")
    output.say(outlook)


def report_problems(added: Fields, *, quiet: bool = False) -> None:
    for rejected in added["rejected"]:
        output.complain(f"link {rejected['index'] + 1}: {rejected['message']}")
    if quiet:
        return
    for warning in added["warnings"]:
        output.complain(warning)
    for duplicate in added["duplicates"][:_SHOWN_DUPLICATES]:
        state = "was downloaded before" if duplicate["status"] == "completed" else "is already in the queue"
        known_as = f" (download {duplicate['id']}, {duplicate['status']})" if duplicate["id"] else ""
        outcome = "added all the same" if duplicate["added"] else "left out, unless you give --again"
        output.complain(f"link {duplicate['index'] + 1} {state} as {duplicate['path']}{known_as}: {outcome}")
    if (more := added["duplicate_count"] - _SHOWN_DUPLICATES) > 0:
        output.complain(f"and {more} more like these")


def _wait(client: Client, ids: set[str], *, quiet: bool) -> int:
    from towline_host.cli.awaited import Awaited
    from towline_host.cli.progress import Display, Row

    if not ids:
        return OK
    if reason := wording.hold_up(client.call("overview")):
        output.complain(reason)
    awaited, items = Awaited(ids), list(client.snapshot(since=min(ids, key=int)))
    fields_of = operator.itemgetter(*Row._fields)
    removed = ids - {item["id"] for item in items}
    with contextlib.closing(Display(len(ids), quiet=quiet)) as shown:
        while True:
            for item in filter(awaited.note, items):
                shown.update(Row(*fields_of(item)))
            for id in awaited.drop(removed):
                output.complain(f"download {id} was removed")
            for id in removed:
                shown.active.pop(id, None)
            if shown.failure:
                raise shown.failure
            if not awaited.unsettled:
                return OK if awaited.succeeded else FAILED
            shown.count = len(awaited.statuses)
            shown.refresh()
            event = client.next_event()
            items, removed = event.get("items", []), set(event.get("removed", []))
