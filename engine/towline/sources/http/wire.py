"""Reads one response beneath aiohttp, which still connects, sends, pools and decodes chunks.

Two gains: heads are read leniently, and a body goes from the socket straight into the buffer that is
written to disk, for a quarter of the CPU time that aiohttp's stream takes.
"""

import asyncio
import threading
from collections.abc import Callable

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError

from towline.sources.http.head import Head, MalformedResponse, take_head

# Bytes that arrive while nobody reads. A small file fits, and frees its connection before the disk is asked.
_MAX_BACKLOG = 128 * 1024
_SCRATCH_SIZE = 64 * 1024
_TLS_RECORD = 17 * 1024


class BodyCutShort(Exception):
    pass


_per_thread = threading.local()


def _scratch(size: int) -> memoryview:
    """One buffer serves all of a loop's connections, since each empties it at once."""
    if len(getattr(_per_thread, "scratch", b"")) < size:
        _per_thread.scratch = memoryview(bytearray(size))
    scratch: memoryview = _per_thread.scratch
    return scratch[:size]


class Wire(asyncio.BufferedProtocol):
    head: Head
    response: aiohttp.ClientResponse

    def __init__(self, connection: Connection) -> None:
        assert connection.transport is not None and connection.protocol is not None
        self._transport = connection.transport
        self._handler = connection.protocol
        self._scratch: memoryview | None = None
        # The loops' TLS layers drop what they still hold when the socket ends. So they get room for all
        # that they have (see get_buffer), and must leave the socket alone while they hold anything.
        self._tls = hasattr(self._transport, "set_read_buffer_limits")
        if self._tls:
            self._transport.set_read_buffer_limits(high=1, low=0)  # type: ignore[attr-defined]
        self._backlog = bytearray()
        self._in_body = False
        self._remaining: int | None = None
        self._target: memoryview | None = None
        self._filled = 0
        self._into_target = False
        self._paused = False
        self._waiter: asyncio.Future[None] | None = None
        self._ended = False
        self._error: BaseException | None = None
        self._on_complete: Callable[[], None] | None = None
        self._switch_to(self)

    @property
    def complete(self) -> bool:
        """The whole body has arrived, though it may not have been read."""
        return self.response.content.is_eof() if self.head.chunked else self._ended and not self._error

    def when_complete(self, callback: Callable[[], None]) -> None:
        if self.complete:
            callback()
        elif self.head.chunked:
            self.response.content.on_eof(callback)
        else:
            self._on_complete = callback

    async def readinto(self, view: memoryview) -> int:
        if self.head.chunked:
            return await self._read_chunks(view)
        if not self._ended and not self._backlog:
            self._target, self._filled = view, 0
            self._waiter = asyncio.get_running_loop().create_future()
            try:
                if self._paused:
                    self._paused = False
                    self._transport.resume_reading()
                await self._waiter
            finally:
                self._target = self._waiter = None
            if self._filled:
                return self._filled
        if self._backlog:
            count = min(len(view), len(self._backlog))
            view[:count] = memoryview(self._backlog)[:count]
            del self._backlog[:count]
            return count
        if self._error:
            raise self._error
        return 0

    async def _read_chunks(self, view: memoryview) -> int:
        try:
            data = await self.response.content.read(min(len(view), _MAX_BACKLOG))
        except (aiohttp.ClientPayloadError, HttpProcessingError, RuntimeError) as error:
            raise BodyCutShort from error
        view[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if not self.complete:
            self._ended, self._error = True, BodyCutShort()
            self._transport.abort()
            self.response.close()
        self._backlog.clear()

    def get_buffer(self, sizehint: int) -> memoryview:
        room = self._target[self._filled :] if self._target is not None and not self._backlog else None
        self._into_target = bool(room) and self._suits(len(room or b""), sizehint)
        if room is None or not self._into_target:
            size = _SCRATCH_SIZE if self._suits(_SCRATCH_SIZE, sizehint) else sizehint + _TLS_RECORD
            room = self._scratch = _scratch(size)
        return room[: self._remaining] if self._remaining else room

    def _suits(self, room: int, pending: int) -> bool:
        """Whether a read into this much room cannot end inside TLS's last record, whose rest would then be at risk."""
        if not self._tls or room >= pending + _TLS_RECORD:
            return True
        # Only a guess at what `pending` decrypts to, so only where a stated length would show a loss.
        return self._remaining is not None and room < pending * 0.9 - _TLS_RECORD

    def buffer_updated(self, nbytes: int) -> None:
        if self._ended:
            return
        if self._into_target:
            assert self._target is not None
            self._filled += nbytes
            full = self._filled == len(self._target)
        else:
            assert self._scratch is not None
            if self._in_body and self.head.chunked:
                self._handler.data_received(bytes(self._scratch[:nbytes]))
                return
            self._backlog += self._scratch[:nbytes]
            if not self._in_body:
                self._read_head()
                return
            full = len(self._backlog) >= _MAX_BACKLOG
        if self._remaining is not None:
            self._remaining -= nbytes
        if self._remaining == 0:
            self._finish()
        elif full and not self._paused:
            self._paused = True
            self._transport.pause_reading()
        self._wake()

    def _read_head(self) -> None:
        try:
            head = take_head(self._backlog)
        except MalformedResponse as error:
            self._ended = True
            self._handler.set_exception(error)
            self._transport.abort()
            return
        if head is None:
            return
        self.head, self._in_body = head, True
        surplus = head.length is not None and len(self._backlog) > head.length
        # aiohttp only has to know how the body ends and whether it may use the connection again.
        framing = b"Transfer-Encoding: chunked" if head.chunked else b"Content-Length: 1"
        # A connection that was refused may go on counting against the server's limit.
        refused = head.status >= 403 and head.status != 404
        closing = b"" if head.keep_alive and not (surplus or refused) else b"Connection: close\r\n"
        self._handler.data_received(b"HTTP/1.1 200 OK\r\n%b%b\r\n\r\n" % (closing, framing))
        if head.chunked:
            self._handler.data_received(bytes(self._backlog))
        elif head.length is not None:
            del self._backlog[head.length :]
            self._remaining = head.length - len(self._backlog)
            if not self._remaining:
                self._finish()

    def _finish(self) -> None:
        self._ended = True
        self._switch_to(self._handler)
        self._handler.data_received(b"\0")  # The one byte of body that it was promised.
        if self._on_complete:
            self._on_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._ended:
            self._ended = True
            self._error = exc or (BodyCutShort() if self._remaining else None)
        self._handler.connection_lost(exc)
        # After a malformed chunk, aiohttp closes the connection without telling the reader.
        if self._in_body and self.head.chunked and self.response.content and not self.complete:
            self.response.content.set_exception(BodyCutShort())
        self._wake()

    def _switch_to(self, protocol: asyncio.BaseProtocol) -> None:
        # uvloop chooses between plain and buffered reads when reading starts.
        self._transport.pause_reading()
        self._transport.set_protocol(protocol)
        self._transport.resume_reading()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class WiredResponse(aiohttp.ClientResponse):
    wire: Wire


class WiredRequest(aiohttp.ClientRequest):
    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        wire = Wire(conn)
        response = wire.response = await super().send(conn)
        assert isinstance(response, WiredResponse)
        response.wire = wire
        return response
