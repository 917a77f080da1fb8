"""One request for one fragment: ask, decrypt, and make sure that it is the fragment and all of it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from towline.errors import DownloadError, ErrorKind
from towline.links import host_of
from towline.media import containers, model
from towline.media.journal import BLOCK
from towline.media.model import Fragment, Key, Kind
from towline.media.web import Web, impostor
from towline.sources.base import Identity, Reply
from towline.transfer.hosts import HostSlot
from towline.transfer.identity import file_changed, may_join
from towline.transfer.pages import HTML_TYPES
from towline.transfer.probe import wrong_range

_AES_BYTES = 16


@dataclass(eq=False, slots=True)
class Pulse:
    """How a request is doing."""

    asked_at: float | None = None
    listening_since: float | None = None
    """None while it waits for us (a key, a connection, the disk, a speed limit) rather than for the server."""
    answered: bool = False
    longest_gap: float = 0
    received: int = 0
    size: int | None = None
    framed: bool = True
    """Its end is stated, by a length or by chunks, so that a cut shows."""

    def listen(self) -> None:
        self.listening_since = time.monotonic()
        self.asked_at = self.asked_at or self.listening_since

    def heard(self) -> None:
        self.longest_gap = max(self.longest_gap, self.silence(time.monotonic()))
        self.listening_since = None

    def silence(self, now: float) -> float:
        return 0 if self.listening_since is None else now - self.listening_since


class Piece(NamedTuple):
    data: bytes
    last: bool


class _Decrypter:
    def __init__(self, secret: bytes, iv: bytes) -> None:
        from cryptography.hazmat.primitives import ciphers, padding

        self._cipher = ciphers.Cipher(ciphers.algorithms.AES(secret), ciphers.modes.CBC(iv)).decryptor()
        self._padding = padding.PKCS7(8 * _AES_BYTES).unpadder()
        self.ended = False
        """The padding has been seen."""

    def update(self, data: bytes, *, last: bool) -> bytes:
        plain = self._padding.update(self._cipher.update(data))
        if last:
            with contextlib.suppress(ValueError):
                plain += self._padding.update(self._cipher.finalize()) + self._padding.finalize()
                self.ended = True
        return plain


class Fetcher:
    def __init__(self, web: Web, ration: Callable[[], int], on_bytes: Callable[[str, int], Awaitable[None]]) -> None:
        """`ration` is the most to read at once, or 0. `on_bytes` is told each read's address and size."""
        self._web, self._ration, self._on_bytes = web, ration, on_bytes
        self._keys: dict[str, asyncio.Task[bytes]] = {}
        self._versions: dict[str, Identity] = {}

    async def pieces(self, fragment: Fragment, kind: Kind, pulse: Pulse) -> AsyncGenerator[Piece]:
        """The plain bytes. The last piece comes only if the fragment is sound."""
        decrypter = _Decrypter(await self._secret(fragment.key), fragment.key.iv) if fragment.key else None
        source, slot = self._web.part(fragment.url), HostSlot(self._web.hosts)
        slot.on_move = lambda origin: pulse.heard() if slot.waiting else pulse.listen()
        try:
            reply = await source.open(fragment.span, slot, refresh=False)
        except BaseException as error:
            slot.release(cut_off=not isinstance(error, DownloadError))
            raise
        with contextlib.closing(reply):
            pulse.heard()
            start, end = fragment.span or (0, reply.identity.size)
            pulse.answered, pulse.framed = True, source.framed or end is not None
            pulse.size = None if end is None else end - start
            if reply.start > start:
                raise wrong_range(source)
            # A true byte range may begin anywhere, so its first bytes need not look like media.
            must_look_right = not (fragment.span and reply.partial and reply.content_type not in HTML_TYPES) or bool(
                decrypter
            )
            while reply.position < start:
                if not await self._read(reply, min(BLOCK, start - reply.position), fragment.url, pulse):
                    raise cut_short(fragment)
            pulse.received, framing, last = 0, None, False
            while not last:
                wanted = BLOCK if end is None else min(BLOCK, end - reply.position)
                data = await self._read(reply, wanted, fragment.url, pulse)
                last = len(data) < wanted or reply.position == end
                data = decrypter.update(data, last=last) if decrypter else data
                if framing is None:
                    self._check_start(fragment, kind, reply, data, must_look_right)
                    framing = containers.Framing(data)
                framing.feed(data)
                ragged = (framing.cut_short and not fragment.span) or (decrypter and not decrypter.ended)
                if last and (ragged or reply.position < (end or 0)):
                    raise cut_short(fragment)
                yield Piece(data, last)

    def _check_start(self, fragment: Fragment, kind: Kind, reply: Reply, data: bytes, must_look_right: bool) -> None:
        if containers.is_encrypted(data):
            raise model.protected()
        if must_look_right and not (containers.is_subtitles(data) if kind is Kind.TEXT else containers.format_of(data)):
            raise impostor(reply.address, "a fragment or its key" if fragment.key else "a fragment")
        if fragment.span and not may_join(self._versions.setdefault(fragment.url, reply.identity), reply.identity):
            raise file_changed()

    async def _read(self, reply: Reply, size: int, url: str, pulse: Pulse) -> bytes:
        """Fewer only where the body ends."""
        view, filled = memoryview(bytearray(size)), 0
        while filled < size:
            pulse.listen()
            count = await reply.readinto(view[filled:][: self._ration() or None])
            pulse.heard()
            if not count:
                break
            filled, pulse.received = filled + count, pulse.received + count
            await self._on_bytes(url, count)
        return bytes(view[:filled])

    async def _secret(self, key: Key) -> bytes:
        task = self._keys.get(key.url)
        if task is None or task.cancelled() or (task.done() and task.exception()):
            task = self._keys[key.url] = asyncio.create_task(self._fetch_secret(key.url))
        return await asyncio.shield(task)

    async def _fetch_secret(self, url: str) -> bytes:
        async with self._web.open(url) as reply:
            secret = await self._web.peek(reply, _AES_BYTES + 1)
        if len(secret) != _AES_BYTES:
            raise impostor(url, "the stream's key")
        return secret

    async def drop_pending_keys(self) -> None:
        """A key's request serves many fragments, so it outlives one that is cancelled."""
        for task in self._keys.values():
            task.cancel()
        await asyncio.gather(*self._keys.values(), return_exceptions=True)


def cut_short(fragment: Fragment) -> DownloadError:
    return DownloadError(ErrorKind.FILE_TRUNCATED, f"{host_of(fragment.url)} sent only a part of a fragment.")
