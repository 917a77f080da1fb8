"""Progress bars for a terminal."""

import sys

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from towline_host.cli import output, wording
from towline_host.cli.progress import Row

# The terminal echoes Ctrl-C as ^C. If that wrapped, a line of bars would be left behind.
_ROOM_FOR_CTRL_C = 3


class Bars:
    def __init__(self) -> None:
        self._console = console = Console(file=sys.stderr)
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._live.start()

    def print(self, text: str, *, error: bool) -> None:
        line = Text(f"towline: {output.printable(text)}", "yellow") if error else Text(output.printable(text))
        self._console.print(line, soft_wrap=True)

    def draw(self, rows: list[Row], done: int, count: int) -> None:
        width = self._console.width - _ROOM_FOR_CTRL_C
        lines = [(row.name, row.bytes_done, row.bytes_total, row.figures) for row in rows]
        if count > 1:
            lines.append(("in all", done, count, [f"{done} of {count} files"]))
        names = [Text(output.printable(name)) for name, *_ in lines]
        name_width = min(width // 4, max((name.cell_len for name in names), default=0))
        room = width - name_width - width // 5 - 2  # A fifth is the bar's, and two columns part the three.
        table = Table.grid(padding=(0, 1))
        table.width = width
        table.add_column(no_wrap=True, overflow="ellipsis", width=name_width)
        table.add_column(ratio=1)
        table.add_column(no_wrap=True, overflow="ellipsis", justify="right", max_width=room)
        for name, (_, completed, total, figures) in zip(names, lines, strict=True):
            bar = ProgressBar(total, completed, complete_style="cyan")
            table.add_row(name, bar, Text(output.printable(wording.as_many_as_fit(figures, room))))
        self._live.update(table, refresh=True)

    def close(self) -> None:
        self._live.stop()
