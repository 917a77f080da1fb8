"""What the queue holds."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from towline.checksums import Checksum
from towline.errors import ErrorKind, InvalidInput
from towline.links import Link, origin_of
from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.postprocess.state import Unpacking
from towline.providers.state import Resolution
from towline.queue.status import ACTIONS, Status
from towline.retry import History

_CURED_BY_A_LINK = (ErrorKind.NOT_A_FILE, ErrorKind.FORBIDDEN, ErrorKind.NOT_FOUND)


@dataclass(frozen=True, slots=True)
class Request:
    """A download that somebody asks for."""

    link: Link
    name: str | None = None
    checksum: Checksum | None = None
    connections: int = MAX_CONNECTIONS_PER_HOST
    speed_limit: int = 0
    subfolder: str | None = None
    """Untrusted. It is kept beneath the batch's folder."""
    status: Status = Status.QUEUED
    page_url: str | None = field(default=None, repr=False)
    cookie_store: str | None = None
    part_of: int | None = None
    resolution: Resolution | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.connections <= MAX_CONNECTIONS_PER_HOST:
            raise InvalidInput(f"the number of connections must be from 1 to {MAX_CONNECTIONS_PER_HOST}")
        if self.speed_limit < 0:
            raise InvalidInput("a speed limit cannot be negative")


class Mode(StrEnum):
    RUNNING = auto()
    PAUSED = auto()
    STOPPED = auto()
    """As paused, and the run is over."""


@dataclass(slots=True)
class QueueState:
    mode: Mode = Mode.RUNNING
    files: int = 0
    """Finished, ever."""
    bytes: int = 0


class Finished(NamedTuple):
    """An entry of the history. It holds no secret."""

    id: int | None
    name: str
    url: str
    package: str
    path: str
    size: int
    finished_at: float
    link_hash: str


class Priority(StrEnum):
    HIGH = auto()
    NORMAL = auto()
    LOW = auto()


_PRIORITY_RANKS = {priority: rank for rank, priority in enumerate(Priority)}


@dataclass(eq=False, slots=True)
class Package:
    id: int
    name: str
    folder: str
    drive: str = ""
    position: float = 0
    priority: Priority = Priority.NORMAL
    enabled: bool = True
    password: str | None = field(default=None, repr=False)
    """For its archives."""
    extract: bool = False
    """Unpack all of its archives, not only those that are unpacked by default."""
    loose: bool = False
    """Its one file lies in the download folder, so several would get a subfolder."""
    named: bool = False
    """The user gave it its name, so it does not follow that of its only file."""

    @property
    def rank(self) -> tuple[int, float]:
        return _PRIORITY_RANKS[self.priority], self.position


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
    replaces: int | None = None
    """Of such a hand-off: the waiting item that it brings a fresh link for."""
    page_url: str | None = field(default=None, repr=False)
    """Where the link was found. As secret as the link."""
    cookie_store: str | None = None
    """The browser's name for the cookie jar, such as a container, that the link came from."""
    link_hash: str = ""
    """Of the link as it was added, to recognise it by."""
    position: float = 0
    """Orders it in its package."""
    part_of: int | None = None
    """The item, such as a folder, whose place it took."""
    expansions: int = 0
    """How many links stood for it, one behind the other."""

    working_name: str | None = None
    bytes_total: int | None = None
    held: list[tuple[int, int]] = field(default_factory=list)
    """A copy of the checkpoint's ranges, for display."""
    path: str | None = None
    served_name: str | None = None
    """What the file was called before it got a number to set it apart."""
    verified: str | None = None
    checksum_source: str | None = None
    """The manifest that gave its checksum."""
    unchecked: bool = False
    """Its checksum came too late for the transfer, so the finished file or the corrupt copy is still to be read."""
    finished_at: float | None = None

    error: str | None = None
    error_kind: str | None = None
    last_error: str | None = None
    """Unlike `error`, it stays when the download recovers."""
    retries: int = 0
    history: History = field(default_factory=History)
    retry_at: float | None = None
    start_over: bool = False
    refresh_link: bool = False
    corrupt_copy: str | None = None

    resolution: Resolution | None = None
    unpacking: Unpacking | None = None
    activity: str | None = None
    """What is going on, where the status does not say it."""
    warning: str | None = None
    """Something that will go wrong unless the user acts."""

    @property
    def listed_name(self) -> str:
        """The name that manifests and archive sets know it by."""
        return self.served_name or self.name

    @property
    def bytes_held(self) -> int:
        return sum(end - start for start, end in self.held) if self.held else 0

    @property
    def origin(self) -> str:
        """Of the host that it was last fetched from."""
        return origin_of(self.link.final_url or self.link.url)

    @property
    def wants_link(self) -> bool:
        """It is stuck, and fresh cookies or a fresh link may be all that it needs."""
        failed = self.status is Status.FAILED and self.error_kind in _CURED_BY_A_LINK
        return failed or self.status is Status.WAITING_LINK

    @property
    def wants_password(self) -> bool:
        return self.status is Status.FAILED and self.error_kind == ErrorKind.WRONG_PASSWORD

    def allows(self, action: str) -> bool:
        return self.status in ACTIONS[action] and not (action == "reset" and is_masked(self.link.url))


def is_masked(url: str) -> bool:
    """The link has lost its secret part, and leads nowhere any more."""
    return "***" in url
