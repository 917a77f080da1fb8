"""Runs the child processes that unpack archive sets into staging folders."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
from asyncio.subprocess import Process
from collections.abc import Callable

from towline.errors import DownloadError, ErrorKind
from towline.postprocess.extractor.order import Order
from towline.units import format_duration

SILENCE_SECONDS = 900
_GOODBYE_SECONDS = 5
if sys.platform == "win32":
    _FLAGS = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS
else:
    _FLAGS = 0


class Extractors:
    """A child that has succeeded takes the next set too, since starting one costs more than a small archive does."""

    def __init__(self) -> None:
        self._idle: list[Process] = []
        self._ending: set[asyncio.Task[None]] = set()

    async def extract(self, order: Order, on_progress: Callable[[float], None]) -> int:
        """Return how many members were left out. The files are flushed. After a failure, the child is gone."""
        self._idle = [child for child in self._idle if child.returncode is None]
        child = self._idle.pop() if self._idle else await _start()
        try:
            left_out = await _follow(child, order, on_progress)
        except BaseException:
            await _end(child)
            raise
        self._idle.append(child)
        return left_out

    def dismiss(self) -> None:
        """End the children that have nothing to do."""
        while self._idle:
            task = asyncio.create_task(_end(self._idle.pop()))
            self._ending.add(task)
            task.add_done_callback(self._ending.discard)

    async def close(self) -> None:
        self.dismiss()
        await asyncio.gather(*self._ending)


async def _start() -> Process:
    # -P keeps the current folder, which may hold downloads, off the module path.
    command = [sys.executable, "-P", "-m", "towline.postprocess.extractor"]
    try:
        return await asyncio.create_subprocess_exec(
            *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, creationflags=_FLAGS
        )
    except OSError as error:
        raise DownloadError(ErrorKind.EXTRACTOR_CRASH, f"Cannot start unpacking: {error.strerror}.") from None


async def _follow(child: Process, order: Order, on_progress: Callable[[float], None]) -> int:
    assert child.stdin and child.stdout
    child.stdin.write(json.dumps(order).encode() + b"\n")
    try:
        while line := await asyncio.wait_for(child.stdout.readline(), SILENCE_SECONDS):
            report = json.loads(line)
            if "progress" in report:
                on_progress(report["progress"])
            elif "kind" in report:
                raise DownloadError(ErrorKind(report["kind"]), report["message"])
            else:
                return int(report["left_out"])
    except TimeoutError:
        silence = format_duration(SILENCE_SECONDS)
        raise DownloadError(ErrorKind.EXTRACTOR_CRASH, f"Unpacking made no progress for {silence}.") from None
    raise DownloadError(ErrorKind.EXTRACTOR_CRASH, "Unpacking stopped unexpectedly.")


async def _end(child: Process) -> None:
    assert child.stdin
    child.stdin.close()
    try:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), _GOODBYE_SECONDS)
    finally:
        # A child that crashed or hangs has not ended 7-Zip.
        if child.returncode not in (0, 1):
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    child.kill()
                else:
                    os.killpg(child.pid, signal.SIGKILL)
