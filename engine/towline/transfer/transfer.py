"""One attempt at one file: probe, take up earlier bytes, fetch the rest, verify, rename."""

import asyncio
import contextlib
import hashlib
from functools import partial
from pathlib import Path

from towline.checksums import Checksum
from towline.errors import DownloadError, ErrorKind
from towline.links import Link, redact
from towline.sources.base import Range, Reply, Source
from towline.transfer import samples, smallfile
from towline.transfer.checkpoint import Finished
from towline.transfer.connection import Work
from towline.transfer.destination import Destination, clean_up
from towline.transfer.feed import Feed
from towline.transfer.fetch import Fetch
from towline.transfer.hashing import checksum_of, expected_checksum
from towline.transfer.hosts import Seat
from towline.transfer.identity import refuse_other_size
from towline.transfer.job import Commons, Job, Progress, Segment
from towline.transfer.keeper import Keeper
from towline.transfer.names import name_for
from towline.transfer.pace import Pacer
from towline.transfer.pages import refuse_page
from towline.transfer.planner import Plan
from towline.transfer.probe import Probe
from towline.transfer.ratelimit import RateLimit
from towline.transfer.spans import Span, Spans
from towline.transfer.writer import DiskThread, Writer

_SMALL_FILE_SECONDS = 0.5


def link_key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


