"""A stream's many addresses, asked as one browser tab would ask them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

import aiohttp

from towline.errors import DownloadError, ErrorKind
from towline.links import Link, host_of
from towline.media.model import refusal
from towline.sources.base import Range, Reply, Slot
from towline.sources.http.client import HttpClient
from towline.sources.http.source import HttpSource
from towline.sources.http.wire import Wire
from towline.transfer.hosts import Hosts, Seat
from towline.transfer.probe import Probe, silent
from towline.units import KIB, format_size

_BLOCK = 64 * KIB


class Part(HttpSource):
    """One of those addresses. Cookies that a manifest's response sets often unlock the fragments, so all share them."""

    framed = True
    """The last response had a length or chunks, so that a cut in it shows."""

    def __init__(self, web: "Web", link: Link) -> None:
        super().__init__(web.client, link, None, web.connect_timeout)
        self._web, self._jar, self._logins = web, web.jar, web.logins

    @property
    def can_refresh(self) -> bool:
        """Each attempt reads the manifest anew, and so gets fresh addresses."""
        return self._web.has_manifest

    async def _follow(self, url: str, wanted: Range | None, slot: Slot) -> tuple[Wire, str, float]:
        wire, url, latency = await super()._follow(url, wanted, slot)
        self._web.entry.reached, self._web.latency = True, latency
        self.framed = wire.head.chunked or wire.head.length is not None
        return wire, url, latency


class Web:
    def __init__(self, client: HttpClient, hosts: Hosts, link: Link, timeout: float, connect_timeout: float) -> None:
        self.client, self.hosts, self.timeout, self.connect_timeout = client, hosts, timeout, connect_timeout
        self.link = link
        """It has the headers for each origin. A page can add to them."""
        self.jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        self.logins: dict[str, str] = {}
        self.latency = 0.0
        self.has_manifest = False
        self.entry = Part(self, link)
        """Stands for them all when the queue asks whether the host was reached."""

    def part(self, url: str) -> Part:
        own = Link.parse(url)
        return Part(self, replace(own, headers={**own.headers, **self.link.headers}))

    @contextlib.asynccontextmanager
    async def open(self, url: str, wanted: Range | None = None) -> AsyncIterator[Reply]:
        """Within the host's budget."""
        source = self.part(url)
        seat = Seat(self.hosts, source.origin(refresh=False))
        try:
            with contextlib.closing(await Probe(source, seat, self.timeout, refresh=False).open(wanted)) as reply:
                yield reply
        finally:
            seat.leave()

    async def peek(self, reply: Reply, size: int) -> bytes:
        async with patience(self.timeout, reply.address):
            return await reply.peek(size)

    async def read(self, reply: Reply, most: int, what: str) -> bytes:
        data, block = bytearray(), memoryview(bytearray(_BLOCK))
        while len(data) <= most:
            async with patience(self.timeout, reply.address):
                if not (count := await reply.readinto(block)):
                    return bytes(data)
            data += block[:count]
        raise refusal(f"The {what} from {host_of(reply.address)} is larger than {format_size(most)}.")


@contextlib.asynccontextmanager
async def patience(seconds: float, url: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise silent(url) from None


def impostor(url: str, what: str) -> DownloadError:
    problem = f"{host_of(url)} sent something else in place of {what}, perhaps a login or an error."
    return DownloadError(ErrorKind.NOT_A_FILE, problem)
