"""Undoes a Content-Encoding that a server applied although it was asked not to."""

import re
import sys
import zlib
from collections.abc import Callable
from typing import Protocol

import brotli

from towline.errors import DownloadError, ErrorKind
from towline.sources.base import Identity, Reply

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_BLOCK = 64 * 1024
_DAMAGE = (zlib.error, zstd.ZstdError, brotli.error)
_MAGIC = {"gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}
_OWN_SUFFIXES = {"gzip": (".gz", ".tgz", ".svgz"), "zstd": (".zst", ".tzst"), "br": (".br",), "deflate": ()}
_PAGE_START = re.compile(rb"(\xef\xbb\xbf)?\s*<[!?a-zA-Z]")
_OWN_TYPES = {"gzip": ("application/gzip", "application/x-gzip"), "zstd": ("application/zstd",)}


class _Decoder(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class _Zlib:
    def __init__(self, wbits: int) -> None:
        self._inner = zlib.decompressobj(wbits)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        output = self._inner.decompress(self._inner.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._inner.eof, self._inner.unused_data
        self.needs_input = len(output) < max_length and not self._inner.unconsumed_tail
        return output


class _Brotli:
    def __init__(self) -> None:
        self._inner = brotli.Decompressor()
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        output: bytes = self._inner.process(data, output_buffer_limit=max_length)
        self.eof = self._inner.is_finished()
        self.needs_input = not output and self._inner.can_accept_more_data()
        return output


def _decoder_for(coding: str, first: bytes) -> Callable[[], _Decoder]:
    if coding == "br":
        return _Brotli
    if coding == "zstd":
        return zstd.ZstdDecompressor
    # "deflate" comes with and without its zlib wrapper.
    bare = coding == "deflate" and (first[0] & 0x0F != 8 or int.from_bytes(first[:2]) % 31)
    return lambda: _Zlib(-15 if bare else 47)


class DecodedReply(Reply):
    """One stream of unknown size: offsets and digests refer to the encoded bytes, which are not kept."""

    def __init__(self, encoded: Reply, coding: str, first: bytes) -> None:
        self.identity = Identity(name=encoded.name, content_type=encoded.content_type)
        self.start = self.position = 0
        self.end = None
        self.partial = self.ranges = False
        self.address, self.latency = encoded.address, encoded.latency
        self._encoded, self._coding = encoded, coding
        self._new_decoder = _decoder_for(coding, first)
        self._decoder = self._new_decoder()
        self._output = b""

    async def _receive(self, view: memoryview) -> int:
        while not self._output:
            data = b""
            if self._decoder.eof:
                magic = _MAGIC.get(self._coding)
                data = self._decoder.unused_data + await self._next_block()
                if not magic or not data or not magic.startswith(data[: len(magic)]):
                    return 0
                self._decoder = self._new_decoder()
            elif self._decoder.needs_input and not (data := await self._next_block()):
                raise DownloadError(ErrorKind.FILE_TRUNCATED, "The compressed answer ended too early.")
            try:
                self._output = self._decoder.decompress(data, _BLOCK)
            except _DAMAGE:
                raise DownloadError(ErrorKind.FILE_CORRUPT, "The compressed answer is damaged.") from None
        count = min(len(view), len(self._output))
        view[:count], self._output = self._output[:count], self._output[count:]
        return count

    async def _next_block(self) -> bytes:
        block = memoryview(bytearray(_BLOCK))
        return bytes(block[: await self._encoded.readinto(block)])

    def close(self) -> None:
        self._encoded.close()


async def decoded(reply: Reply, codings: list[str], *names: str) -> Reply:
    """The reply as a browser would save it. Under a name like `.tar.gz`, a file labelled gzip keeps its gzip bytes."""
    for coding in reversed(codings):
        first = await reply.peek(512)
        if not first or not first.startswith(_MAGIC.get(coding, b"")):
            break
        own_names = [name for name in map(str.lower, names) if name.endswith(_OWN_SUFFIXES[coding])]
        if own_names or reply.content_type in _OWN_TYPES.get(coding, ()):
            inside = _start_of(coding, first)
            packed_twice = coding in _MAGIC and inside.startswith(_MAGIC[coding])
            # A login page in the archive's place, which must be unpacked to be seen as one.
            is_page = reply.content_type == "text/html" and _PAGE_START.match(inside)
            if not (packed_twice or (is_page and not any(".htm" in name for name in own_names))):
                break
        reply = DecodedReply(reply, coding, first)
    return reply


def _start_of(coding: str, first: bytes) -> bytes:
    try:
        return _decoder_for(coding, first)().decompress(first, 256)
    except _DAMAGE:
        return b""
