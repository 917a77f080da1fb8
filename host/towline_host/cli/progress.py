"""Progress for `get` and `add --wait`: paths go to stdout, everything else to stderr."""

import contextlib
import itertools
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from towline.units import format_duration, format_size
from towline_host.cli import output
from towline_host.cli.wording import ACTIVE

if TYPE_CHECKING:
    from towline_host.cli.bars import Bars

_BAR_SECONDS = 0.15
_LINE_SECONDS = 2.0
_MAX_SHOWN = 10


class Row(NamedTuple):
    id: str
    name: str
    status: str
    bytes_done: int
    bytes_total: int | None
    speed: float
    seconds_left: float | None
    connections: int
    path: str | None
    error: str | None
    activity: str | None
    warning: str | None
    unpacked: str | None

    @property
    def figures(self) -> list[str]:
        """The most telling come first, so that a narrow terminal can leave out the last."""
        if self.activity:
            return [self.activity]
        if self.status == "resolving" and not self.bytes_done:
            return ["connecting"]
        total = self.bytes_total
        amount = f"{100 * self.bytes_done // total}% of {format_size(total)}" if total else format_size(self.bytes_done)
        if self.status not in ("resolving", "downloading"):
            return [self.status, amount]
        if self.bytes_done == total:
            return [amount]
        figures = [amount, f"{format_size(self.speed)}/s"]
        figures += [] if self.seconds_left is None else [f"{format_duration(round(self.seconds_left))} left"]
        return figures + ([f"{self.connections} connections"] if self.connections > 1 else [])


class Display:
    """Bars on a terminal, and plain lines for a log or a pipe."""

    def __init__(self, count: int, *, quiet: bool) -> None:
        self.count, self.quiet = count, quiet
        self.active: dict[str, Row] = {}
        self._on_terminal = sys.stderr.isatty()
        self.interval = _BAR_SECONDS if self._on_terminal else _LINE_SECONDS
        """Seconds between refreshes. A download that ends before the first never pays for importing rich."""
        self.failure: OSError | None = None
        """Why a line could not be written, as into `head`. Raised at once, it would break into the queue's work."""
        self._bars: Bars | None = None
        self._errors: dict[str, str] = {}
        self._last_error: str | None = None
        self._said: set[str] = set()
        self._done: set[str] = set()
        self._refreshed_at = time.monotonic()

    def update(self, row: Row) -> None:
        # The volumes of one archive all have the same to say.
        for text, error in ((row.warning, True), (row.unpacked, False)):
            if text and text not in self._said and not self.quiet:
                self._said.add(text)
                self.print(f"{row.name}: {text}" if error else text, error=error)
        if row.status in ACTIVE or (row.activity and row.status == "queued"):
            self.active[row.id] = row
            return
        self.active.pop(row.id, None)
        if row.status == "completed" and row.id not in self._done:
            self._done.add(row.id)
            if not self.quiet:
                self.print(row.path or row.name, error=False)
        elif row.error and self._errors.get(row.id) != row.error:
            self._errors[row.id] = row.error
            repeated, self._last_error = row.path and row.error == self._last_error, row.error
            if not repeated and (not self.quiet or row.status in ("failed", "waiting_link")):
                self.print(f"{row.name}: {row.error}", error=True)

    def print(self, text: str, *, error: bool) -> None:
        try:
            if self._bars and (error or sys.stdout.isatty()):
                self._bars.print(text, error=error)
            else:
                (output.complain if error else output.say)(text)
        except OSError as failure:
            self.failure = failure

    def refresh(self) -> None:
        due = time.monotonic() - self._refreshed_at >= 0.9 * self.interval  # Timers may ring early.
        if self.quiet or not (due or self._bars):
            return
        self._refreshed_at = time.monotonic()
        rows = list(itertools.islice(self.active.values(), _MAX_SHOWN))
        if self._on_terminal:
            from towline_host.cli.bars import Bars

            self._bars = self._bars or Bars()
            self._bars.draw(rows, len(self._done), self.count)
            return
        lines = [f"{row.name}: {', '.join(row.figures)}" for row in rows]
        if rows and self.count > 1:
            lines.append(f"{len(self._done)} of {self.count} files are done")
        with contextlib.suppress(OSError):
            for line in lines:
                print(output.printable(line), file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """Clear the bars for a prompt. An error that comes again afterwards is shown again."""
        self.close()
        self._errors, self._last_error = {}, None
        yield

    def close(self) -> None:
        if self._bars:
            self._bars.close()
            self._bars = None
