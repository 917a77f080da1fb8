"""Fills a part file with a stream's fragments: takes up those of earlier attempts, and fetches the rest."""

import asyncio
import contextlib
import time
from dataclasses import replace

from towline.errors import DownloadError, ErrorKind
from towline.media.fetching import Pulse, cut_short
from towline.media.journal import Journal
from towline.media.layout import Layout, Tally
from towline.media.offers import all_of
from towline.media.swarm import Swarm
from towline.media.web import Web
from towline.sources.base import Identity
from towline.transfer.destination import Destination
from towline.transfer.identity import file_changed
from towline.transfer.job import Job, Segment
from towline.transfer.keeper import CHECKPOINT_INTERVAL
from towline.transfer.probe import no_answer
from towline.transfer.ratelimit import RateLimit
from towline.transfer.spans import Span, Spans
from towline.transfer.writer import DiskThread

JOURNAL_TYPE = "application/x-towline-fragments"
"""In a checkpoint, it says that the part file is a `Journal`."""
_FIRST_CHECKPOINT = 0.05
# Fragments have no validator in common, so after this long one of the first is compared again.
RECHECK_AFTER_SECONDS = 30


class Stream:
    """After `take_up`, it is the attempt's `Progress`."""

    replaceable = True
    journal: Journal
    tally: Tally
    _swarm: Swarm

    def __init__(
        self, web: Web, job: Job, limit: RateLimit, layout: Layout, destination: Destination, disk: DiskThread
    ) -> None:
        self.verifying = False
        self.held: list[Span] | None = None
        """What the checkpoint stands for, as if the fragments lay end to end."""
        self._web, self._job, self._limit, self._layout = web, job, limit, layout
        self._destination, self._disk = destination, disk

    @property
    def size(self) -> int | None:
        """An estimate, until the last fragment is in."""
        if self.tally.count_left and not self.tally.bytes_left:
            return None
        return max(self.bytes_received, self.tally.bytes + self.tally.bytes_left)

    @property
    def bytes_received(self) -> int:
        return self.tally.bytes + sum(self._swarm.active.values())

    @property
    def speed(self) -> float:
        return self._swarm.meter.speed

    def segments(self) -> list[Segment]:
        return self.tally.segments(self._swarm.active)

    # Earlier fragments

    async def take_up(self, name: str) -> None:
        """Claim a part file, and keep the fragments in it only if they are this stream's."""
        await self._disk.run(self._claim, name, start_over=self._job.start_over)
        if self._destination.finished:
            return
        self._swarm = self._new_swarm()
        if not await self._still_the_same(self._witnesses()):
            await self._disk.run(self._claim, name, start_over=True)
            self._swarm = self._new_swarm()
        self.held = self.tally.held

    def _new_swarm(self) -> Swarm:
        return Swarm(self._web, self._job, self._limit, self.tally, self.journal, self._disk)

    def _claim(self, name: str, *, start_over: bool) -> None:
        """On the disk thread."""
        destination = self._destination
        identity = Identity(etag=f'"{self._layout.fingerprint()}"', content_type=JOURNAL_TYPE)
        if not destination.claimed:
            destination.claim(name, identity if self._job.adopt else None)
        if destination.finished:
            return
        if start_over or destination.checkpoint.identity != identity:
            destination.forget_bytes()
        destination.checkpoint.identity = identity
        self.journal, self.tally = Journal(destination.part), Tally(self._layout)
        flushed = Spans(destination.checkpoint.held).prefix
        for number, blocks in self.journal.recover(flushed, len(self._layout.fragments)).items():
            self.tally.add(number, blocks)
        if self.journal.end < flushed:
            destination.rewrite(replace(destination.checkpoint, held=list(Spans([(0, self.journal.end)]))))
        if self.journal.end < destination.part.length:
            destination.part.truncate(self.journal.end)

    def _witnesses(self) -> list[int]:
        """For each track, a fragment that we hold. The largest, since black pictures and silence are alike anywhere."""
        held = self.tally.blocks
        candidates = ([number for number in numbers if held.get(number)] for numbers in self._layout.numbers)
        return [
            max(numbers, key=lambda number: (self._layout.fragments[number].seconds > 0, held[number][0].length))
            for numbers in candidates
            if numbers
        ]

    async def _still_the_same(self, numbers: list[int]) -> bool:
        try:
            return all(await all_of(map(self._begins_as_before, numbers)))
        finally:
            await self._swarm.fetcher.drop_pending_keys()

    async def _begins_as_before(self, number: int) -> bool:
        fragment = self._layout.fragments[number]
        ours = await self._disk.run(next, self.journal.read(self.tally.blocks[number]))
        pulse = Pulse()
        pieces = self._swarm.fetcher.pieces(fragment, self._layout.kind_of(number), pulse)
        async with contextlib.aclosing(pieces):
            first = asyncio.ensure_future(anext(pieces))
            try:
                while not (await asyncio.wait([first], timeout=CHECKPOINT_INTERVAL))[0]:
                    if pulse.silence(time.monotonic()) > self._job.answer_timeout:
                        raise no_answer(self._web.part(fragment.url))
            finally:
                first.cancel()
                await asyncio.wait([first])
        theirs = first.result().data
        if not pulse.framed and theirs != ours and ours.startswith(theirs):
            raise cut_short(fragment)
        return theirs == ours

    # The rest

    async def fetch(self) -> None:
        began = time.monotonic()
        try:
            early = await self._fill()
        except DownloadError as error:
            if error.kind is ErrorKind.UNSUPPORTED:  # Only its fragments showed DRM. They are of no use.
                await self._disk.run(self._destination.forget_bytes)
                self.held = []
            raise
        if time.monotonic() - began > RECHECK_AFTER_SECONDS:
            try:
                same = await self._still_the_same(early)
            except DownloadError:  # Its address may have expired, which shows nothing.
                return
            if not same:
                raise file_changed()

    async def _fill(self) -> list[int]:
        """Save checkpoints while the swarm runs. Returns a fragment that was in by the first of them, if any was."""
        early: list[int] = []
        fetching, flusher = asyncio.create_task(self._swarm.run()), DiskThread(self._job.folder)
        try:
            while not (await asyncio.wait([fetching], timeout=CHECKPOINT_INTERVAL if early else _FIRST_CHECKPOINT))[0]:
                await self._save(flusher)
                early = early or self._witnesses()[:1]
        finally:
            fetching.cancel()
            try:
                await asyncio.wait([fetching])
                # The failure that ended the attempt is the one to report.
                with contextlib.suppress(DownloadError):
                    await self._save(flusher)
            finally:
                await flusher.close()
        fetching.result()
        return early

    async def _save(self, flusher: DiskThread) -> None:
        """On a thread of its own, so that a slow flush holds up no fragment."""
        destination, held, end = self._destination, self.tally.held, self.journal.end

        def save() -> None:
            destination.part.flush()
            destination.save(replace(destination.checkpoint, held=[(0, end)]))

        if held and end > Spans(destination.checkpoint.held).prefix:
            await flusher.run(save)
        self.held = held
        self._job.on_change()
