"""One file over HTTP: redirects, cookies, logins, and what a response says that it holds."""

import asyncio
import time
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

import aiohttp
from yarl import URL

import towline
from towline.errors import DownloadError, ErrorKind, InvalidInput
from towline.links import Link, clean_web_url, host_of, name_behind, origin_of, split_login
from towline.sources.base import Identity, Range, Reply, Slot
from towline.sources.http import fields
from towline.sources.http.client import HttpClient, netrc_login
from towline.sources.http.decoding import decoded
from towline.sources.http.disposition import stated_name
from towline.sources.http.failures import NETWORK_ERRORS, network_error, status_error
from towline.sources.http.head import Head
from towline.sources.http.wire import Wire

MAX_REDIRECTS = 20
_REDIRECTS = (301, 302, 303, 307, 308)
_DEFAULT_HEADERS = {"User-Agent": f"Towline/{towline.__version__}", "Accept": "*/*"}


class HttpReply(Reply):
    def __init__(self, wire: Wire, url: str, slot: Slot) -> None:
        head = wire.head
        self._wire, self.address, self._slot = wire, url, slot
        self.start, self.end, size, self.partial = _extent(head, url)
        self.position = self.start
        self.ranges = self.partial or head.status == 416 or "bytes" in head.headers.get("Accept-Ranges", "").lower()
        self.identity = Identity(
            size,
            head.headers.get("ETag") or None,
            head.headers.get("Last-Modified") or None,
            ",".join(fields.codings(head)) or None,
            fields.whole_file_digests(head, whole_body=not self.partial),
            stated_name(head.headers.get("Content-Disposition", "")),
            head.headers.get("Content-Type", "").partition(";")[0].strip().lower(),
        )
        wire.when_complete(slot.release)

    async def _receive(self, view: memoryview) -> int:
        try:
            return await self._wire.readinto(view)
        except NETWORK_ERRORS as error:
            raise network_error(error, self.address) from None

    def close(self) -> None:
        self._slot.release(cut_off=not self._wire.complete)
        self._wire.close()
        self._peeked = b""


def _extent(head: Head, url: str) -> tuple[int, int | None, int | None, bool]:
    """Start, end, the file's size, and whether the body is a range."""
    stated = fields.content_range(head)
    if head.status == 416:
        return 0, 0, 0, False
    if stated and stated.end:
        length = stated.end - stated.start
        if head.status == 206 and head.length is not None and head.length < length:
            raise DownloadError(ErrorKind.RANGE_NOT_SATISFIED, f"{host_of(url)} sent less than it announced.")
        # Some servers label a range 200. Others echo the range asked for, above the whole file.
        if head.status == 206 or head.length == length:
            return stated.start, stated.end, stated.total, True
        if head.length is None or head.length != stated.total:
            raise DownloadError(ErrorKind.RANGE_NOT_SATISFIED, f"{host_of(url)} contradicts itself on a range.")
    elif head.status == 206:
        raise DownloadError(ErrorKind.RANGE_NOT_SATISFIED, f"{host_of(url)} did not say which bytes it sent.")
    return 0, head.length, head.length, False


