"""Links, the headers bound to them, and the form in which they may be shown."""

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import SplitResult, parse_qs, quote, unquote, unquote_to_bytes, urlsplit

from towline.checksums import Pieces
from towline.errors import InvalidInput

MAX_URL_LENGTH = 32_768
MAX_HEADER_BYTES = 131_072
MAX_MIRRORS = 500
DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21, "ftps": 990, "ftpes": 21, "sftp": 22}
MAGNET = "magnet:"
NOT_A_LINK = "is not a link that starts with http://, https://, ftp://, ftps://, sftp:// or magnet:"

# Everything printable in ASCII goes out as typed, because a signature covers the exact bytes.
_LEFT_ALONE = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) not in '"<>')
# Most links are, and a list may hold a hundred thousand. Ports of four or five digits are never a default.
_ALREADY_CLEAN = re.compile(
    r"https?://[a-z0-9-]+(\.[a-z0-9-]+)*(:[1-5]\d{3,4}|:[6-9]\d{3})?/[!$-;=?-~]*(?<!\?)", re.ASCII
)
_HOST = re.compile(r"[a-z0-9._-]+|[0-9a-f:.]+(%[\w.-]+)?")
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_NOT_IN_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_HARMLESS_HEADERS = frozenset({"user-agent", "accept", "accept-language", "dnt", "sec-gpc"})
# The transfer sets these itself; a supplied copy would break ranges or framing.
_RESERVED_HEADER = re.compile(
    r"accept-encoding|range|if-.*|connection|keep-alive|te|upgrade|expect|content-length"
    r"|transfer-encoding|proxy-.*"
)
_SECRET_NAME = re.compile(
    r"sig|tok|key|auth|pass|pw|secret|cred|sess|sid|hash|mac|md5|code|jwt|ticket|policy|exp|nonce|^.?.?$"
)
_PLAIN_VALUE = re.compile(r"\d{0,12}|[a-z]{1,12}")
_PARAMETER = re.compile(r"(?<=[?&;])([^&;=?]*)(=[^&;?]*)?")


def clean_url(text: str) -> str:
    """The URL as it goes on the wire: illegal bytes escaped, the host in ASCII, no fragment."""
    if len(text) > MAX_URL_LENGTH:
        raise InvalidInput(f"the link is longer than {MAX_URL_LENGTH} characters")
    if _ALREADY_CLEAN.fullmatch(text):
        return text
    try:
        parts = urlsplit(text.strip())
        if f"{parts.scheme}:" == MAGNET:
            return _clean_magnet(parts.query)
        if parts.scheme not in DEFAULT_PORTS:
            raise InvalidInput(f"{_excerpt(text)!r} {NOT_A_LINK}")
        host = parts.hostname or ""
        host = host if host.isascii() else _ascii_host(host)
        if not _HOST.fullmatch(host) or ".." in host:
            raise ValueError(host)
        userinfo, at, _ = parts.netloc.rpartition("@")
        rest = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        return f"{parts.scheme}://{_escape(userinfo)}{at}{_authority(host, parts)}{_escape(rest)}"
    except InvalidInput:
        raise
    except ValueError:
        raise InvalidInput(f"the link {_excerpt(text)!r} has no valid host name or port") from None


def clean_web_url(text: str) -> str:
    """For an address that a server names. It may not steer Towline to the user's FTP or SSH logins."""
    if not is_web(url := clean_url(text)):
        raise InvalidInput(f"{_excerpt(text)!r} is not a link that starts with http:// or https://")
    return url


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def scheme_of(url: str) -> str:
    return url.partition(":")[0]


def _clean_magnet(query: str) -> str:
    if not re.search(r"(^|&)xt(\.\d+)?=urn(:|%3A)bt(ih|mh)(:|%3A)\w{32,}", query, re.IGNORECASE):
        raise InvalidInput("the magnet link names no torrent: it has no xt=urn:btih:HASH")
    return f"{MAGNET}?{_escape(query)}"


def _ascii_host(host: str) -> str:
    import idna

    return idna.encode(host, uts46=True).decode()


def _authority(host: str, parts: SplitResult) -> str:
    port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"[{host}]{port}" if ":" in host else host + port


def _escape(text: str) -> str:
    return quote(text, safe=_LEFT_ALONE, errors="surrogateescape")


def _excerpt(text: str) -> str:
    return re.sub(r"[^/]*@", "", text.partition("?")[0])[:80]


def origin_of(url: str) -> str:
    """`scheme://host[:port]` of a clean URL."""
    if url.startswith(MAGNET):
        return MAGNET
    scheme, _, authority, *_ = url.split("/", 3)
    return f"{scheme}//{authority.rpartition('@')[2]}"


def host_of(url: str) -> str:
    return origin_of(url).partition("://")[2]


def name_in(url: str) -> str:
    """The last piece of the URL's path, not yet made safe for a disk."""
    if url.startswith(MAGNET):
        return parse_qs(url.partition("?")[2]).get("dn", ["torrent"])[0]
    return unquote(url.partition("?")[0].rpartition("/")[2].partition(";")[0])


def name_behind(url: str, final_url: str) -> str:
    """The name in a link that led to `final_url`. A storage address often ends in a bare id, and the link has it."""
    last, first = name_in(final_url), name_in(url)
    return next((name for name in (last, first) if "." in name), last or first)


