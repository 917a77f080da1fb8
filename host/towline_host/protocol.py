"""Every message between the daemon and its clients. `scripts/protocol_types.py` makes the extension's types from it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.queue.model import Mode, Priority
from towline.queue.status import Status

Text = Annotated[str, Field(max_length=4096)]
Token = Annotated[str, Field(min_length=1, max_length=128)]
Rate = Annotated[int, Field(ge=0, le=1 << 50)]
Url = Annotated[str, Field(max_length=32_768)]
PackageName = Annotated[str, Field(max_length=255)]
"""Where it refers to a package, that package's id will do too."""

MAX_IDS = 25_000
MAX_REPORTED = 100


class Message(BaseModel):
    # Built on first use: a cold start has a click waiting, and needs only a few of them.
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


# What the daemon sends


class Failure(Message):
    code: Literal[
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


# What clients ask


class Request(Message):
    id: Annotated[int, Field(ge=0, lt=1 << 53)]


class Hello(Request):
    op: Literal["hello"]
    protocol: int


class Subscribe(Request):
    """A snapshot follows, then changes."""

    op: Literal["subscribe"]
    items: bool = True
    overview: bool = False
    """Also send the events `packages`, `overview` and `drained`."""


class BrowserLink(Message):
    url: str
    headers: dict[str, str] = {}
    proxy: Text | None = None
    """As in `Prepare`."""


class NewLink(BrowserLink):
    name: Text | None = None
    folder: Text | None = None
    """Beneath the batch's folder."""
    checksum: Text | None = None
    page_url: Url | None = None


class ListPage(Message):
    links: list[NewLink]
    problems: list[str]
    """The first 100, with the first page."""
    next: int | None
    """The `offset` that gives the next page."""


class ReadList(Request):
    """Offset 0 parses `text`, in any form that `towline add -i` reads. Nothing is added."""

    op: Literal["read_list"]
    text: str = ""
    file_name: Text = ""
    offset: Annotated[int, Field(ge=0)] = 0


class Measure(Request):
    """Ask the server for the start of the file."""

    op: Literal["measure"]
    link: BrowserLink


class Add(Request):
    op: Literal["add"]
    links: Annotated[list[NewLink], Field(min_length=1)]
    directory: Text | None = None
    folder: Text | None = None
    """In place of `directory`, as a person types it: full, from ~, or else beneath the download folder."""
    package: PackageName | None = None
    password: Text | None = None
    """For the package's archives. No answer ever holds it."""
    cookie_store: Token | None = None
    paused: bool = False
    again: bool = False
    """Also add links that are already queued or finished in the same folder."""
    connections: Annotated[int, Field(ge=1, le=MAX_CONNECTIONS_PER_HOST)] = MAX_CONNECTIONS_PER_HOST
    speed_limit: Rate = 0


class Act(Request):
    op: Literal["pause", "resume", "retry", "skip", "reset", "remove"]
    items: list[Token] | Literal["all"] = []
    packages: list[PackageName] = []
    """All of their items."""
    with_files: bool = False
    """For `remove`: finished files go to the trash."""


class Move(Request):
    op: Literal["move"]
    items: list[Token]
    to: Literal["top", "bottom"] = "bottom"
    before: Token | None = None
    """An item, in place of `to`."""
    package: PackageName | None = None


class Clear(Request):
    """Remove the completed items."""

    op: Literal["clear"]
    everything: bool = False


class EditPackage(Request):
    op: Literal["edit_package"]
    package: PackageName
    name: PackageName | None = None
    priority: Literal["high", "normal", "low"] | None = None
    enabled: bool | None = None


class MovePackages(Request):
    op: Literal["move_packages"]
    packages: list[PackageName]
    to: Literal["top", "bottom"] = "bottom"
    before: PackageName | None = None


class CancelPackages(Request):
    """Skip their unfinished items, and delete the bytes of those."""

    op: Literal["cancel_packages"]
    packages: list[PackageName]


class SetMode(Request):
    op: Literal["set_mode"]
    mode: Literal["running", "paused", "stopped"]


class GetOverview(Request):
    op: Literal["overview"]


class SearchHistory(Request):
    op: Literal["history"]
    text: Annotated[str, Field(max_length=500)] = ""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    before: Annotated[int, Field(ge=1, lt=1 << 53)] | None = None


class ClearHistory(Request):
    op: Literal["clear_history"]


class Export(Request):
    """Offset 0 takes a copy of the queue, and the pieces of that copy add up to the file."""

    op: Literal["export"]
    packages: list[PackageName] = []
    """With none, all."""
    offset: Annotated[int, Field(ge=0)] = 0


class Import(Request):
    op: Literal["import"]
    text: str
    directory: Text | None = None
    paused: bool = False
    again: bool = False


class Limit(Request):
    op: Literal["limit"]
    items: list[Token]
    speed_limit: Rate


class Relink(Request):
    op: Literal["relink"]
    item: Token
    url: str
    headers: dict[str, str] = {}


class GetProvenance(Request):
    op: Literal["provenance"]
    item: Token


class TryCookies(Request):
    """The item goes on with these cookies only if they lead to its file."""

    op: Literal["try_cookies"]
    item: Token
    cookies: dict[str, str]
    """By the addresses of its `Provenance`."""


class Relocate(Request):
    op: Literal["relocate"]
    item: Token
    name: Text | None = None
    folder: Text | None = None
    """As in `Add`."""


class SetChecksum(Request):
    op: Literal["set_checksum"]
    item: Token
    checksum: Text


class BrowserEnvironment(Request):
    """From the bridge, before `hello`: the proxy variables that the browser runs with, in lower case."""

    op: Literal["browser_environment"]
    variables: dict[Token, str]


class Show(Request):
    """Open the file, or show it in its folder."""

    op: Literal["open", "reveal"]
    item: Token


class Prepare(Request):
    """The first step of a hand-off. A `declined` error's message says why the browser should keep it."""

    op: Literal["prepare"]
    token: Token
    url: str
    """The final URL."""
    headers: dict[str, str]
    original_url: str | None = None
    """Where the redirects began, unless that was a POST."""
    original_headers: dict[str, str] = {}
    page_url: Url | None = None
    cookie_store: Token | None = None
    renews: Token | None = None
    """The waiting item whose page the click was on."""
    name: Text
    name_is_guess: bool = False
    """The browser has not named the file yet, so the daemon does."""
    size: Annotated[int, Field(ge=0)]
    content_type: Text | None = None
    """The response's own Content-Type header, not the browser's guess."""
    proxy: Text | None = None
    """`host:port` of the browser's proxy for this request, "system", or any other text where it cannot tell which."""


class Settle(Request):
    """The second step of a hand-off. It may be repeated, and may come after a restart."""

    op: Literal["commit", "forget"]
    token: Token


class GetSettings(Request):
    op: Literal["get_settings"]


class SetSettings(Request):
    op: Literal["set_settings"]
    values: dict[str, Any]
    """null restores a default."""


class Stop(Request):
    op: Literal["stop"]


OPERATIONS: dict[str, tuple[type[Request], type[Message]]] = {
    "hello": (Hello, Welcome),
    "subscribe": (Subscribe, Done),
    "add": (Add, Added),
    "pause": (Act, Acted),
    "resume": (Act, Acted),
    "retry": (Act, Acted),
    "skip": (Act, Acted),
    "reset": (Act, Acted),
    "remove": (Act, Acted),
    "move": (Move, Affected),
    "clear": (Clear, Affected),
    "edit_package": (EditPackage, PackageView),
    "move_packages": (MovePackages, Done),
    "cancel_packages": (CancelPackages, Affected),
    "set_mode": (SetMode, Overview),
    "overview": (GetOverview, Overview),
    "history": (SearchHistory, HistoryPage),
    "clear_history": (ClearHistory, Done),
    "export": (Export, ExportPage),
    "import": (Import, Added),
    "limit": (Limit, Affected),
    "relink": (Relink, Affected),
    "relocate": (Relocate, Affected),
    "set_checksum": (SetChecksum, Affected),
    "provenance": (GetProvenance, Provenance),
    "try_cookies": (TryCookies, Affected),
    "measure": (Measure, LinkFacts),
    "read_list": (ReadList, ListPage),
    "browser_environment": (BrowserEnvironment, Done),
    "open": (Show, Done),
    "reveal": (Show, Done),
    "prepare": (Prepare, Affected),
    "commit": (Settle, Affected),
    "forget": (Settle, Done),
    "get_settings": (GetSettings, SettingsView),
    "set_settings": (SetSettings, SettingsView),
    "stop": (Stop, Done),
}
"""Each `op`, with its request and its result."""
EVENTS: tuple[type[Message], ...] = (Snapshot, Changes, PackageChanges, OverviewChanged, Drained, Goodbye)
