"""Every message between the daemon and its clients. `scripts/protocol_types.py` makes the extension's types from it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.queue.status import Status

Text = Annotated[str, Field(max_length=4096)]
Token = Annotated[str, Field(min_length=1, max_length=128)]
Rate = Annotated[int, Field(ge=0, le=1 << 50)]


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
    error: str | None
    error_kind: str | None
    retry_at: float | None
    added_at: float
    finished_at: float | None
    actions: list[str]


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


class Skipped(Message):
    """An item that an operation does not apply to."""

    id: str
    status: Status


class Acted(Affected):
    skipped: list[Skipped]


class Rejected(Message):
    index: int
    message: str


class Added(Affected):
    rejected: list[Rejected]


class SettingsView(Message):
    values: dict[str, Any]


# What clients ask


class Request(Message):
    id: Annotated[int, Field(ge=0, lt=1 << 53)]


class Hello(Request):
    op: Literal["hello"]
    protocol: int


class Subscribe(Request):
    """A snapshot follows, then changes."""

    op: Literal["subscribe"]


class NewLink(Message):
    url: str
    name: Text | None = None
    headers: dict[str, str] = {}
    checksum: Text | None = None


class Add(Request):
    op: Literal["add"]
    links: Annotated[list[NewLink], Field(min_length=1)]
    directory: Text | None = None
    package: Text | None = None
    paused: bool = False
    connections: Annotated[int, Field(ge=1, le=MAX_CONNECTIONS_PER_HOST)] = MAX_CONNECTIONS_PER_HOST
    speed_limit: Rate = 0


class Act(Request):
    op: Literal["pause", "resume", "retry", "remove"]
    items: list[Token] | Literal["all"]


class Limit(Request):
    op: Literal["limit"]
    items: list[Token]
    speed_limit: Rate


class Relink(Request):
    op: Literal["relink"]
    item: Token
    url: str
    headers: dict[str, str] = {}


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
    page_url: str | None = None
    name: Text
    size: Annotated[int, Field(ge=0)]
    content_type: Text | None = None
    """The response's own Content-Type header, not the browser's guess."""
    proxy: Text | None = None
    """`host:port` of the browser's proxy for this request, or any other text where it cannot tell which."""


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
    "remove": (Act, Acted),
    "limit": (Limit, Affected),
    "relink": (Relink, Affected),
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
EVENTS: tuple[type[Message], ...] = (Snapshot, Changes, Goodbye)
