"""Fills a claimed part file: runs the connections with the keeper beside them, until its bytes are right."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from functools import partial

from towline.checksums import Checksum
from towline.errors import DownloadError, ErrorKind
from towline.sources.base import Reply
from towline.transfer import samples
from towline.transfer.connection import Work
from towline.transfer.destination import Destination
from towline.transfer.fleet import Fleet
from towline.transfer.hashing import Hasher
from towline.transfer.job import Commons, Job
from towline.transfer.keeper import Keeper
from towline.transfer.partfile import PartFile
from towline.transfer.probe import Probe
from towline.transfer.recovery import Recovery
from towline.transfer.writer import DiskThread
from towline.units import MIB

# A file overwritten in place changes under open connections, with no header to show it. So look again
# at the end, if no response has vouched for it in this long.
_RECHECK_AFTER_SECONDS = 1.5
# Without sparse files, a write past the end makes the system fill the way there with zeros.
_NEAR_THE_END_PIECE = 4 * MIB
# A hash can only follow the front of the file. With 32 connections, this leaves a third for the end.
_HASHED_PIECES = 96
_HASHED_IN_ORDER_FROM = 256 * MIB


def _piece_size(work: Work, part: PartFile) -> int | None:
    size = work.identity.size or 0
    if not part.sparse:
        return _NEAR_THE_END_PIECE
    return size // _HASHED_PIECES + 1 if part.keep_cached and size >= _HASHED_IN_ORDER_FROM else None


class Fetch:
    def __init__(
        self,
        work: Work,
        job: Job,
        commons: Commons,
        destination: Destination,
        disk: DiskThread,
        probe: Probe,
        first: Reply,
    ) -> None:
        self.work = work
        self.verifying = False
        self._job, self._destination, self._disk, self._probe = job, destination, disk, probe
        self._resuming = bool(work.plan.done)
        self._first = None if self._resuming else first
        self._ranges = (first.ranges or self._resuming) and not job.one_stream
        recovery = Recovery(ranges_shown=first.partial, largest_range=probe.largest_range)
        self.fleet = Fleet(
            work,
            job,
            commons,
            recovery,
            ranges=self._ranges or first.partial,
            piece=_piece_size(work, destination.part),
        )
        self._keeper = Keeper(work, destination, disk, ranges=self._ranges, on_saved=job.on_change)

    async def run(self, expected: Checksum | None) -> Checksum | None:
        """Return the file's hash in `expected`'s algorithm. Whatever ends this early, the sound bytes are kept."""
        hasher = Hasher(self._destination.part.path, expected.algorithm) if expected else None
        try:
            await self._fill(hasher)
            if hasher:
                self.verifying = True
                self._job.on_change()
                await self._keeper.hash_written(hasher)
            elif self._ranges and (self.fleet.doubted or self._unvouched_seconds > _RECHECK_AFTER_SECONDS):
                await self._recheck()
        except BaseException as error:
            await self._keep_bytes(error)
            raise
        finally:
            await self._keeper.close()
        return hasher.result if hasher else None

    @property
    def _unvouched_seconds(self) -> float:
        return time.monotonic() - self.work.pacer.last_answer_at

    async def _fill(self, hasher: Hasher | None) -> None:
        async def beside(chore: Callable[[], Awaitable[None]]) -> None:
            try:
                await chore()
            except Exception as error:
                self.fleet.fail(error)

        keeper, writer = self._keeper, self.work.writer
        tasks = [asyncio.create_task(beside(keeper.checkpoint_regularly))]
        if hasher:
            tasks.append(asyncio.create_task(beside(partial(keeper.hash_regularly, hasher))))
        try:
            await self.fleet.run(self._first)
        finally:
            for task in tasks:
                task.cancel()
        await keeper.check_seams()
        if error := writer.error or await keeper.idle():
            raise error
        if not writer.written.covers(0, self.work.plan.size):
            raise DownloadError(ErrorKind.UNKNOWN, "Not every byte of the file was written.")

    async def _recheck(self) -> None:
        if self.work.seat.host.room <= 0:
            return
        sample = await self._disk.run(self._destination.part.read, 0, samples.SAMPLE_SIZE)
        self._keeper.start_saving()  # The flush need not wait for the answer.
        await samples.recheck(self._probe, self.work.identity, sample)
        if error := await self._keeper.idle():
            raise error

    async def _keep_bytes(self, error: BaseException) -> None:
        # The failure that ended the attempt is the one to report.
        with contextlib.suppress(DownloadError):
            if isinstance(error, DownloadError) and error.kind is ErrorKind.RESUME_UNDERFLOW:
                await self._keeper.idle()
                await self._disk.run(self._destination.forget_bytes)
            else:
                await self._keeper.save_what_is_sound()
