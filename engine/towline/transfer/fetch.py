"""Fills a claimed part file: runs the connections with the keeper beside them, until its bytes are right."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Protocol

from towline.checksums import Checksum
from towline.errors import DownloadError, ErrorKind
from towline.transfer import samples
from towline.transfer.connection import Work
from towline.transfer.destination import Destination
from towline.transfer.hashing import Hasher
from towline.transfer.identity import refuse_other_size
from towline.transfer.job import Job, Segment
from towline.transfer.keeper import Keeper
from towline.transfer.writer import DiskThread


class Supply(Protocol):
    """Where the bytes come from: one source's `Feed`, or several."""

    @property
    def replaceable(self) -> bool: ...

    @property
    def unvouched(self) -> bool:
        """The file may have changed since a response last showed that it had not."""

    async def run(self) -> None:
        """Return when the plan is complete."""

    def fail(self, error: BaseException) -> None:
        """Make `run` raise it."""

    async def recheck(self, sample: bytes) -> None:
        """Raise if the file no longer starts with `sample`."""


class Fetch:
    def __init__(
        self, work: Work, job: Job, destination: Destination, disk: DiskThread, supply: Supply, keeper: Keeper
    ) -> None:
        self.work, self.supply = work, supply
        self.verifying = False
        self._job, self._destination, self._disk, self._keeper = job, destination, disk, keeper

    @property
    def replaceable(self) -> bool:
        return self.supply.replaceable

    @property
    def size(self) -> int | None:
        return self.work.plan.known_size

    @property
    def bytes_received(self) -> int:
        return self.work.plan.bytes_received

    @property
    def speed(self) -> float:
        return self.work.meter.speed

    def segments(self) -> list[Segment]:
        plan = self.work.plan
        active = [
            Segment(lane.start, lane.position, lane.end if self.size else lane.position, True, lane.split)
            for lane in plan.lanes
        ]
        return sorted(active + [Segment(start, end, end) for start, end in plan.done])

    async def run(self, expected: Checksum | None) -> Checksum | None:
        """Return the file's hash in `expected`'s algorithm. Whatever ends this early, the sound bytes are kept."""
        hasher = Hasher(self._destination.part.path, expected.algorithm) if expected else None
        try:
            await self._fill(hasher)
            await self._keeper.verify(hasher, self._begin_verifying)
            if not self.verifying and self.supply.unvouched:
                await self._recheck()
        except BaseException as error:
            await self._keep_bytes(error)
            raise
        finally:
            await self._keeper.close()
        return hasher.result if hasher else None

    def _begin_verifying(self) -> None:
        self.verifying = True
        self._job.on_change()

    async def _fill(self, hasher: Hasher | None) -> None:
        async def beside(chore: Callable[[], Awaitable[None]]) -> None:
            try:
                await chore()
            except Exception as error:
                self.supply.fail(error)

        keeper, writer = self._keeper, self.work.writer
        tasks = [asyncio.create_task(beside(chore)) for chore in keeper.chores(hasher)]
        try:
            await self.supply.run()
        finally:
            for task in tasks:
                task.cancel()
        await keeper.check_seams()
        if error := writer.error or await keeper.idle():
            raise error
        if not writer.written.covers(0, self.work.plan.size):
            raise DownloadError(ErrorKind.UNKNOWN, "Not every byte of the file was written.")
        refuse_other_size(self.work.source.link, self.work.plan.size, ErrorKind.FILE_CORRUPT)

    async def _recheck(self) -> None:
        sample = await self._disk.run(self._destination.part.read, 0, samples.SAMPLE_SIZE)
        self._keeper.start_saving()  # The flush need not wait for the answer.
        await self.supply.recheck(sample)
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
