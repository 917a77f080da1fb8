"""Carries bytes from connections to the part file in bounded memory, without blocking the loop."""

import asyncio
import contextlib
import mmap
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ParamSpec, TypeVar

from towline.errors import DownloadError, disk_error
from towline.transfer.partfile import ALIGNMENT, PartFile
from towline.transfer.spans import Spans
from towline.units import KIB, MIB

_SMALL_BUFFER = 128 * KIB
_LARGE_BUFFER = 2 * MIB
_LARGE_BUFFERS = 8
_SPARE_SMALL_BUFFERS = 8
_MAX_QUEUED_BYTES = 8 * MIB
_MAX_QUEUED_WRITES = 16
_BEHIND_SECONDS = 0.04
# A connection this fast gets large buffers and direct writes. Slower ones leave merging to the page cache.
_FAST = 48 * MIB

_P = ParamSpec("_P")
_T = TypeVar("_T")


class DiskThread:
    """One download's own thread: its calls run in order, and a hung drive holds up no other download."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._executor: ThreadPoolExecutor | None = None

    def run(self, call: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> asyncio.Future[_T]:
        def classified() -> _T:
            try:
                return call(*args, **kwargs)
            except OSError as error:
                raise disk_error(error, self._folder) from error

        self._executor = self._executor or ThreadPoolExecutor(1, thread_name_prefix="disk")
        return asyncio.get_running_loop().run_in_executor(self._executor, classified)

    async def close(self, last_call: Callable[[], None] = lambda: None) -> None:
        """Wait for the calls so far, even those whose callers were cancelled."""
        if self._executor:
            done = self.run(last_call)
            self._executor.shutdown(wait=False)
            await asyncio.shield(done)


class Buffers:
    """Page-aligned buffers, shared by all downloads."""

    def __init__(self) -> None:
        self._spare: dict[int, list[memoryview]] = {_SMALL_BUFFER: [], _LARGE_BUFFER: []}
        self._large_in_use = 0

    def take(self, *, large: bool) -> memoryview:
        size = _LARGE_BUFFER if large and self._large_in_use < _LARGE_BUFFERS else _SMALL_BUFFER
        self._large_in_use += size == _LARGE_BUFFER
        if self._spare[size]:
            return self._spare[size].pop()
        memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        if sys.platform == "linux" and size == _LARGE_BUFFER:
            # One page for the kernel to pin in a direct write, not 512.
            with contextlib.suppress(OSError):
                memory.madvise(mmap.MADV_HUGEPAGE)
        return memoryview(memory)

    def give_back(self, buffer: memoryview) -> None:
        self._large_in_use -= len(buffer) == _LARGE_BUFFER
        if len(self._spare[len(buffer)]) < _SPARE_SMALL_BUFFERS:
            self._spare[len(buffer)].append(buffer)


class Writer:
    def __init__(self, part: PartFile, disk: DiskThread, buffers: Buffers, held: Spans) -> None:
        self.written = held
        self.buffers = buffers
        self.error: DownloadError | None = None
        self.on_error: Callable[[], None] = lambda: None
        self.spouts: set[Spout] = set()
        self._part, self._disk = part, disk
        self._queued = self._queued_writes = 0
        self._busy_since = 0.0
        self._has_room = asyncio.Event()
        self._last: asyncio.Future[None] | None = None

    @property
    def congested(self) -> bool:
        return self._queued >= _MAX_QUEUED_BYTES or self._queued_writes >= _MAX_QUEUED_WRITES

    def is_behind(self, now: float) -> bool:
        """The disk has had no rest for a while. Congestion alone may be many connections filling up at once."""
        return self._queued_writes > 0 and now - self._busy_since > _BEHIND_SECONDS

    async def wait_for_room(self) -> None:
        while self.congested:
            self._has_room.clear()
            await self._has_room.wait()

    def submit(self, offset: int, data: memoryview, *, direct: bool) -> asyncio.Future[None]:
        def done(write: asyncio.Future[None]) -> None:
            self._queued -= len(data)
            self._queued_writes -= 1
            self._has_room.set()
            try:
                write.result()
            except DownloadError as error:
                self.error = self.error or error
                self.on_error()
            else:
                self.written.add(offset, offset + len(data))

        if not self._queued_writes:
            self._busy_since = time.monotonic()
        self._queued += len(data)
        self._queued_writes += 1
        self._last = self._disk.run(self._part.write, offset, data, direct=direct)
        self._last.add_done_callback(done)
        return self._last

    async def drain(self) -> None:
        """Return when all that has arrived so far is written, or has failed."""
        for spout in self.spouts:
            spout.push()
        if self._last:
            await asyncio.wait([self._last])


class Spout:
    """Where one connection pours its bytes, from one offset on."""

    def __init__(self, writer: Writer, offset: int) -> None:
        self._writer = writer
        self._position = self._pushed = offset
        self._buffer: memoryview | None = None
        self._base = 0
        self._taken_at = 0.0
        self._fast = False
        self._last: asyncio.Future[None] | None = None
        writer.spouts.add(self)

    @property
    def needs_buffer(self) -> bool:
        return self._buffer is None

    def room(self) -> memoryview:
        if self._buffer is None:
            # Among many connections, each seems fast whenever it catches up after a wait for the disk.
            self._buffer = self._writer.buffers.take(large=self._fast and len(self._writer.spouts) <= _LARGE_BUFFERS)
            self._base = self._position - self._position % ALIGNMENT
            self._taken_at = time.monotonic()
        return self._buffer[self._position - self._base :]

    def fill(self, count: int) -> None:
        assert self._buffer is not None
        self._position += count
        if self._position - self._base == len(self._buffer):
            self._fast = len(self._buffer) > _FAST * (time.monotonic() - self._taken_at)
            self._hand_over()

    def push(self) -> None:
        """Write what the buffer holds so far. It stays in use."""
        if self._buffer is not None and self._pushed < self._position:
            data = self._buffer[self._pushed - self._base : self._position - self._base]
            self._last = self._writer.submit(self._pushed, data, direct=len(self._buffer) == _LARGE_BUFFER)
            self._pushed = self._position

    def _hand_over(self) -> None:
        self.push()
        buffer, self._buffer = self._buffer, None
        if buffer is not None and self._last:
            self._last.add_done_callback(lambda _: self._writer.buffers.give_back(buffer))
        elif buffer is not None:
            self._writer.buffers.give_back(buffer)

    def close(self) -> None:
        self._hand_over()
        self._writer.spouts.discard(self)
