"""What downloads into one folder share, so that a thousand of them do not each search it or flush it."""

import asyncio
import contextlib
import errno
import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from towline.system import files
from towline.transfer import checkpoint as checkpoints

SMALL_PART = re.compile(r"\.([0-9a-f]{32})-\d+\.towline")
"""The hidden name under which a small file is written: its link's hash, and the process."""
_LOOKED_AT_EACH_TIME = 16
_SMALL_FILE_THREADS = 8
_ROUND_DELAY = 0.004
_CHECK_HOLDS_SECONDS = 0.5


class Folder:
    def __init__(self, path: Path) -> None:
        """It blocks."""
        self.path = path
        self.unfinished: dict[str, str] = {}
        """Working names by link, as found on disk."""
        self.small_file_threads = ThreadPoolExecutor(_SMALL_FILE_THREADS, thread_name_prefix="small")
        self._last_numbers: dict[str, int] = {}
        self._chores: list[Callable[[], None]] = []
        self._has_new_name = False
        self._waiting = 0
        self._delay = 0.0
        self._next_round: asyncio.Task[None] | None = None
        self._check()
        with contextlib.suppress(PermissionError):
            for name in os.listdir(path):
                if small := SMALL_PART.fullmatch(name):
                    self.unfinished[small[1]] = name
                elif name.endswith(checkpoints.SUFFIX) and (found := checkpoints.load(path / name)):
                    self.unfinished[found.link] = name.removesuffix(checkpoints.SUFFIX)

    async def check(self) -> None:
        """Raise OSError if it is gone or not ours to write to."""
        if time.monotonic() - self._checked_at > _CHECK_HOLDS_SECONDS:
            await asyncio.to_thread(self._check)

    def _check(self) -> None:
        if not os.access(self.path, os.W_OK):
            os.stat(self.path)
            read_only = sys.platform != "win32" and os.statvfs(self.path).f_flag & os.ST_RDONLY
            code = errno.EROFS if read_only else errno.EACCES
            raise OSError(code, os.strerror(code))
        self._checked_at = time.monotonic()

    def numbers(self, name: str) -> Iterator[int]:
        """What to try in `name (number)`."""
        yield from range(_LOOKED_AT_EACH_TIME)
        for number in itertools.count(self._last_numbers.get(name, _LOOKED_AT_EACH_TIME)):
            self._last_numbers[name] = number
            yield number

    async def later(self, chore: Callable[[], None] | None = None) -> None:
        """Wait for the next round. It does the chore, or with none given, flushes the folder's names."""
        if chore:
            self._chores.append(chore)
        else:
            self._has_new_name = True
        self._next_round = self._next_round or asyncio.create_task(self._round_soon())
        self._waiting += 1
        try:
            await asyncio.shield(self._next_round)
        finally:
            self._waiting -= 1

    async def _round_soon(self) -> None:
        await asyncio.sleep(self._delay)
        self._delay = _ROUND_DELAY if self._waiting > 1 else 0  # A lone file has nobody to wait for.
        chores, self._chores, self._next_round = self._chores, [], None
        flush, self._has_new_name = self._has_new_name, False
        await asyncio.get_running_loop().run_in_executor(self.small_file_threads, self._round, chores, flush)

    def _round(self, chores: list[Callable[[], None]], flush: bool) -> None:
        for chore in chores:
            with contextlib.suppress(OSError):
                chore()
        if flush:
            files.flush_folder(self.path)
