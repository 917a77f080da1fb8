"""One attempt at one file: probe, take up earlier bytes, fetch the rest, verify, rename."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from towline.checksums import Checksum
from towline.errors import DownloadError, ErrorKind
from towline.links import name_in, origin_of, redact
from towline.sources.base import Identity, Range, Reply, Source
from towline.transfer import smallfile
from towline.transfer.checkpoint import Finished
from towline.transfer.connection import Work
from towline.transfer.destination import Destination
from towline.transfer.fleet import Fleet
from towline.transfer.hashing import Hasher, checksum_of, expected_checksum
from towline.transfer.hosts import Seat
from towline.transfer.identity import MISMATCHES_BEFORE_RESTART, file_changed, may_join
from towline.transfer.job import Commons, Job, Segment
from towline.transfer.keeper import Keeper
from towline.transfer.names import safe_name
from towline.transfer.pace import Pacer
from towline.transfer.pages import is_message_instead, is_page, page_error
from towline.transfer.planner import UNBOUNDED, Plan
from towline.transfer.probe import Probe
from towline.transfer.ratelimit import RateLimit
from towline.transfer.recovery import Recovery
from towline.transfer.spans import Spans
from towline.transfer.writer import DiskThread, Writer
from towline.units import KIB

_SAMPLE = 16 * KIB
# A file overwritten in place changes under open connections, with no header to show it.
_RECHECK_AFTER_SECONDS = 1.5
_RECHECK_TIMEOUT = 3
_SMALL_FILE_SECONDS = 0.5


def link_key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


class Transfer:
    def __init__(self, source: Source, job: Job, commons: Commons) -> None:
        self.source, self.job = source, job
        self.limit = RateLimit(job.speed_limit, commons.speed_limit)
        self.name: str | None = None
        self.verifying = False
        self.set_aside: Path | None = None
        self._commons = commons
        self._disk = DiskThread(job.folder)
        self._destination: Destination | None = None
        self._work: Work | None = None
        self._size: int | None = None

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
    def speed(self) -> float:
        return self._work.meter.speed if self._work and not self.verifying else 0

    @property
    def answered(self) -> bool:
        return self._work is not None

    @property
    def size(self) -> int | None:
        return self._work.plan.size if self._work and self._work.plan.size != UNBOUNDED else self._size

    @property
    def bytes_received(self) -> int:
        return self._work.plan.bytes_received if self._work else 0

    @property
    def held(self) -> list[tuple[int, int]] | None:
        """What the checkpoint claims, or None where the attempt did not get as far as looking."""
        return self._destination.checkpoint.held if self._destination else None

    def segments(self) -> list[Segment]:
        if not self._work:
            return []
        plan = self._work.plan
        active = [
            Segment(
                lane.start,
                lane.position,
                lane.position if lane.end == UNBOUNDED else lane.end,
                True,
                lane.split,
            )
            for lane in plan.lanes
        ]
        return sorted(active + [Segment(start, end, end) for start, end in plan.done])

    # The attempt

    async def run(self) -> None:
        job = self.job
        folder = await self._commons.folder(job.folder)
        destination = Destination(folder, job.key, link_key(redact(self.source.link.url)))
        seat = Seat(self._commons.hosts, self.source.origin(refresh=job.refresh_link))
        try:
            if name := job.working_name or folder.unfinished.get(job.key):
                await self._disk.run(destination.reopen, name)
            self._destination = destination
            if not destination.finished:
                await self._download(destination, seat)
        finally:
            seat.leave()
            await self._disk.close(destination.close)

    async def _download(self, destination: Destination, seat: Seat) -> None:
        job = self.job
        probe = Probe(self.source, seat, job.answer_timeout, refresh=job.refresh_link)
        resuming = bool(destination.checkpoint.held) and not job.start_over
        plain = job.one_stream or (job.without_range and not resuming)
        reply = await probe.open(None if plain else Range(0, _SAMPLE if resuming else None), self._refuse_page)
        try:
            self.name = safe_name(self._name_for(reply))
            if await self._save_if_small(destination, reply):
                return
            resuming = resuming or not await self._disk.run(self._claim, destination, reply)
            if destination.finished:
                return
            if resuming and self._can_resume(destination, reply):
                reply = await self._confirm(probe, reply, destination, destination.checkpoint.identity)
                reply.close()
            elif resuming:
                resuming = False
                await self._disk.run(destination.forget_bytes)
            identity = destination.checkpoint.identity if resuming else reply.identity
            if resuming or destination.checkpoint.identity != reply.identity:
                await self._disk.run(self._reserve, destination, identity)
            self._size = identity.size
            await self._announce(reply)
            await self._fetch(destination, seat, probe, reply, identity, resuming)
        finally:
            reply.close()

    async def _save_if_small(self, destination: Destination, reply: Reply) -> bool:
        size, expected = reply.identity.size, expected_checksum(self.job.checksum, reply.identity)
        plain = not (destination.claimed or self.limit.slice)
        if not plain or size is None or size > smallfile.MAX_SIZE or reply.end != size:
            return False
        try:
            async with asyncio.timeout(_SMALL_FILE_SECONDS):
                data = await reply.peek(size)
        except (TimeoutError, DownloadError):
            return False  # The reply keeps what has arrived.
        if len(data) < size or (expected and expected != checksum_of(data, expected.algorithm)):
            return False
        await self._announce(reply)
        assert self.name
        folder, verified = destination.folder, self._verified(expected)
        loop = asyncio.get_running_loop()
        saving = loop.run_in_executor(folder.small_file_threads, destination.save_small, self.name, data, verified)
        try:
            await asyncio.shield(saving)
        finally:
            # Even when cancelled: the file may have its name by now.
            await saving
            await folder.flushed()
        return destination.finished is not None

    async def _announce(self, reply: Reply) -> None:
        on_answer, self.job.on_answer = self.job.on_answer, None
        if on_answer:
            await on_answer(reply)

    def _verified(self, expected: Checksum | None) -> str | None:
        return f"{expected.algorithm}, {'as given' if self.job.checksum else 'from the server'}" if expected else None

    def _name_for(self, reply: Reply) -> str:
        link = self.source.link
        in_urls = [name_in(url) for url in (link.final_url, link.url) if url]
        # A storage address often ends in a bare id, where the link itself has the name.
        from_url = next((name for name in in_urls if "." in name), in_urls[0] or in_urls[-1])
        return self.job.name or reply.name or from_url or ("index.html" if reply.content_type == "text/html" else "")

    async def _refuse_page(self, reply: Reply) -> None:
        link = self.source.link
        # Not the final URL's name: that is login.html when the link leads to a login.
        asked_for = name_in(link.url) or (
            "index.html" if origin_of(reply.address) == origin_of(link.url) and not name_in(reply.address) else ""
        )
        stated = reply.name or (asked_for if "." in asked_for else "")
        known_size = self._destination.checkpoint.identity.size if self._destination else None
        if await is_page(reply, self.job.name or stated) or await is_message_instead(reply, known_size):
            raise page_error()

    def _claim(self, destination: Destination, reply: Reply) -> bool:
        """On the disk thread. True if the file starts afresh, and has its room."""
        assert self.name
        if not destination.claimed:
            destination.claim(self.name, reply.identity if self.job.adopt else None)
        if destination.finished or (destination.checkpoint.held and not self.job.start_over):
            return False
        destination.forget_bytes()
        destination.checkpoint.identity = reply.identity
        self._reserve(destination, reply.identity)
        return True

    def _reserve(self, destination: Destination, identity: Identity) -> None:
        destination.part.keep_cached = expected_checksum(self.job.checksum, identity) is not None
        destination.part.reserve(identity.size or 0)

    def _can_resume(self, destination: Destination, reply: Reply) -> bool:
        return not self.job.one_stream and (reply.partial or destination.checkpoint.ranges)

    async def _confirm(self, probe: Probe, reply: Reply, destination: Destination, ours: Identity | None) -> Reply:
        """Return a reply that starts as our file does, and agrees with `ours`. Another server may answer a retry."""
        held = _SAMPLE if ours is None else min(_SAMPLE, Spans(destination.checkpoint.held).prefix)
        sample = await self._disk.run(destination.part.read, 0, held)
        for tries_left in reversed(range(MISMATCHES_BEFORE_RESTART)):
            with contextlib.closing(reply):
                agrees = ours is None or may_join(ours, reply.identity, checksum_known=self.job.checksum is not None)
                if agrees and sample.startswith(await probe.peek(reply, len(sample))):
                    return reply
            if tries_left:
                try:
                    reply = await probe.open(Range(0, _SAMPLE), self._refuse_page)
                except DownloadError:
                    if ours is None:
                        break
                    raise
        raise file_changed()

    async def _fetch(
        self,
        destination: Destination,
        seat: Seat,
        probe: Probe,
        reply: Reply,
        identity: Identity,
        resuming: bool,
    ) -> None:
        job, checkpoint, part = self.job, destination.checkpoint, destination.part
        held = checkpoint.held if resuming else []
        ranges = (reply.ranges or resuming) and not job.one_stream
        work = self._work = Work(
            self.source,
            seat,
            identity,
            reply.content_type,
            job.checksum is not None,
            Plan(identity.size, held),
            Writer(part, self._disk, self._commons.buffers, Spans(held)),
            self.limit,
            Pacer(reply.latency),
            [*checkpoint.seams] if resuming else [],
        )
        recovery = Recovery(ranges_shown=reply.partial, largest_range=probe.largest_range)
        fleet = Fleet(work, job, self._commons, recovery, ranges=ranges or reply.partial, sparse=part.sparse)
        keeper = Keeper(work, destination, self._disk, ranges=ranges, on_saved=job.on_change)
        expected = expected_checksum(job.checksum, identity)
        hasher = Hasher(part.path, expected.algorithm) if expected else None
        job.on_change()
        began = time.monotonic()
        try:
            try:
                await self._run_fleet(fleet, None if resuming else reply, keeper, hasher)
                if hasher:
                    self.verifying = True
                    job.on_change()
                    await keeper.hash_written(hasher)
                elif ranges and (fleet.doubted or time.monotonic() - began > _RECHECK_AFTER_SECONDS):
                    await self._recheck_while_flushing(probe, destination, work, keeper)
            except BaseException as error:
                await self._keep_bytes(keeper, destination, error)
                raise
            await self._finish(destination, work, expected, hasher)
        finally:
            await keeper.close()

    async def _run_fleet(self, fleet: Fleet, first: Reply | None, keeper: Keeper, hasher: Hasher | None) -> None:
        async def beside(chore: Coroutine[Any, Any, None]) -> None:
            try:
                await chore
            except Exception as error:
                fleet.fail(error)

        assert self._work
        chores = [keeper.checkpoint_regularly(), *([keeper.hash_regularly(hasher)] if hasher else [])]
        tasks = [asyncio.create_task(beside(chore)) for chore in chores]
        try:
            await fleet.run(first)
        finally:
            for task, chore in zip(tasks, chores, strict=True):
                task.cancel()
                task.add_done_callback(lambda _, chore=chore: chore.close())  # type: ignore[misc]
        await keeper.check_seams()
        if error := self._work.writer.error or await keeper.idle():
            raise error

    async def _recheck_while_flushing(self, probe: Probe, destination: Destination, work: Work, keeper: Keeper) -> None:
        keeper.start_saving()
        await self._recheck(probe, destination, work)
        if error := await keeper.idle():
            raise error

    async def _recheck(self, probe: Probe, destination: Destination, work: Work) -> None:
        """Look at the start of the file once more. A link that no longer works proves nothing."""

        async def any_reply(reply: Reply) -> None:
            pass

        if work.seat.host.room <= 0:
            return
        try:
            async with asyncio.timeout(_RECHECK_TIMEOUT):
                reply = await probe.request(Range(0, _SAMPLE), any_reply)
                if reply.partial and reply.content_type == work.content_type:
                    await self._confirm(probe, reply, destination, None)
                reply.close()
        except TimeoutError:
            pass
        except DownloadError as error:
            if error.kind is ErrorKind.FILE_CHANGED:
                raise

    async def _keep_bytes(self, keeper: Keeper, destination: Destination, error: BaseException) -> None:
        # The failure that ended the attempt is the one to report.
        with contextlib.suppress(DownloadError):
            if isinstance(error, DownloadError) and error.kind is ErrorKind.RESUME_UNDERFLOW:
                await keeper.idle()
                await self._disk.run(destination.forget_bytes)
            else:
                await keeper.save_what_is_sound()

    async def _finish(
        self, destination: Destination, work: Work, expected: Checksum | None, hasher: Hasher | None
    ) -> None:
        assert self.name
        if not work.writer.written.covers(0, work.plan.size):
            raise DownloadError(ErrorKind.UNKNOWN, "Not every byte of the file was written.")
        if expected and hasher and hasher.result != expected:
            self.set_aside = await self._disk.run(destination.set_aside, self.name)
            whose = "given" if self.job.checksum else "stated by the server"
            problem = f"The file's {expected.algorithm} checksum is {hasher.result.value}, not the one {whose}."
            raise DownloadError(ErrorKind.FILE_CORRUPT, f"{problem} This copy is kept as {self.set_aside.name}.")
        await self._disk.run(destination.finish, self.name, work.plan.size, self._verified(expected))