class Transfer:
    def __init__(self, source: Source, job: Job, commons: Commons) -> None:
        self.source, self.job = source, job
        self.limit = RateLimit(job.speed_limit, commons.speed_limit)
        self.name: str | None = None
        self.set_aside: Path | None = None
        """Where the file went when it failed its checksum."""
        self._commons, self._url = commons, source.link.url
        self._disk = DiskThread(job.folder)
        self._destination: Destination | None = None
        self._progress: Progress | None = None

    # What it reports

    @property
    def working_name(self) -> str | None:
        target: Path | None = getattr(self._destination, "target", None)
        return target.name if target else None

    @property
    def finished(self) -> Finished | None:
        """Set once the file has its name, even if the attempt was cancelled at that moment."""
        return self._destination.finished if self._destination else None

    @property
    def held(self) -> list[Span] | None:
        """What the checkpoint claims, or None where the attempt did not get as far as looking."""
        return self._destination.checkpoint.held if self._destination else None

    @property
    def link(self) -> Link:
        """With what was learnt of it, such as where it leads."""
        return self.source.link

    @property
    def answered(self) -> bool:
        return self._progress is not None

    @property
    def verifying(self) -> bool:
        return self._progress is not None and self._progress.verifying

    @property
    def replaceable(self) -> bool:
        return self._progress is not None and self._progress.replaceable

    @property
    def size(self) -> int | None:
        return self._progress.size if self._progress else None

    @property
    def bytes_received(self) -> int:
        return self._progress.bytes_received if self._progress else 0

    @property
    def speed(self) -> float:
        return self._progress.speed if self._progress and not self.verifying else 0

    def segments(self) -> list[Segment]:
        return self._progress.segments() if self._progress else []

    # The attempt

    async def run(self) -> None:
        job = self.job
        folder = await self._commons.folder(job.folder)
        destination = Destination(folder, job.key, link_key(redact(self._url)))
        try:
            if name := job.working_name or folder.unfinished.get(job.key):
                await self._disk.run(destination.reopen, name)
            self._destination = destination
            if not destination.finished:
                await self._download(destination)
        finally:
            await self._disk.close(destination.close)

    async def clean_up(self) -> None:
        """Once the finished file is on record, remove what would have shown after a crash that it is ours."""
        if destination := self._destination:
            await destination.folder.later(partial(clean_up, destination.target, self.job.key))

    async def _download(self, destination: Destination) -> None:
        seat = Seat(self._commons.hosts, self.source.origin(refresh=self.job.refresh_link))
        try:
            await self._download_from(seat, destination)
        finally:
            seat.leave()

    async def _download_from(self, seat: Seat, destination: Destination) -> None:
        job = self.job

        async def inspect(reply: Reply) -> None:
            if job.recognise:
                await job.recognise(reply)
            await refuse_page(reply, self.source.link.url, job.name, destination.checkpoint.identity)
            refuse_other_size(self.source.link, reply.identity.size)

        probe = Probe(self.source, seat, job.answer_timeout, refresh=job.refresh_link, inspect=inspect)
        probe.varies_range, probe.tell = not job.known_forbidden, job.tell
        has_bytes = bool(destination.checkpoint.held) and not job.start_over
        plain = job.one_stream or (job.without_range and not has_bytes)
        reply = await probe.open(None if plain else samples.SAMPLE if has_bytes else Range(0))
        with contextlib.closing(reply):
            name = self.name = name_for(reply, self.source.link.url, job.name)
            if not await self._save_if_small(destination, reply, name):
                await self._disk.run(self._claim, destination, reply, name)
            if destination.finished:
                return
            checkpoint = destination.checkpoint
            if checkpoint.held:
                sample_end = min(samples.SAMPLE_SIZE, Spans(checkpoint.held).prefix)
                sample = await self._disk.run(destination.part.read, 0, sample_end)
                known = job.checksum is not None
                reply = await samples.confirm(probe, reply, checkpoint.identity, sample, checksum_known=known)
                await self._disk.run(self._reserve, destination)
            await self._announce(reply)
            work = self._work(destination, seat, reply)
            feed = Feed(work, job, self._commons, destination.part, probe, reply, adopt=not work.plan.done, fleets=[])
            keeper = Keeper(work, destination, self._disk, ranges=feed.ranges, on_saved=job.on_change)
            await self._fill_and_finish(destination, Fetch(work, job, destination, self._disk, feed, keeper), name)

    async def _save_if_small(self, destination: Destination, reply: Reply, name: str) -> bool:
        size, expected = reply.identity.size, expected_checksum(self.job.checksum, reply.identity)
        if destination.claimed or self.limit.slice or size is None or size > smallfile.MAX_SIZE or reply.end != size:
            return False
        try:
            async with asyncio.timeout(_SMALL_FILE_SECONDS):
                data = await reply.peek(size)
        except (TimeoutError, DownloadError):
            return False  # The reply keeps what has arrived.
        if len(data) < size or (expected and expected != checksum_of(data, expected.algorithm)):
            return False
        await self._announce(reply)
        await destination.save_small(name, data, self._verified(expected))
        return destination.finished is not None

    def _claim(self, destination: Destination, reply: Reply, name: str) -> None:
        """On the disk thread. Afterwards the checkpoint holds bytes only if this attempt may go on from them."""
        job = self.job
        if not destination.claimed:
            destination.claim(name, reply.identity if job.adopt else None)
        if destination.finished:
            return
        can_resume = not (job.start_over or job.one_stream) and (reply.partial or destination.checkpoint.ranges)
        if not (destination.checkpoint.held and can_resume):
            destination.forget_bytes()
            destination.checkpoint.identity = reply.identity
            self._reserve(destination)

    def _reserve(self, destination: Destination) -> None:
        identity = destination.checkpoint.identity
        destination.part.keep_cached = bool(expected_checksum(self.job.checksum, identity) or self.source.link.pieces)
        destination.part.reserve(identity.size or 0)

    async def _announce(self, reply: Reply) -> None:
        on_answer, self.job.on_answer = self.job.on_answer, None
        if on_answer:
            await on_answer(reply)

    def _work(self, destination: Destination, seat: Seat, reply: Reply) -> Work:
        checkpoint = destination.checkpoint
        return Work(
            self.source,
            seat,
            checkpoint.identity,
            self.job.checksum is not None,
            Plan(checkpoint.identity.size, checkpoint.held),
            Writer(destination.part, self._disk, self._commons.buffers, Spans(checkpoint.held)),
            self.limit,
            Pacer(reply.latency),
            [*checkpoint.seams] if checkpoint.held else [],
        )

    async def _fill_and_finish(self, destination: Destination, fetch: Fetch, name: str) -> None:
        self._progress = fetch
        self.job.on_change()
        expected = expected_checksum(self.job.checksum, destination.checkpoint.identity)
        found = await fetch.run(expected)
        await self._finish(destination, name, fetch.work.plan.size, expected, found)

    async def _finish(
        self, destination: Destination, name: str, size: int, expected: Checksum | None, found: Checksum | None
    ) -> None:
        """Give the whole part file its name, or set it aside if its hash is not the expected one."""
        if found and found != expected:
            self.set_aside = await self._disk.run(destination.set_aside, name)
            whose = "given" if self.job.checksum else "stated by the server"
            problem = f"The file's {found.algorithm} checksum is {found.value}, not the one {whose}."
            raise DownloadError(ErrorKind.FILE_CORRUPT, f"{problem} This copy is kept as {self.set_aside.name}.")
        await self._disk.run(destination.finish, name, size, self._verified(expected))

    def _verified(self, expected: Checksum | None) -> str | None:
        return f"{expected.algorithm}, {'as given' if self.job.checksum else 'from the server'}" if expected else None
