"""Keeps as many fragments on their way as their hosts allow, and mends the requests that fail or lag."""

import asyncio
import contextlib
import heapq
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from towline.errors import DownloadError, ErrorKind
from towline.links import host_of, origin_of
from towline.media.fetching import Fetcher, Pulse
from towline.media.journal import Block, Journal
from towline.media.layout import Tally
from towline.media.web import Web
from towline.transfer.hosts import Seat
from towline.transfer.job import Job
from towline.transfer.pace import Meter, median
from towline.transfer.probe import silent
from towline.transfer.ratelimit import RateLimit
from towline.transfer.recovery import is_refusal
from towline.transfer.writer import DiskThread

_TICK = 0.05
_TRIES = 4
"""For each fragment. After that it is the retry policy's turn."""
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 5
_MIN_PATIENCE = 0.5
_LAG_FACTOR = 4
_RECENT = 32
# After so many failures in a row, one request at a time finds out whether the host is back.
_FAILURES_IN_DOUBT = 4
_NO_USE_REPEATING = (
    *(ErrorKind.UNSUPPORTED, ErrorKind.DISK_FULL, ErrorKind.PERMISSION_DENIED, ErrorKind.FILE_LOCKED),
    *(ErrorKind.DESTINATION_UNAVAILABLE, ErrorKind.RESUME_UNDERFLOW, ErrorKind.BAD_CREDENTIALS),
)


@dataclass(eq=False, slots=True)
class _Request:
    number: int
    pulse: Pulse = field(default_factory=Pulse)
    task: asyncio.Task[None] | None = None
    lagging: bool = False
    """Another has been sent after the same fragment."""


@dataclass(eq=False, slots=True)
class _Lane:
    """The work at one origin."""

    seat: Seat
    due: list[int] = field(default_factory=list)
    """A heap, so that the earliest fragment goes first."""
    requests: list[_Request] = field(default_factory=list)
    failures_in_a_row: int = 0
    quiet_until: float = 0
    recent: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=_RECENT))
    """The longest silence and the speed of the last requests that succeeded."""


