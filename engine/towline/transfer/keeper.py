"""Follows the written bytes: checks seams, saves checkpoints and feeds the hash."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from towline.errors import DownloadError
from towline.transfer.checkpoint import Checkpoint
from towline.transfer.connection import Work
from towline.transfer.destination import Destination
from towline.transfer.hashing import Hasher
from towline.transfer.seams import KEPT_SEAMS, Seam, misfit, mismatches, suspect_bytes
from towline.transfer.spans import Span, Spans
from towline.transfer.writer import DiskThread
from towline.units import MIB

CHECKPOINT_INTERVAL = 1.0
_FIRST_CHECKPOINT = 0.4
HASH_INTERVAL = 0.1
_HASH_SLICE = 32 * MIB


class Keeper:
    def __init__(
        self,
        work: Work,
        destination: Destination,
        disk: DiskThread,
        *,
        ranges: bool,
        on_saved: Callable[[], None],
    ) -> None:
        self._work, self._destination, self._disk = work, destination, disk
        self._ranges, self._on_saved = ranges, on_saved
        # Flushing and hashing take long, and must not hold up the writes.
        self._flusher = DiskThread(destination.target.parent)
        self._reader = DiskThread(destination.target.parent)
        self._saving: asyncio.Future[None] | None = None
        self._flush_failed = False

    def chores(self, hasher: Hasher | None) -> list[Callable[[], Awaitable[None]]]:
        """What runs beside the connections."""
        return [self._checkpoint_regularly, *([partial(self._hash_regularly, hasher)] if hasher else [])]

    async def _checkpoint_regularly(self) -> None:
        loop = asyncio.get_running_loop()
        await asyncio.sleep(_FIRST_CHECKPOINT)
        while True:
            began = loop.time()
            await self.check_seams()
            await self._save(self._destination.save)
            await asyncio.sleep(max(0.0, began + CHECKPOINT_INTERVAL - loop.time()))

    async def check_seams(self) -> None:
        work = self._work
        await work.writer.drain()
        if due := [
            seam for seam in work.seams if not seam.matched and work.writer.written.covers(seam.start, seam.end)
        ]:
            if bad := await self._disk.run(mismatches, due, self._destination.part.read):
                raise self._misfit(bad)
            if len(work.seams) > KEPT_SEAMS:
                work.seams[:] = [seam for seam in work.seams if self._still_needed(seam)]

    def _misfit(self, bad: list[Seam]) -> Exception:
        return misfit()

    def _still_needed(self, seam: Seam) -> bool:
        return not seam.matched

    def _unsound(self, bad: list[Seam]) -> list[Span]:
        return [suspect_bytes(seam, self._work.seams, self._work.plan.size) for seam in bad]

    async def verify(self, hasher: Hasher | None, on_begin: Callable[[], None]) -> None:
        """Once every byte is written."""
        if hasher:
            on_begin()
            await self._hash_written(hasher)

    async def _hash_regularly(self, hasher: Hasher) -> None:
        while True:
            await asyncio.sleep(HASH_INTERVAL)
            await self._hash_written(hasher)

    async def _hash_written(self, hasher: Hasher) -> None:
        while hasher.position < (end := self._work.writer.written.prefix):
            await self._reader.run(hasher.read_to, min(end, hasher.position + _HASH_SLICE))
        await self._reader.run(lambda: None)  # A slice that was begun before may still be running.

    async def save_what_is_sound(self) -> None:
        """The last checkpoint of an attempt that did not finish. No connection may be running."""
        work, part = self._work, self._destination.part
        await work.writer.drain()
        await self.idle()
        if self._flush_failed:
            return
        written = work.writer.written
        due = [seam for seam in work.seams if not seam.matched and written.covers(seam.start, seam.end)]
        bad = await self._disk.run(mismatches, due, part.read)
        for start, end in self._unsound(bad):
            written.remove(start, end)
        await self._save(self._destination.rewrite if bad else self._destination.save)

    async def _save(self, store: Callable[[Checkpoint], None]) -> None:
        if saving := self.start_saving(store):
            await asyncio.shield(saving)
            self._on_saved()

    def _checkpoint(self, held: Spans) -> Checkpoint:
        work = self._work
        return replace(
            self._destination.checkpoint,
            identity=replace(work.identity, size=work.plan.known_size),
            ranges=self._ranges,
            held=list(held),
            seams=[replace(seam, matched=False) for seam in work.seams if held.covers(seam.end, seam.end + 1)],
            mirrors={},
        )

    def start_saving(self, store: Callable[[Checkpoint], None] | None = None) -> asyncio.Future[None] | None:
        destination = self._destination
        # Taken before the flush, so that it claims nothing written during it.
        checkpoint = self._checkpoint(Spans(self._work.writer.written))
        if checkpoint == destination.checkpoint:
            return None

        def flush_and_store() -> None:
            try:
                destination.part.flush()
            except BaseException:
                # The system reports a lost write once. A second flush would succeed without those bytes.
                self._flush_failed = True
                raise
            (store or destination.save)(checkpoint)

        self._saving = self._flusher.run(flush_and_store)
        return self._saving

    async def idle(self) -> DownloadError | None:
        """Wait for a checkpoint that is being saved, and return its failure."""
        if self._saving:
            try:
                await asyncio.shield(self._saving)
            except DownloadError as error:
                return error
        return None

    async def close(self) -> None:
        await self._flusher.close()
        await self._reader.close()