class HttpSource:
    def __init__(self, client: HttpClient, link: Link, name: str | None, first_connect_timeout: float) -> None:
        self.link = link
        self.reached = self._redirected = False
        self._client, self._name, self._first_connect_timeout = client, name, first_connect_timeout
        self._jar: aiohttp.CookieJar | None = None
        self._logins: dict[str, str] = {}

    @property
    def can_refresh(self) -> bool:
        return self._redirected or self.link.final_url is not None

    def origin(self, *, refresh: bool) -> str:
        return origin_of(self._entry(refresh))

    def settle_on(self, reply: Reply) -> None:
        final_url = reply.address if reply.address != self.link.url else None
        if final_url != self.link.final_url:
            self.link = replace(self.link, final_url=final_url)

    def _entry(self, refresh: bool) -> str:
        return self.link.url if refresh else self.link.final_url or self.link.url

    async def open(self, wanted: Range | None, slot: Slot, *, refresh: bool) -> Reply:
        wire, url, latency = await self._follow(self._entry(refresh), wanted, slot)
        try:
            if not _holds_file(wire.head, wanted):
                raise status_error(wire.head, url, redirected=url != self.link.url)
            reply: Reply = HttpReply(wire, url, slot)
            reply.latency = latency
            if reply.identity.coding and reply.start == 0:
                reply = await self._decode(reply, wire.head, url, wanted)
        except BaseException:
            wire.close()
            raise
        return reply

    async def _decode(self, encoded: Reply, head: Head, url: str, wanted: Range | None) -> Reply:
        names = encoded.name or name_behind(self.link.url, url), self._name or ""
        reply = await decoded(encoded, fields.codings(head), *names)
        # Ranges of compressed bytes are no use. Whether they were cut from the packed or the plain file, nobody says.
        whole = not encoded.partial or head.length == encoded.identity.size
        if reply is not encoded and not whole and wanted is not None:
            raise DownloadError(ErrorKind.RANGE_NOT_SATISFIED, f"{host_of(url)} compresses its ranges.")
        return reply

    async def _follow(self, url: str, wanted: Range | None, slot: Slot) -> tuple[Wire, str, float]:
        for _ in range(MAX_REDIRECTS + 1):
            await slot.move_to(origin_of(url))
            timeout = self._client.options.connect_timeout if self.reached else self._first_connect_timeout
            asked_at = time.monotonic()
            wire = await self._client.get(url, self._headers(url, wanted), timeout)
            self.reached = True
            head = wire.head
            self._keep_cookies(head, url)
            if head.status in _REDIRECTS and head.headers.get("Location"):
                wire.close()
                url, self._redirected = self._redirect(url, head.headers["Location"]), True
                continue
            if head.status == 401:
                wire.close()
                if await self._find_login(url):
                    continue
            return wire, url, time.monotonic() - asked_at
        raise DownloadError(ErrorKind.FORBIDDEN, f"{host_of(url)} redirects more than {MAX_REDIRECTS} times.")

    def _redirect(self, url: str, location: str) -> str:
        try:
            exact = location.encode("latin-1").decode(errors="surrogateescape")
            path, mark, query = exact.partition("?")
            exact = path.replace("\\", "/") + mark + query  # As browsers read it.
            target, login = split_login(clean_web_url(urljoin(url, exact)))
        except (InvalidInput, ValueError):
            problem = f"{host_of(url)} redirects to something that is not an HTTP link."
            raise DownloadError(ErrorKind.FORBIDDEN, problem) from None
        if login:
            self._logins[origin_of(target)] = login
        return target

    async def _find_login(self, url: str) -> bool:
        if "Authorization" in self._headers(url, None):
            return False
        if login := await asyncio.to_thread(netrc_login, urlsplit(url).hostname or ""):
            self._logins[origin_of(url)] = login
        return bool(login)

    def _headers(self, url: str, wanted: Range | None) -> dict[str, str]:
        headers = _DEFAULT_HEADERS | self.link.headers_for(url) | {"Accept-Encoding": "identity"}
        if wanted is not None:
            headers["Range"] = f"bytes={wanted.start}-{'' if wanted.end is None else wanted.end - 1}"
        if login := self._logins.get(origin_of(url)):
            headers.setdefault("Authorization", login)
        if self._jar and (fresh := self._jar.filter_cookies(URL(url, encoded=True))):
            supplied = (pair.strip() for pair in headers.get("Cookie", "").split(";"))
            kept = [pair for pair in supplied if pair and pair.partition("=")[0] not in fresh]
            headers["Cookie"] = "; ".join(kept + [f"{name}={got.coded_value}" for name, got in fresh.items()])
        return headers

    def _keep_cookies(self, head: Head, url: str) -> None:
        if lines := head.headers.getall("Set-Cookie", ()):
            if self._jar is None:
                self._jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
            texts = [line.encode("latin-1").decode(errors="replace") for line in lines]
            self._jar.update_cookies_from_headers(texts, URL(url, encoded=True))


def _holds_file(head: Head, wanted: Range | None) -> bool:
    if head.status == 416:  # How some servers send an empty file.
        return wanted is not None and wanted.start == 0 and fields.content_range(head) == (0, 0, 0)
    return head.status in (200, 201, 203, 206)
