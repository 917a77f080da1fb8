"""`towline watch`: the queue, live."""

import argparse
import heapq
import sys
import time

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from towline.units import format_size
from towline_host.cli import output, segment_map, wording
from towline_host.cli.client import Client, Fields
from towline_host.cli.output import OK
from towline_host.cli.wording import ACTIVE

_PRIORITIES = ("high", "normal", "low")
_GROUPS = {**dict.fromkeys(ACTIVE, 0), "failed": 1, "waiting_link": 1, "paused": 3, "skipped": 4, "completed": 5}
_WAITING_GROUP = 2
_STYLES = {"failed": "red", "waiting_link": "red", "completed": "green", "paused": "dim", "skipped": "dim"}
_LINE_SECONDS = 2
_NAME_ROOM = 24


class Board:
    """The queue as the events describe it."""

    def __init__(self) -> None:
        self.items: dict[str, Fields] = {}
        self.packages: dict[str, Fields] = {}
        self.overview: Fields = {}

    def apply(self, event: Fields) -> None:
        for key, rows in (("items", self.items), ("packages", self.packages)):
            if key in event:
                rows.update((row["id"], row) for row in event[key])
                for id in event.get("removed", ()):
                    rows.pop(id, None)
        self.overview = event.get("overview", self.overview)

    @property
    def headline(self) -> str:
        figures = self.overview["figures"]
        return "  ".join(filter(None, [wording.statuses(figures["counts"]), wording.pace(figures)]))

    def _order(self, item: Fields) -> tuple[float, ...]:
        package = self.packages.get(item["package_id"], {"priority": "normal", "position": 0})
        place = _PRIORITIES.index(package["priority"]), package["position"], item["position"]
        return _GROUPS.get(item["status"], _WAITING_GROUP), -(item["finished_at"] or 0), *place

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        overview, width = self.overview, options.max_width
        lines = [Text.assemble(("Towline  ", "bold"), self.headline)]
        lines += [_plain(note, "yellow") for note in (wording.hold_up(overview), *overview["notices"]) if note]
        if run := overview["this_run"] or overview["last_run"]:
            lines.append(Text(f"{'This' if overview['this_run'] else 'Last'} run: {wording.run(run)}", "dim"))
        lines.append(Text())
        room, shown = console.height - 1, 0
        for item in heapq.nsmallest(room, self.items.values(), key=self._order):
            rows = _rows(item, width, options.ascii_only)
            if len(lines) + len(rows) > room:
                break
            lines += rows
            shown += 1
        hidden = f"and {len(self.items) - shown} more.  " if shown < len(self.items) else ""
        lines.append(Text(f"{hidden}Ctrl-C leaves; the downloads go on.", "dim"))
        for line in lines:
            line.truncate(width, overflow="ellipsis")
        yield Text("\n").join(lines)


def _plain(text: str, style: str = "") -> Text:
    return Text(output.printable(text), style)


def _rows(item: Fields, width: int, ascii_only: bool) -> list[Text]:
    size, status = item["bytes_total"], item["status"]
    amount = item["bytes_done"] and format_size(item["bytes_done"])
    if size and not item["path"]:
        amount = f"{wording.share(item)} of {format_size(size)}"
    if item["speed"]:
        lanes = item["connections"] > 1 and f"{item['connections']} connections"
        figures = [amount, *wording.pace(item).split(", "), lanes]
    else:
        figures = [status.replace("_", " "), amount]
    right = Text(wording.as_many_as_fit(list(filter(None, figures)), width - _NAME_ROOM), _STYLES.get(status, ""))
    left = _plain(f"{item['id']:>4} {item['name']}", "bold" if status in ACTIVE else "")
    left.truncate(max(10, width - len(right) - 2), overflow="ellipsis", pad=True)
    rows, indent = [Text.assemble(left, "  ", right)], " " * 5
    if status in ACTIVE or (item["bytes_done"] and not item["path"]):
        drawn = segment_map.draw(item["segments"], size, max(1, width - len(indent)), ascii_only=ascii_only)
        rows.append(Text.assemble(indent, drawn))
    if remark := wording.remark(item):
        rows.append(_plain(indent + remark, "dim"))
    return rows


def watch(arguments: argparse.Namespace) -> int:
    client = Client.connect()
    client.call("subscribe", items=arguments.json or sys.stdout.isatty(), overview=True)
    if arguments.json or not sys.stdout.isatty():
        _print_lines(client, as_json=arguments.json)
    else:
        board = Board()
        with Live(screen=True, auto_refresh=False) as live:
            while (event := client.next_event())["event"] != "goodbye":
                board.apply(event)
                if event["event"] == "overview":  # It ends each batch.
                    live.update(board, refresh=True)
    return OK


def _print_lines(client: Client, *, as_json: bool) -> None:
    board, printed_at, counts = Board(), 0.0, None
    while (event := client.next_event())["event"] != "goodbye":
        if as_json:
            output.as_json(event)
        elif event["event"] == "drained":
            output.say(f"Done: {wording.run(event['summary'])}")
        elif event["event"] == "overview":
            board.apply(event)
            before, counts = counts, board.overview["figures"]["counts"]
            if counts != before or time.monotonic() - printed_at >= _LINE_SECONDS:
                printed_at = time.monotonic()
                output.say(board.headline)