def split_login(url: str) -> tuple[str, str | None]:
    """The URL without `user:password@`, and those as an Authorization value."""
    if url.startswith(MAGNET):
        return url, None
    scheme, _, authority, rest = url.split("/", 3)
    userinfo, _, host = authority.rpartition("@")
    user, _, password = userinfo.partition(":")
    login = basic_login(unquote_to_bytes(user), unquote_to_bytes(password)) if userinfo else None
    return f"{scheme}//{host}/{rest}", login


def basic_login(user: bytes, password: bytes) -> str:
    return "Basic " + base64.b64encode(user + b":" + password).decode()


def redact(url: str) -> str:
    """The URL for listings. A parameter keeps its value only if it is plainly no secret, like `page=2`."""
    if url.startswith(MAGNET):  # A tracker's address can hold a key.
        return f"{MAGNET}?" + "&".join(re.findall(r"(?<=[?&])(?:xt(?:\.\d+)?|dn)=[^&]*", url, re.IGNORECASE))

    def mask(match: re.Match[str]) -> str:
        name, value = match[1], match[2]
        if value is None:
            return name if _PLAIN_VALUE.fullmatch(name) else "***"
        secret = name != "id" and _SECRET_NAME.search(name.lower())
        return match[0] if not secret and _PLAIN_VALUE.fullmatch(value[1:]) else f"{name}=***"

    return _PARAMETER.sub(mask, url)


def parse_header(line: str) -> tuple[str, str]:
    name, colon, value = line.partition(":")
    if not colon:
        raise InvalidInput("write a header as 'Name: value'")
    return name.strip(), value.strip()


def clean_headers(headers: Mapping[str, str]) -> dict[str, str]:
    if sum(len(name) + len(value) for name, value in headers.items()) > MAX_HEADER_BYTES:
        raise InvalidInput(f"the headers are longer than {MAX_HEADER_BYTES} characters")
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise InvalidInput(f"{name[:40]!r} is not a valid header name")
        if _NOT_IN_HEADER.search(value):
            raise InvalidInput(f"the {name} header holds a line break or another control character")
    return {name.title(): value for name, value in headers.items() if not _RESERVED_HEADER.fullmatch(name.lower())}


@dataclass(frozen=True, slots=True)
class Link:
    """Where a file comes from. Everything in here may be a secret."""

    url: str = field(repr=False)
    headers: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    """The supplied headers, by the origin that they were given for."""
    final_url: str | None = field(default=None, repr=False)
    """Where `url` last led. When that expires, `url` is followed again."""
    mirrors: tuple[str, ...] = field(default=(), repr=False)
    """Other addresses of the same file."""
    size: int | None = None
    """As a Metalink or a provider states it."""
    pieces: Pieces | None = field(default=None, repr=False)
    media: str | None = None
    """Set for a stream, or a page with one: the quality that was asked for."""

    @classmethod
    def parse(cls, text: str, headers: Mapping[str, str] | None = None) -> "Link":
        url, login = split_login(clean_url(text))
        own = ({"Authorization": login} if login else {}) | clean_headers(headers or {})
        return cls(url, {origin_of(url): own} if own else {})

    def with_mirrors(self, texts: Iterable[str]) -> "Link":
        """Each keeps its own login, and gets none of this link's secrets."""
        mirrors = [Link.parse(text) for text in texts]
        if len(mirrors) > MAX_MIRRORS:
            raise InvalidInput(f"a file can have at most {MAX_MIRRORS} mirrors")
        if mirrors and any(link.url.startswith(MAGNET) for link in (self, *mirrors)):
            raise InvalidInput("a magnet link cannot be a mirror, or have one")
        urls = dict.fromkeys(url for url in (*self.mirrors, *(link.url for link in mirrors)) if url != self.url)
        return replace(self.knowing(mirrors), mirrors=tuple(urls))

    def knowing(self, others: Iterable["Link"]) -> "Link":
        """With the headers of other origins that the download may turn to."""
        headers = {origin: own for link in others for origin, own in link.headers.items()}
        return replace(self, headers=headers | dict(self.headers))

    def leading_to(self, final: "Link") -> "Link":
        return Link(self.url, {**self.headers, **final.headers}, final.url if final.url != self.url else None)

    def without_secrets(self) -> "Link":
        return Link(redact(self.url), media=self.media)

    def login_for(self, url: str) -> tuple[str, str] | None:
        """The user and password that were given for this origin."""
        kind, _, encoded = self.headers.get(origin_of(url), {}).get("Authorization", "").partition(" ")
        try:
            user, _, password = base64.b64decode(encoded).decode(errors="surrogateescape").partition(":")
        except ValueError:
            return None
        return (user, password) if kind == "Basic" else None

    def headers_for(self, url: str) -> dict[str, str]:
        """An origin's own headers, and of the others' only those that a browser sends anywhere."""
        origin = origin_of(url)
        if origin in self.headers:
            return dict(self.headers[origin])
        supplied = {name: value for own in self.headers.values() for name, value in own.items()}
        harmless = {name: value for name, value in supplied.items() if name.lower() in _HARMLESS_HEADERS}
        if "Referer" in supplied and (referer := _trim_referer(supplied["Referer"], origin)):
            harmless["Referer"] = referer
        return harmless


def _trim_referer(referer: str, target: str) -> str | None:
    """The browsers' default policy, strict-origin-when-cross-origin."""
    try:
        page, _ = split_login(clean_web_url(referer))
    except InvalidInput:
        return None
    if origin_of(page) == target:
        return page
    return None if page.startswith("https:") and target.startswith("http:") else origin_of(page) + "/"
