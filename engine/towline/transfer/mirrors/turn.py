"""Asks the mirrors, and runs a feed for each that has the file, for as long as the referee's line-up stands."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from towline.errors import DownloadError, ErrorKind
from towline.links import host_of
from towline.listing import ManyFiles
from towline.retry import OFFLINE_KINDS, POLICY
from towline.sources.base import Identity, Range, Reply, Source
from towline.transfer import samples, smallfile
from towline.transfer.feed import Feed
from towline.transfer.hosts import Hosts, Seat
from towline.transfer.identity import refuse_other_size
from towline.transfer.job import Job
from towline.transfer.mirrors.referee import Referee
from towline.transfer.pages import refuse_page
from towline.transfer.probe import Probe
from towline.transfer.recovery import STALE_LINK
from towline.transfer.seams import misfit
from towline.units import KIB

MIRRORS_AT_ONCE = 8
OPENING_SIZE = 4 * KIB
# How long the start waits for an earlier mirror once a later one has answered, or for any before it asks one more.
_HEAD_START = 0.25
# With no hash, only the first link can say that a mirror is stale. So a quick download waits this long for its word.
_LAST_WORD = 1.5
_FIRST_REST, _LONGEST_REST = 1, 60
_QUICK_RECHECK = 0.3

log = logging.getLogger(__name__)


class NewTurn(Exception):
    """The referee has changed the line-up, or wants bytes given up."""


@dataclass(eq=False, slots=True)
class Mirror:
    rank: int
    key: str
    """Names it in the checkpoint."""
    source: Source
    error: DownloadError | None = None
    """Until it answers again."""
    ranges: bool = False


@dataclass(slots=True)
class Answer:
    mirror: Mirror
    seat: Seat
    probe: Probe
    reply: Reply
    unread: bool = True
    """The reply is still open, at the start of the file."""


class Turn:
    """A `Supply`. The download starts with the `lead`'s answer, and the others join as theirs arrive."""

    def __init__(self, mirrors: list[Mirror], referee: Referee, job: Job, hosts: Hosts, *, has_bytes: bool) -> None:
        self.make_feed: Callable[[Answer], Feed]
        self._mirrors, self._referee, self._job, self._hosts = mirrors, referee, job, hosts
        self._invited = [mirror for mirror in mirrors if mirror.rank in referee.invited]
        self._has_bytes = has_bytes
        size = mirrors[0].source.link.size
        self._small = size is not None and size <= smallfile.MAX_SIZE
        self._places = asyncio.Semaphore(1 if self._small else MIRRORS_AT_ONCE)
        self._unheard = {mirror.rank for mirror in self._invited}
        self._answers: dict[int, Answer] = {}
        self._feeds: dict[int, Feed] = {}
        self._benched: set[int] = set()
        self._lead: Answer | None = None
        self._complete = False
        self._failure: BaseException | None = None
        self._changed, self._started, self._lead_started = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._began = time.monotonic()
        self._tasks = [asyncio.create_task(self._serve(mirror)) for mirror in self._invited]

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    # The turn as a whole

    async def lead(self) -> Answer:
        """The first listed of the team, unless it is slow to answer."""
        while not self._lead:
            while not await self._until(lambda: bool(self._ready()) or not self._unheard, _HEAD_START):
                self._places.release()  # Those that were asked are silent, so let one more be asked.
            await self._until(lambda: not self._unheard_before(min(self._ready(), default=0)), _HEAD_START)
            if ready := self._ready():
                self._lead = self._answers[min(ready)]
            elif not self._unheard:
                raise self._nobody_left()
        return self._lead

    def _ready(self) -> set[int]:
        return self._answers.keys() & self._referee.team()

    def _unheard_before(self, rank: int) -> bool:
        return any(other < rank for other in self._unheard)

    @property
    def decided(self) -> bool:
        """No mirror that has yet to answer could overrule the lead."""
        assert self._lead
        return self._referee.hashed or not self._unheard_before(self._lead.mirror.rank)

    async def run(self) -> None:
        self._started.set()
        try:
            await self._until(lambda: self._complete or not (self._answers or self._unheard), None)
            if not self._complete:
                raise self._nobody_left()
            await self._until(lambda: self.decided, self._began + _LAST_WORD - time.monotonic())
        finally:
            await self.close()

    def fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._changed.set()

    async def _until(self, condition: Callable[[], bool], seconds: float | None) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self._failure and not condition():
                    self._changed.clear()
                    await self._changed.wait()
        if self._failure:
            raise self._failure
        return condition()

    @property
    def feeding(self) -> set[int]:
        return self._feeds.keys() & self._answers.keys()

    def awaited(self) -> int:
        """How many more mirrors are likely to start feeding in a moment."""
        assert self._lead
        fresh = time.monotonic() - self._began < _HEAD_START + 2 * self._lead.reply.latency
        coming = (self._answers.keys() - self._feeds.keys()) | (self._unheard if fresh else set())
        return min(len(coming), MIRRORS_AT_ONCE - 1)

    @property
    def replaceable(self) -> bool:
        return any(self._feeds[rank].replaceable for rank in self.feeding)

    @property
    def unvouched(self) -> bool:
        return bool(self._unvouched())

    def _unvouched(self) -> list[int]:
        return [rank for rank, feed in self._feeds.items() if self._referee.gave[rank] and feed.unvouched]

    async def recheck(self, sample: bytes) -> None:
        async def look_at(rank: int, feed: Feed) -> None:
            try:
                await feed.recheck(sample[:OPENING_SIZE], _QUICK_RECHECK + 3 * feed.work.pacer.setup)
            except DownloadError:
                self._referee.dispute(rank, rank)
                self.fail(NewTurn())
            finally:
                feed.work.seat.leave()

        await asyncio.gather(*(look_at(rank, self._feeds[rank]) for rank in self._unvouched()))
        if self._failure:
            raise self._failure

    def _nobody_left(self) -> Exception:
        """What to raise when no invited mirror works: a turn with the others, or else the best of their errors."""
        if self._referee.invite_everyone():
            return NewTurn()
        failures = [(mirror, mirror.error) for mirror in self._mirrors if mirror.error]
        failures += [(mirror, misfit()) for mirror in self._mirrors if self._referee.contradicts_itself(mirror.rank)]
        if not failures:
            return misfit()
        _, error = max(failures, key=lambda failure: self._prospects(*failure))
        lead_in = f"None of the file's {len(self._mirrors)} addresses works. " if len(self._mirrors) > 1 else ""
        return DownloadError(error.kind, f"{lead_in}{error}", status=error.status, retry_after=error.retry_after)

    def _prospects(self, mirror: Mirror, error: DownloadError) -> tuple[bool, bool, bool]:
        """The retry policy follows one error, which should be the one with the best prospects."""
        offline = error.kind in OFFLINE_KINDS
        was_there = mirror.source.reached or bool(self._referee.gave[mirror.rank])
        return error.kind is ErrorKind.RANGE_IGNORED, was_there if offline else _may_pass(error), not offline

    # One mirror's part in it

    async def _serve(self, mirror: Mirror) -> None:
        rest = _FIRST_REST
        while error := await self._try(mirror):
            log.info("mirror %s is left out: %s", host_of(mirror.source.link.url), error)
            mirror.error = error
            if not _may_pass(error):
                return
            await asyncio.sleep(max(error.retry_after or 0, rest))
            rest = min(_LONGEST_REST, 2 * rest)

    async def _try(self, mirror: Mirror) -> DownloadError | None:
        try:
            async with self._places:
                await self._take_part(mirror)
        except ManyFiles:
            return DownloadError(ErrorKind.NOT_A_FILE, f"{host_of(mirror.source.link.url)} has a folder there.")
        except DownloadError as error:
            if error.kind in STALE_LINK and mirror.rank not in self._answers:
                self._referee.withdraw(mirror.rank)
                self._review()
            return error
        except Exception as error:
            self.fail(error)
        finally:
            self._unheard.discard(mirror.rank)
            self._answers.pop(mirror.rank, None)
            self._changed.set()
        return None

    async def _take_part(self, mirror: Mirror) -> None:
        seat = Seat(self._hosts, mirror.source.origin(refresh=self._job.refresh_link))
        try:
            answer = await self._ask(mirror, seat)
            with contextlib.closing(answer.reply):
                self._answers[mirror.rank], mirror.error = answer, None
                self._unheard.discard(mirror.rank)
                self._changed.set()
                await self._started.wait()
                if answer is not self._lead:
                    answer.reply.close()
                    answer.unread = False
                    await self._lead_started.wait()
                self._lead_started.set()
                await self._feed(answer)
        finally:
            seat.leave()

    async def _ask(self, mirror: Mirror, seat: Seat) -> Answer:
        job, referee, link = self._job, self._referee, mirror.source.link
        known = referee.identities.get(mirror.rank, Identity())

        async def inspect(reply: Reply) -> None:
            await refuse_page(reply, link.url, job.name, known)
            refuse_other_size(link, reply.identity.size)

        probe = Probe(mirror.source, seat, job.answer_timeout, refresh=job.refresh_link, inspect=inspect)
        reply = await probe.open(self._wanted(mirror))
        try:
            identity, opening = reply.identity, await probe.peek(reply, OPENING_SIZE)
            if changed := bool(referee.gave[mirror.rank]) and referee.has_changed(mirror.rank, identity, opening):
                identity, opening = await self._ask_its_other_servers(probe, reply, known) or (identity, opening)
        except BaseException:
            reply.close()
            raise
        mirror.ranges = reply.ranges
        referee.answered(mirror.rank, identity, opening)
        if referee.dates_differ:
            job.warn("A mirror's copy has another date, so it is not used. With a checksum it would be.")
        return Answer(mirror, seat, probe, reply, unread=not changed)

    async def _ask_its_other_servers(
        self, probe: Probe, reply: Reply, known: Identity
    ) -> tuple[Identity, bytes] | None:
        """One stale server among a mirror's several must not cost the bytes that are held. It closes the reply."""
        assert self._referee.version
        opening = self._referee.version.opening
        try:
            await samples.confirm(probe, reply, known, opening, checksum_known=self._referee.hashed)
        except DownloadError as error:
            if error.kind is not ErrorKind.FILE_CHANGED:
                raise
            return None
        return known, opening

    def _wanted(self, mirror: Mirror) -> Range | None:
        if self._job.one_stream or (self._job.without_range and not self._has_bytes):
            return None
        likely_to_lead = not self._lead and (self._small or mirror is self._invited[0])
        return Range(0) if likely_to_lead and not self._has_bytes else Range(0, OPENING_SIZE)

    async def _feed(self, answer: Answer) -> None:
        rank = answer.mirror.rank
        if rank not in self._referee.team():
            log.info("mirror %s is left out: its file differs", host_of(answer.mirror.source.link.url))
            self._benched.add(rank)
        self._review()
        if self._failure or rank in self._benched or (self._job.one_stream and answer is not self._lead):
            return
        feed = self._feeds[rank] = self.make_feed(answer)
        try:
            await feed.run()
        except DownloadError as error:
            if error is not feed.work.writer.error:
                raise
            self.fail(error)
        else:
            self._complete = True

    def _review(self) -> None:
        """End the turn if new evidence has changed who should be feeding."""
        if self._started.is_set() and not self._referee.stands(self.feeding, self._benched):
            self.fail(NewTurn())


def _may_pass(error: DownloadError) -> bool:
    lasting = error.kind in STALE_LINK or error.kind is ErrorKind.RANGE_IGNORED or not POLICY[error.kind].retries
    return error.kind in OFFLINE_KINDS or not lasting
