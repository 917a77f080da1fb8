"""What the daemon sends about the queue."""

from typing import Any, Literal

from towline.queue.model import Mode, Priority
from towline.queue.status import Status
from towline_host.protocol.base import Message

ErrorCode = Literal[
    "malformed",
    "too_large",
    "unknown_op",
    "invalid",
    "no_handshake",
    "version_mismatch",
    "not_found",
    "declined",
    "unavailable",
    "internal",
]


class Failure(Message):
    code: ErrorCode
    message: str


class Response(Message):
    """`id` is null where the request's could not be read."""

    id: int | None
    result: Any = None
    error: Failure | None = None


class SegmentView(Message):
    """Bytes `start` to `position` have arrived. An active one is heading for `end`."""

    start: int
    position: int
    end: int
    active: bool
    split: bool


class ItemView(Message):
    id: str
    name: str
    url: str
    package: str
    package_id: str
    position: float
    """Orders it in its package."""
    status: Status
    bytes_done: int
    bytes_total: int | None
    speed: int
    seconds_left: int | None
    connections: int
    speed_limit: int
    segments: list[SegmentView]
    folder: str
    path: str | None
    verified: str | None
    checksum: str | None
    checking: bool
    """The finished file is being read, for a checksum that came late."""
    error: str | None
    error_kind: str | None
    last_error: str | None
    retries: int
    wants_link: bool
    wants_password: bool
    provider: str | None
    """The debrid service and account that served it."""
    activity: str | None
    """What is going on, where the status does not say it."""
    warning: str | None
    unpacked: str | None
    """The folder that its archive's files went to."""
    part_of: str | None
    """The download, such as a folder, whose place it took."""
    retry_at: float | None
    added_at: float
    finished_at: float | None
    actions: list[str]


class Figures(Message):
    """Of a package, or of the whole queue."""

    counts: dict[str, int]
    """Items by status."""
    bytes_done: int
    bytes_total: int
    speed: int
    seconds_left: int | None
    unknown_sizes: int
    """How many items under way have no size yet, and so are missing from `bytes_total` and `seconds_left`."""


class PackageView(Message):
    id: str
    name: str
    folder: str
    priority: Priority
    enabled: bool
    position: float
    """Orders it among those of its priority."""
    figures: Figures


class RunSummary(Message):
    files: int
    bytes: int
    seconds: float
    failures: int


class Overview(Message):
    mode: Mode
    in_window: bool
    offline: bool
    speed_limit: int
    """The one in force now, or 0."""
    figures: Figures
    this_run: RunSummary | None
    last_run: RunSummary | None
    files_ever: int
    bytes_ever: int
    notices: list[str]


class Snapshot(Message):
    """One page of the whole list."""

    event: Literal["snapshot"] = "snapshot"
    items: list[ItemView]
    first: bool
    last: bool


class Changes(Message):
    event: Literal["changes"] = "changes"
    items: list[ItemView]
    removed: list[str]


class PackageChanges(Message):
    """At first every package, then those that changed."""

    event: Literal["packages"] = "packages"
    packages: list[PackageView]
    removed: list[str]


class OverviewChanged(Message):
    """It ends the snapshot and each batch of changes."""

    event: Literal["overview"] = "overview"
    overview: Overview


class Drained(Message):
    event: Literal["drained"] = "drained"
    summary: RunSummary


class Goodbye(Message):
    """The user stopped the daemon. Do not start it again unasked."""

    event: Literal["goodbye"] = "goodbye"


class Done(Message):
    pass


class Welcome(Message):
    protocol: int
    version: str
    notices: list[str]
    """Problems that the user should hear of, such as a bad settings file."""


class Affected(Message):
    ids: list[str]
    """The first 25,000."""
    count: int


class Skipped(Message):
    """An item that an operation does not apply to."""

    id: str
    status: Status
    reason: str


class Acted(Affected):
    skipped: list[Skipped]


class Rejected(Message):
    index: int
    message: str


class DuplicateView(Message):
    """A link that was already queued or finished."""

    index: int
    id: str | None
    """Of the earlier download, if that is still listed."""
    status: Status
    path: str
    added: bool


class Added(Affected):
    """`rejected` and `duplicates` hold the first 100 of each."""

    rejected: list[Rejected]
    rejected_count: int
    duplicates: list[DuplicateView]
    duplicate_count: int
    existing: list[str]
    """The downloads that stand in for the links that were left out."""
    need_links: int
    """How many imported links came without their secret part."""
    warnings: list[str]
    """The first 100 that are known at once, such as a missing volume. A provider's come later, on the items."""


class HistoryEntry(Message):
    id: int
    name: str
    url: str
    package: str
    path: str
    size: int
    finished_at: float


class HistoryPage(Message):
    entries: list[HistoryEntry]
    next: int | None
    """The `before` that gives the next page."""


class ExportPage(Message):
    text: str
    next: int | None
    """The `offset` that gives the next piece."""


class LinkFacts(Message):
    size: int | None = None
    name: str | None = None
    """The one that the server states."""
    content_type: str | None = None
    problem: str | None = None


class Provenance(Message):
    """The only answer that holds a secret: `page_url` is whole, so that a browser can open it."""

    page_url: str
    """Where the link was found, or else the link itself."""
    addresses: list[str]
    """The link and where it last led, without their queries."""
    cookie_store: str | None


class SettingsView(Message):
    values: dict[str, Any]
    problem: str | None
    """Why the file's latest edit is not in use."""
