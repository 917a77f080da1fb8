"""`list`, `status` and `history`."""

import argparse
import time

from towline.errors import InvalidInput
from towline.units import format_size
from towline_host.cli import output, wording
from towline_host.cli.client import Client, Fields
from towline_host.cli.output import OK, CommandFailed

_HISTORY_PAGE = 1000


def show_list(arguments: argparse.Namespace) -> int:
    client = Client.connect()
    items = list(client.snapshot())
    if arguments.package:
        items = [item for item in items if arguments.package in (item["package"], item["package_id"])]
    if arguments.json:
        output.as_json(items)
    elif not items and arguments.package:
        raise CommandFailed(f"There is no package {arguments.package}.")
    elif not items:
        print("The queue is empty.")
    else:
        titles = ("ID", "STATUS", "DONE", "SIZE", "SPEED", "LEFT", "NAME")
        output.table(
            titles, list(map(_columns, items)), list(map(wording.remark, items)), spare=("LEFT", "SIZE", "SPEED")
        )
        if reason := wording.hold_up(client.call("overview")):
            print(reason)
    return OK


def _columns(item: Fields) -> tuple[str, ...]:
    size = "" if item["bytes_total"] is None else format_size(item["bytes_total"])
    figures = wording.share(item), size, wording.speed(item), wording.time_left(item)
    return item["id"], item["status"], *figures, item["name"]


def status(arguments: argparse.Namespace) -> int:
    overview = Client.connect().call("overview")
    if arguments.json:
        output.as_json(overview)
        return OK
    figures, limit = overview["figures"], overview["speed_limit"]
    lines = {
        "Queue": overview["mode"],
        "Downloads": wording.statuses(figures["counts"]),
        "Speed": wording.pace(figures),
        "Limit": limit and f"{format_size(limit)}/s",
        "This run": overview["this_run"] and wording.run(overview["this_run"]),
        "Last run": overview["last_run"] and wording.run(overview["last_run"]),
        "Overall": f"{wording.counted(overview['files_ever'], 'file')}, {format_size(overview['bytes_ever'])}",
    }
    for title, text in lines.items():
        if text:
            output.paragraph(f"{title:<11}", text)
    if reason := wording.hold_up(overview):
        print(reason)
    return OK


def history(arguments: argparse.Namespace) -> int:
    if arguments.clear and arguments.words:
        raise InvalidInput("--clear erases the whole history, and takes no words")
    if arguments.limit < 0:
        raise InvalidInput("-n takes a number, or 0 for all")
    client = Client.connect()
    if arguments.clear:
        return output.result(arguments, client.call("clear_history"), "The history is erased.")
    entries: list[Fields] = []
    page: Fields = {"next": None}
    while not entries or (page["next"] and len(entries) != arguments.limit):
        wanted = min(_HISTORY_PAGE, arguments.limit - len(entries)) if arguments.limit else _HISTORY_PAGE
        page = client.call("history", text=" ".join(arguments.words), limit=wanted, before=page["next"])
        if not page["entries"]:
            break
        entries += page["entries"]
    if arguments.json:
        output.as_json(entries)
    elif entries:
        output.table(("FINISHED", "SIZE", "PATH"), list(map(_history_columns, entries)), spare=("SIZE",))
        if page["next"]:
            print("There are more; -n 0 shows all.")
    else:
        print("Nothing in the history matches." if arguments.words else "The history is empty.")
    return OK


def _history_columns(entry: Fields) -> tuple[str, ...]:
    moment = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry["finished_at"]))
    return moment, format_size(entry["size"]), entry["path"]
