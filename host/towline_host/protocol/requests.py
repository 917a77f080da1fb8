"""What clients ask of the queue."""

from typing import Annotated, Any, Literal

from pydantic import Field

from towline.options import MAX_CONNECTIONS_PER_HOST
from towline_host.protocol.base import BrowserLink, Message, PackageName, Rate, Request, Text, Token, Url


class Hello(Request):
    op: Literal["hello"]
    protocol: int


class Subscribe(Request):
    """A snapshot follows, then changes."""

    op: Literal["subscribe"]
    items: bool = True
    overview: bool = False
    """Also send the events `packages`, `overview` and `drained`."""
    since: Token | None = None
    """Leave out the items that were added before the one with this id."""


class NewLink(BrowserLink):
    name: Text | None = None
    folder: Text | None = None
    """Beneath the batch's folder."""
    checksum: Text | None = None
    page_url: Url | None = None
    mirrors: list[str] = []
    size: Annotated[int, Field(ge=0, lt=1 << 63)] | None = None
    """A file of another size is refused."""
    pieces: str | None = None
    """`ALGORITHM:LENGTH:HEX,HEX`."""
    media: Text | None = None
    """Fetch it as a stream, in this quality."""
    other_headers: Annotated[dict[str, dict[str, str]], Field(max_length=1000)] = {}
    """For the other origins that mirrors or a stream's parts are on, by a URL of each."""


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
    extract: bool = False
    """Unpack all of its archives, not only multi-volume sets and those from hosters."""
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
    size: Annotated[int, Field(ge=0)] | None
    """Only a Metalink may have none."""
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


class GiveWay(Request):
    """From a newer Towline, which then starts its own daemon. It needs no hello, and no version may change it.

    It is declined while exiting would lose something.
    """

    op: Literal["give_way"]


class Stop(Request):
    op: Literal["stop"]
