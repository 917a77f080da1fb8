"""What the queue holds."""

from dataclasses import dataclass, field

from towline.checksums import Checksum
from towline.errors import InvalidInput
from towline.links import Link
from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.queue.status import Status
from towline.retry import History


@dataclass(frozen=True, slots=True)
class Request:
    """A download that somebody asks for."""

    link: Link
    name: str | None = None
    checksum: Checksum | None = None
    connections: int = MAX_CONNECTIONS_PER_HOST
    speed_limit: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.connections <= MAX_CONNECTIONS_PER_HOST:
            raise InvalidInput(f"the number of connections must be from 1 to {MAX_CONNECTIONS_PER_HOST}")
        if self.speed_limit < 0:
            raise InvalidInput("a speed limit cannot be negative")


@dataclass(eq=False, slots=True)
class Package:
    id: int
    name: str
    folder: str


@dataclass(eq=False, slots=True)
class Item:
    id: int
    package_id: int
    link: Link
    key: str
    """A hash that names it in its checkpoint. It stays the same when the link is replaced."""
    folder: str
    drive: str
    """The mount point that the folder was on."""
    name: str
    added_at: float
    status: Status = Status.QUEUED
    chosen_name: str | None = None
    checksum: Checksum | None = None
    connections: int = MAX_CONNECTIONS_PER_HOST
    speed_limit: int = 0
    click: bool = False
    """Taken over from a browser."""
    handoff: str | None = None
    """The token of a hand-off that the browser has not settled yet."""

    working_name: str | None = None
    bytes_total: int | None = None
    held: list[tuple[int, int]] = field(default_factory=list)
    """A copy of the checkpoint's ranges, for display."""
    path: str | None = None
    verified: str | None = None
    finished_at: float | None = None

    error: str | None = None
    error_kind: str | None = None
    history: History = field(default_factory=History)
    retry_at: float | None = None
    start_over: bool = False
    refresh_link: bool = False
    corrupt_copy: str | None = None

    @property
    def bytes_held(self) -> int:
        return sum(end - start for start, end in self.held)
