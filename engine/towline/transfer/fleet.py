"""Runs a transfer's connections: opens, replaces and retires them until the plan is complete."""

import asyncio
import contextlib
import logging
import time

from towline.errors import DownloadError, ErrorKind
from towline.sources.base import Reply
from towline.transfer.connection import Connection, Work
from towline.transfer.governor import Governor
from towline.transfer.hosts import HostSlot
from towline.transfer.job import Commons, Job
from towline.transfer.pace import Pace
from towline.transfer.planner import MIN_BLIND_SHARE, UNBOUNDED, Lane, Terms
from towline.transfer.probe import no_answer
from towline.transfer.recovery import Next, Recovery, is_refusal
from towline.transfer.seams import OVERLAP
from towline.transfer.standing import FEW_CONNECTIONS, MANY_CONNECTIONS, Standing

_TICK = 0.05
# A connection that cannot be replaced is worth a long wait.
IRREPLACEABLE_PATIENCE = 300
_FULL_LINE_MIN_GAIN = 0.5
_BUSY_PROCESSOR = 0.7
_CROWDED_TRIES = 3
# A mirror that has nothing to do takes over even a few bytes from a slow one, to save this many seconds.
_WORTH_RELIEVING = 0.15

log = logging.getLogger(__name__)


class Fleet:
    def __init__(
        self,
        work: Work,
        job: Job,
        commons: Commons,
        recovery: Recovery,
        *,
        ranges: bool,
        piece: int | None,
        fleets: "list[Fleet]",
    ) -> None:
        """With `piece`, the file is fetched from the front, in requests of that size.

        `fleets` are those that run on this plan, one for each source. This one is among them while it runs.
        """
        self.doubted = False
        """Some response was of another version."""
        self.standing = Standing()
        self._work, self._job, self._commons, self._recovery = work, job, commons, recovery
        self._plan, self._pacer, self._seat = work.plan, work.pacer, work.seat
        self._ranges, self._piece, self._fleets = ranges, piece, fleets
        self._connections: list[Connection] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._replaced: dict[int, int] = {}
        self._failure: BaseException | None = None
        self._changed = asyncio.Event()
        self._verdict = asyncio.Event()
        self._ticked_at, self._cpu_at_tick = time.monotonic(), time.thread_time()
        self._seat.demand.wake = work.writer.on_error = self._changed.set

    @property
    def replaceable(self) -> bool:
        return self._ranges and not self._recovery.link_dead

    def fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._changed.set()

    async def run(self, first: Reply | None) -> None:
        if first:
            self._adopt(first)
        self._fleets.append(self)
        try:
            while not self._plan.complete:
                if failure := self._failure or self._work.writer.error:
                    raise failure
                self._steer(time.monotonic())
                self._changed.clear()
                timer = asyncio.get_running_loop().call_later(_TICK, self._changed.set)
                await self._changed.wait()
                timer.cancel()
        finally:
            self._seat.demand.connections = 1
            for connection in list(self._connections):
                self._drop(connection)
            self._fleets.remove(self)
            if self._tasks:
                await asyncio.wait(self._tasks)

    def _adopt(self, reply: Reply) -> None:
        now = time.monotonic()
        lane = self._plan.open(reply.position, UNBOUNDED if reply.end is None else reply.end)
        lane.flowing = True
        connection = Connection(self._work, lane, Pace(now), reply=reply)
        self._pacer.began(connection.pace, now)
        self._start(connection)

    # Steering

    def _steer(self, now: float) -> None:
        left = self._plan.size - self._plan.bytes_received
        ticked = now - self._ticked_at >= _TICK * 0.9
        if self._connections and left < MIN_BLIND_SHARE and not ticked:
            return
        governor = self._seat.host.governor(self._pacer.setup, self._work.limit.tightest)
        if ticked:
            self._measure(now, left)
            self._weed(now, governor)
        working = [connection for connection in self._connections if not connection.standing_by]
        self._seat.demand.connections = self._useful_connections(len(working), left)
        share = self._seat.host.share(self._seat.demand)
        if len(working) > share:
            self._shed(working, len(working) - share)
        elif len(working) < share and (self._ranges or not self._connections):
            self._launch(share - len(working), governor, now)

    def _measure(self, now: float, left: int) -> None:
        cpu = time.thread_time()
        if self._work.writer.is_behind(now) or cpu - self._cpu_at_tick > _BUSY_PROCESSOR * (now - self._ticked_at):
            self._seat.host.throttled_at = now
        elapsed, self._ticked_at, self._cpu_at_tick = now - self._ticked_at, now, cpu
        self._pacer.sample([connection.pace for connection in self._connections], now)
        for connection in self._connections:
            connection.lane.rate = connection.pace.rate
            if len(self._fleets) > 1:
                self._describe(connection.lane, elapsed)
        rates = [rate for connection in self._connections if (rate := connection.pace.rate) is not None]
        self.standing.observe(rates, [fleet.standing for fleet in self._fleets])
        if self._plan.size == UNBOUNDED and self._plan.bytes_received > (self._work.source.link.size or UNBOUNDED):
            self.fail(DownloadError(ErrorKind.FILE_CORRUPT, "The server sends more than the file's stated size."))
        self._work.meter.add(self._plan.bytes_received, now)
        # At least a usual connection's, or a crawler would set the standard by which it is judged.
        speed = max(sum(lane.rate or 0 for lane in self._plan.lanes), self._pacer.usual_rate or 0)
        # Each mirror's governor holds its own trials, so these need that much more time to pay off.
        self._seat.demand.seconds_left = left / speed / len(self._fleets) if speed else 0
        self._seat.host.observe(self._pacer.rhythm, now)

    def _describe(self, lane: Lane, elapsed: float) -> None:
        """Or another source's fleet would take a new lane to be as quick as its own."""
        if lane.rate is None:
            lane.rate = self._pacer.usual_rate
        if not lane.flowing:
            lane.delay = max(self._pacer.setup, lane.delay + elapsed)

    def _useful_connections(self, working: int, left: int) -> int:
        if not self._ranges or self._plan.size == UNBOUNDED:
            return 1
        by_size = max(working, left // MIN_BLIND_SHARE) + 1
        useful = min(self._job.connections, working + 1 if self._recovery.link_dead else by_size)
        return min(useful, FEW_CONNECTIONS) if self.standing.minor else useful

    def _weed(self, now: float, governor: Governor) -> None:
        """Give up on connections that are silent for too long, and replace those that lag."""
        recovery, stall_timeout = self._recovery, self._commons.options.stall_timeout
        # A link that has worked twice may be refused now only because of the very connection that is silent.
        precious = not self.replaceable and not recovery.successes
        silence = max(stall_timeout, IRREPLACEABLE_PATIENCE) if precious else stall_timeout
        for connection in list(self._connections):
            pace = connection.pace
            if connection.slot and connection.slot.waiting:
                pace.asked_at = now
            unanswered = pace.answered_at is None and now - pace.asked_at > self._job.answer_timeout
            if unanswered or pace.silence(now) > silence or self._pacer.overdue(pace, recovery.strikes, now):
                self._drop(connection)
                self._failed(connection, no_answer(self._work.source))
        # Only once a second request has worked can a connection be given up.
        if self.replaceable and recovery.successes:
            paces = {connection.pace: connection for connection in self._connections}
            for pace in self._pacer.laggards(paces, now, line_full=self._line_full(governor, now)):
                self._replaced[paces[pace].lane.position] = pace.replacements + 1
                self._drop(paces[pace])
                recovery.earn()

    def _line_full(self, governor: Governor, now: float) -> bool:
        return governor.line_full or self._throttled(now)

    def _throttled(self, now: float) -> bool:
        return now - self._seat.host.throttled_at < 2 * _TICK

    def _shed(self, working: list[Connection], count: int) -> None:
        """Unanswered ones first, then from the back, so that the file fills from the front."""
        if self._recovery.link_dead:
            return
        for connection in sorted(working, key=lambda c: (c.lane.flowing, -c.lane.start))[:count]:
            self._drop(connection)
            self._recovery.earn()

    def _launch(self, count: int, governor: Governor, now: float) -> None:
        host, alone = self._seat.host, not self._connections
        unanswered = sum(not connection.lane.flowing for connection in self._connections)
        count = min(count, self._recovery.allowed(unanswered, now, alone=alone), max(host.room, alone))
        if count <= 0:
            return
        for lane in self._new_lanes(count, governor, now):
            pace = Pace(now, replacements=self._replaced.pop(lane.start, 0))
            slot = HostSlot(self._seat.hosts, host if host.room > 0 else None)
            connection = Connection(self._work, lane, pace, self._recovery.ticket(), slot, alone=not self._connections)
            for other in self._connections:
                other.alone = False
            self._start(connection)
        self._replaced.clear()

    def _new_lanes(self, count: int, governor: Governor, now: float) -> list[Lane]:
        largest = self._recovery.largest_range
        piece = largest - OVERLAP if largest else self._piece
        lanes = self._plan.take_pieces(count, piece) if piece else []
        # On a full line a split only helps where one connection falls far behind.
        # One mirror can be at its limit while another has more than it can do.
        full = self._line_full(governor, now) if len(self._fleets) == 1 else self._throttled(now)
        calm = full and not governor.wants_more and len(self._connections) > 1
        min_gain = _FULL_LINE_MIN_GAIN + self._seat.demand.seconds_left if calm else max(_TICK, self._pacer.setup / 2)
        terms = Terms(self._pacer.usual_rate, self._pacer.setup, min_gain)
        if len(self._fleets) > 1:
            rate = None if terms.rate is None else max(terms.rate, 1)
            terms = terms._replace(rate=rate, worth_any_share=_WORTH_RELIEVING + terms.setup)
        lanes += self._plan.share_out(count - len(lanes), terms, self._about_to_widen(count))
        only_source = len(self._fleets) == 1 and not self._work.awaited()
        if lanes and only_source and not largest and self._plan.loose() and not self._has_lifeline():
            min(lanes, key=lambda lane: lane.start).limit = self._plan.size
        return lanes

    def _about_to_widen(self, count: int) -> int:
        """How many other sources will soon want about as many lanes."""
        if count < MANY_CONNECTIONS:
            return 0
        others = (fleet for fleet in self._fleets if fleet is not self)
        wanting = sum(fleet._seat.demand.connections - len(fleet._connections) >= count * 0.9 for fleet in others)
        return wanting + self._work.awaited()

    def _has_lifeline(self) -> bool:
        """Some connection could finish the file alone, should the link expire."""
        loose = self._plan.loose()
        first = loose[0][0] if loose else self._plan.size
        return any(c.reaches_the_end and c.lane.start <= first and not c.standing_by for c in self._connections)

    # One connection's life

    def _start(self, connection: Connection) -> None:
        self._connections.append(connection)
        task = connection.task = asyncio.create_task(self._serve(connection))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _drop(self, connection: Connection) -> None:
        assert connection.task
        connection.task.cancel()
        self._retire(connection)

    def _retire(self, connection: Connection, *, refused: bool = False) -> None:
        connection.close(refused=refused)
        self._plan.close(connection.lane)
        self._connections.remove(connection)
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        for fleet in self._fleets:
            fleet._verdict.set()
            fleet._verdict = asyncio.Event()

    async def _serve(self, connection: Connection) -> None:
        try:
            if connection.ticket:
                await connection.ask(bounded=self._recovery.largest_range is not None)
                self._seat.move_to(self._work.source.origin(refresh=False))
                self._recovery.succeeded(connection.ticket)
                for fleet in self._fleets:
                    fleet._stop_the_overtaken()
                self._announce()
            await connection.pour()
            while await self._go_further(connection):
                await connection.pour()
        except DownloadError as error:
            if connection.productive:
                self._pacer.retire(connection.pace, time.monotonic())
            self._retire(connection, refused=True)
            self._failed(connection, error)
        except Exception as error:
            self._retire(connection)
            self.fail(error)
        else:
            self._pacer.retire(connection.pace, time.monotonic())
            self._retire(connection)
            self._recovery.earn()

    def _stop_the_overtaken(self) -> None:
        """A stalled connection whose whole share was taken would never notice by itself."""
        for connection in list(self._connections):
            lane = connection.lane
            stuck = lane.flowing and lane.position == lane.end and connection.pace.listening_since is not None
            if stuck and not connection.standing_by and not self._plan.waiting_ahead(lane):
                self._drop(connection)

    async def _go_further(self, connection: Connection) -> bool:
        """At the end of its share, a connection whose response reaches further may still be needed."""
        lane, reply = connection.lane, connection.reply
        assert reply
        while waiting := self._plan.waiting_ahead(lane):
            fleet, other = next((f, c) for f in self._fleets for c in f._connections if c.lane is waiting)
            if lane.rate is None or lane.rate >= (fleet._pacer.usual_rate or 0) / 2:
                fleet._drop(other)
                fleet._recovery.earn()
            else:
                await self._verdict.wait()
        if lane.position < lane.end:
            return True
        return connection.reaches_the_end and await self._stand_by(connection, reply)

    async def _stand_by(self, connection: Connection, reply: Reply) -> bool:
        """Keep the connection until a new request has worked. If none does, read on to the next gap."""
        self._plan.close(connection.lane)

        def unanswered_ahead() -> list[Connection]:
            return [c for c in self._connections if not c.lane.flowing and c.lane.start >= reply.position]

        if not (unanswered_ahead() or any(end > reply.position for _, end in self._plan.loose())):
            return False
        if self._seat.host.room > 0 or self._recovery.link_dead:
            connection.standing_by, successes = True, self._recovery.successes
            self._recovery.earn()
            self._changed.set()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1 + self._pacer.rhythm):
                    while self._recovery.successes == successes and not self._recovery.link_dead:
                        await self._verdict.wait()
            connection.standing_by = False
        for doomed in unanswered_ahead() if self._recovery.link_dead else ():
            self._drop(doomed)
        gap = next((start for start, _ in self._plan.loose() if start >= reply.position), None)
        if gap is None or not self._recovery.link_dead:
            return False
        connection.lane = self._plan.open(gap, self._plan.size)
        connection.lane.flowing = True
        await connection.jump()
        return True

    def _failed(self, connection: Connection, error: DownloadError) -> None:
        lane, source = connection.lane, self._work.source
        log.debug("range at %d failed: %s", lane.position, error)
        if not self._ranges or (connection.ticket is None and not connection.productive and not self._connections):
            self.fail(error)
        elif connection.productive or connection.ticket is None:
            self._recovery.earn()
        else:
            # With other downloads on the host, even an only connection can be one too many.
            crowded = self._seat.host.in_use > 0 and is_refusal(error) and self._recovery.strikes < _CROWDED_TRIES
            step = self._recovery.failed(
                error,
                connection.ticket,
                time.monotonic(),
                length=min(lane.limit, self._plan.size) - lane.start,
                alone=connection.alone and not crowded,
                can_refresh=source.can_refresh,
            )
            self._follow(step, error)

    def _follow(self, step: Next, error: DownloadError) -> None:
        host, demand = self._seat.host, self._seat.demand
        if error.kind is ErrorKind.FILE_CHANGED:
            self.doubted = True
            if self._recovery.link_dead and not self._has_lifeline():
                step = Next.GIVE_UP
        if step is Next.FEWER_CONNECTIONS:
            host.refuses_good_links = True
            host.refused(demand)
        elif step is not Next.GO_ON and error.kind is not ErrorKind.RATE_LIMITED:
            # It fails with one connection too, so the earlier refusals were no limit.
            host.allowance.pardon(demand)
            host.hand_out()
        if step is Next.GIVE_UP:
            self.fail(error)