class Swarm:
    def __init__(self, web: Web, job: Job, limit: RateLimit, tally: Tally, journal: Journal, disk: DiskThread) -> None:
        self.meter = Meter()
        self.fetcher = Fetcher(web, self._ration, self._pay)
        self._web, self._job, self._limit, self._layout = web, job, limit, tally.layout
        self._tally, self._journal, self._disk = tally, journal, disk
        self._lanes: dict[str, _Lane] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._resting: list[tuple[float, int]] = []
        """A heap of the fragments that failed, by when they are due again."""
        self._failures: Counter[int] = Counter()
        self._hedges: Counter[int] = Counter()
        """How often each fragment was asked for again beside a lagging request."""
        self._refused: set[int] = set()
        """Fragments that were turned away once as a connection too many, which does not count as a failure."""
        self._unframed_lengths: dict[int, int] = {}
        self._received = 0
        self._given_up: dict[int, DownloadError] = {}
        self._fatal: BaseException | None = None
        self._changed = asyncio.Event()

    @property
    def active(self) -> dict[int, int]:
        """The bytes so far of each fragment on its way. Of two requests for one, the further counts."""
        requests = (request for lane in self._lanes.values() for request in lane.requests)
        return dict(sorted((request.number, request.pulse.received) for request in requests))

    async def run(self) -> None:
        """A fragment that cannot be had fails the attempt, but only when the others are in."""
        ticked_at = 0.0
        try:
            for number in self._tally.missing:
                self._lane_of(number).due.append(number)
            while self._tally.count_left > len(self._given_up) and not self._fatal:
                if (now := time.monotonic()) - ticked_at >= _TICK * 0.9:
                    self._tick(ticked_at := now)
                for lane in self._lanes.values():
                    self._launch(lane, now)
                self._changed.clear()
                timer = asyncio.get_running_loop().call_later(_TICK, self._changed.set)
                await self._changed.wait()
                timer.cancel()
            if error := self._fatal or next(iter(self._given_up.values()), None):
                raise error
        except DownloadError as error:
            if error.kind is not ErrorKind.RATE_LIMITED:  # The refusals were about the link, then.
                for lane in self._lanes.values():
                    lane.seat.host.allowance.pardon(lane.seat.demand)
            raise
        finally:
            for lane in self._lanes.values():
                lane.seat.leave()
            self._lanes.clear()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self.fetcher.drop_pending_keys()

    def _lane_of(self, number: int) -> _Lane:
        origin = origin_of(self._layout.fragments[number].url)
        if origin not in self._lanes:
            self._lanes[origin] = _Lane(Seat(self._web.hosts, origin))
            self._lanes[origin].seat.demand.wake = self._changed.set
        return self._lanes[origin]

    # Steering

    def _tick(self, now: float) -> None:
        self.meter.add(self._received, now)
        while self._resting and self._resting[0][0] <= now:
            self._queue(heapq.heappop(self._resting)[1])
        speed = self.meter.speed
        for lane in self._lanes.values():
            if not lane.requests:
                continue
            gap, rate = map(median, zip(*lane.recent, strict=True)) if lane.recent else (0, 0)
            lane.seat.demand.seconds_left = self._tally.bytes_left / speed if speed else 0
            lane.seat.host.observe(3 * gap, now)
            for request in list(lane.requests):
                self._watch(lane, request, gap, rate, now)

    def _watch(self, lane: _Lane, request: _Request, usual_gap: float, usual_rate: float, now: float) -> None:
        pulse, number = request.pulse, request.number
        timeout = self._web.client.options.stall_timeout if pulse.answered else self._job.answer_timeout
        if pulse.silence(now) > timeout:
            self._drop(lane, request)
            self._failed(lane, number, silent(self._layout.fragments[number].url))
            return
        if request.lagging or not lane.recent or pulse.asked_at is None:
            return
        patience = max(_MIN_PATIENCE, _LAG_FACTOR * usual_gap) * 2 ** min(self._hedges[number], 10)
        age, crawls = now - pulse.asked_at, False
        # Slowness counts only at the end: until then the line is busy anyway. Under a speed limit everything crawls.
        if age > patience and pulse.size and not lane.due and not self._limit.slice:
            seconds_left = (pulse.size - pulse.received) * age / max(pulse.received, 1)
            crawls = seconds_left * usual_rate > _LAG_FACTOR * pulse.size
        if crawls or pulse.silence(now) > patience:
            request.lagging = True
            self._hedges[number] += 1
            self._queue(number)

    def _queue(self, number: int) -> None:
        heapq.heappush(self._lane_of(number).due, number)

    def _launch(self, lane: _Lane, now: float) -> None:
        seat, elsewhere = lane.seat, len(self._tasks) - len(lane.requests)
        busy = sum(bool(other.due or other.requests) for other in self._lanes.values())
        allowed = max(1, self._job.connections // max(1, busy))
        seat.demand.connections = min(allowed, len(lane.requests) + len(lane.due))
        if not lane.due or now < lane.quiet_until:
            return
        seat.host.governor(self._web.latency, self._limit.tightest)
        share = 1 if lane.failures_in_a_row >= _FAILURES_IN_DOUBT else seat.host.share(seat.demand)
        share = min(share, self._job.connections - elsewhere)
        stuck = [each for each in lane.requests if each.lagging and each.pulse.silence(now) > _MIN_PATIENCE]
        if stuck and len(stuck) == len(lane.requests) >= share:  # They leave no room for their replacements.
            self._drop(lane, stuck[0])
        while lane.due and len(lane.requests) < share:
            number = heapq.heappop(lane.due)
            if number not in self._tally.blocks:
                request = _Request(number)
                lane.requests.append(request)
                request.task = asyncio.create_task(self._serve(lane, request))
                self._tasks.add(request.task)
                request.task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._changed.set()

    def _drop(self, lane: _Lane, request: _Request) -> None:
        assert request.task
        request.task.cancel()
        lane.requests.remove(request)

    def _ration(self) -> int:
        """Bytes are paid for after the read, so under a limit all requests together read one slice ahead."""
        whole = self._limit.slice
        return whole and max(1, whole // max(1, len(self._tasks)))

    async def _pay(self, url: str, count: int) -> None:
        host, before = self._web.hosts[origin_of(url)], time.monotonic()
        self._received += count
        host.total_bytes += count
        if self._limit.slice:
            await self._limit.pay(count)
            if time.monotonic() - before > 0.002:
                host.throttled_at = time.monotonic()

    # One request's life

    async def _serve(self, lane: _Lane, request: _Request) -> None:
        number = request.number
        try:
            blocks = await self._store(request)
        except DownloadError as error:
            lane.requests.remove(request)
            if error.kind is ErrorKind.NOT_FOUND and self._layout.fragments[number].optional:
                self._arrived(lane, number, [])
            else:
                self._failed(lane, number, error)
        except Exception as error:
            self._fatal = error
        else:
            pulse = request.pulse
            lane.requests.remove(request)
            lane.failures_in_a_row = 0
            lane.recent.append(
                (pulse.longest_gap, pulse.received / max(time.monotonic() - (pulse.asked_at or 0), 1e-3))
            )
            if blocks is None:
                self._queue(number)
            else:
                self._arrived(lane, number, blocks)

    async def _store(self, request: _Request) -> list[Block] | None:
        """None where only a second response can show that it was whole."""
        number, pulse, blocks = request.number, request.pulse, []
        serial = self._journal.last_request = self._journal.last_request + 1
        pieces = self.fetcher.pieces(self._layout.fragments[number], self._layout.kind_of(number), pulse)
        async with contextlib.aclosing(pieces):
            async for data, last in pieces:
                if last and not pulse.framed and self._unframed_lengths.get(number) != pulse.received:
                    self._doubt(number, pulse.received)
                    return None
                blocks.append(await self._disk.run(self._journal.append, number, serial, data, last=last))
        return blocks

    def _doubt(self, number: int, length: int) -> None:
        """A body that ends with its connection looks the same when it is cut."""
        longest = self._unframed_lengths.get(number)
        self._unframed_lengths[number] = max(length, longest or 0)
        if longest is not None:
            host = host_of(self._layout.fragments[number].url)
            raise DownloadError(ErrorKind.FILE_TRUNCATED, f"{host} sends a fragment with a different length each time.")

    def _arrived(self, lane: _Lane, number: int, blocks: list[Block]) -> None:
        for twin in [each for each in lane.requests if each.number == number]:
            self._drop(lane, twin)
        self._given_up.pop(number, None)
        if number not in self._tally.blocks:
            self._tally.add(number, blocks)

    def _failed(self, lane: _Lane, number: int, error: DownloadError) -> None:
        now, host, wait = time.monotonic(), lane.seat.host, error.retry_after or 0
        lane.failures_in_a_row += 1
        crowded = is_refusal(error) and bool(lane.requests or host.in_use)
        if crowded and number not in self._refused:
            # One connection too many. Its Retry-After is about that, not about the others.
            self._refused.add(number)
            host.allowance.refused(lane.seat.demand, max(host.in_use, len(lane.requests)), now)
            wait = 0
        else:
            self._failures[number] += 1
        if wait and not lane.requests:
            lane.quiet_until = now + wait
        spent = self._failures[number] >= _TRIES and not any(each.number == number for each in lane.requests)
        hopeless = wait > _LONGEST_PAUSE or (lane.failures_in_a_row > 2 * _TRIES and self._failures[number] > 1)
        if error.kind in _NO_USE_REPEATING or (hopeless and not lane.requests):
            self._fatal = self._fatal or error
        elif spent:
            self._given_up[number] = self._missing(number, error)
        else:
            pause = max(min(wait, _LONGEST_PAUSE), _FIRST_PAUSE * (2 ** self._failures[number] - 1))
            heapq.heappush(self._resting, (now + pause, number))

    def _missing(self, number: int, error: DownloadError) -> DownloadError:
        numbers = self._layout.numbers[self._layout.track_of[number]]
        what = {"text": "subtitles"}.get(kind := self._layout.kind_of(number), kind)
        message = f"Fragment {numbers.index(number) + 1} of {len(numbers)} of the {what} is missing: {error}"
        return DownloadError(error.kind, message, status=error.status, retry_after=error.retry_after)
