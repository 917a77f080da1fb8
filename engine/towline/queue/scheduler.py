"""Starts attempts as slots and deadlines allow. It wakes on events; nothing polls."""

import asyncio
import logging
from collections.abc import Callable

from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.providers.roster import hoster_of
from towline.providers.state import Resolution
from towline.queue import timetable
from towline.queue.attempts import Attempt, Context, OnAnswer, may_use_provider
from towline.queue.heartbeat import Heartbeat
from towline.queue.line import Line
from towline.queue.linkchecks import LinkChecks
from towline.queue.model import Item, Mode
from towline.queue.outages import Outages
from towline.queue.pacing import TURN
from towline.queue.status import RUNNING, Status
from towline.retry import Action, Also, History
from towline.sources.base import Reply
from towline.units import MIB

SMALL_FILE = 1 * MIB
# Beyond a host's budget, so that its connections stay busy while finished files are flushed.
_WIDEST = MAX_CONNECTIONS_PER_HOST * 2
_RUN_OF_SMALL_FILES = 3
_WIDENING = 4
"""Slots for each quick small file in a row."""
_LONG_LIST = 200
_QUICK_SECONDS = 2.0
# Timers stand still while the machine sleeps, and deadlines are wall time.
_LONGEST_TIMER = 60.0
_UNRESOLVED = Resolution()

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, context: Context) -> None:
        self.attempts: dict[int, Attempt] = {}
        """By item. One stays here until it has let go of its files."""
        self.on_rest: Callable[[], None] = lambda: None
        self.on_quick_file: Callable[[Item], None] = lambda item: None
        self.in_window = True
        self.let_through: set[Item] = set()
        """Clicks, which run though the queue is paused or outside its hours."""
        self.outages = Outages(context, self)
        self.heartbeat = Heartbeat(context, self)
        self._context, self._catalog, self._clock = context, context.catalog, context.clock
        self._roster = context.engine.roster
        self._roster.now = context.clock.now
        self._line = Line(context.catalog.packages)
        self.link_checks = LinkChecks(context, on_renamed=self._line.rearrange)
        self._held_hosts: dict[str, float] = {}
        self._small_files_in_a_row = 0
        self._timer: asyncio.Handle | None = None
        self._window_timer: asyncio.Handle | None = None
        self._poked = False
        self._closed = False

    @property
    def running(self) -> int:
        return self._catalog.running

    @property
    def open(self) -> bool:
        return self.in_window and self._catalog.state.mode is Mode.RUNNING

    def running_attempts(self) -> list[Attempt]:
        return [a for a in self.attempts.values() if a.item.status in RUNNING and not a.stopping]

    def backing_off(self) -> list[Item]:
        return [item for item in self._line.timed() if item.status is Status.WAITING_RETRY]

    def enqueue(self, item: Item) -> None:
        item.retry_at = None
        if item.resolution and item.history == History():
            self._forgive(item, item.resolution)
        self._catalog.set_status(item, Status.QUEUED)
        self.watch(item)

    def _forgive(self, item: Item, resolution: Resolution) -> None:
        """With its failures goes what the providers said of it. Retry also ends their cooldowns."""
        item.resolution = resolution.forgiven()
        if item.status in (Status.FAILED, Status.WAITING_RETRY):
            for account in self._roster.takers(item.link.url, resolution):
                self._roster.cooldowns.pardon(account, hoster_of(item.link.url))

    def accounts_changed(self) -> None:
        """Those that wait for an account may have one now."""
        self.outages.wake_provided()
        for item in self._line.timed():
            if (item.resolution or item.activity) and item.status in (Status.QUEUED, Status.WAITING_RETRY):
                self.enqueue(item)

    def watch(self, item: Item) -> None:
        """Take note of an item that is already queued or waiting."""
        self.outages.give_another_chance(item)
        self._line.enter(item)
        self.poke()

    def halt(self, item: Item) -> None:
        self._line.leave(item)
        self.let_through.discard(item)
        if item.activity and not item.path:
            item.activity = None
        if attempt := self.attempts.get(item.id):
            attempt.stop()
        self.poke()

    def restart(self, item: Item) -> None:
        """Back into the line, to go on from its checkpoint."""
        self.attempts[item.id].stop()
        self.enqueue(item)

    def start(self, item: Item, on_answer: OnAnswer | None = None, *, polls_only: bool = False) -> Attempt:
        async def answered(reply: Reply) -> None:
            self.outages.attempt_answered(item)
            if on_answer:
                await on_answer(reply)

        self._line.leave(item)
        attempt = self.attempts[item.id] = Attempt(item, self._context, self.poke, answered, polls_only=polls_only)
        attempt.task.add_done_callback(lambda _: self._ended(attempt))
        self.heartbeat.start()
        return attempt

    def rearrange(self) -> None:
        self._line.rearrange()
        self.follow_rules()

    def follow_rules(self) -> None:
        """Apply the mode, the time windows and which packages are enabled."""
        self._follow_windows()
        for attempt in self.running_attempts():
            if not self._may_run(attempt.item):
                self.restart(attempt.item)
        self._catalog.state_changed()
        self.poke()

    def _may_run(self, item: Item) -> bool:
        return self._catalog.packages[item.package_id].enabled and (self.open or item in self.let_through)

    def _follow_windows(self) -> None:
        engine, now = self._context.engine, self._clock.now()
        self.in_window = self._context.somebody_waiting or timetable.may_run(engine.options, now)
        engine.commons.speed_limit.rate = timetable.speed_limit(engine.options, now)
        if self._window_timer:
            self._window_timer.cancel()
        if engine.options.run_windows or engine.options.limit_windows:
            # On each minute, which also follows summer time and sleep.
            self._window_timer = self._clock.call_later(60.01 - now % 60, self.follow_rules)

    def poke(self) -> None:
        if not self._poked:
            self._poked = True
            asyncio.get_running_loop().call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._poked = False
        if self._closed:
            return
        now = self._clock.now()
        due = self._take_due(now)
        self._fill_slots(now)
        for item in due:  # A provider's job is followed even while every slot is taken.
            polls = item.resolution and item.resolution.pending_since is not None
            if polls and self._could_start(item):
                self._catalog.set_status(item, Status.RESOLVING)
                self.start(item, polls_only=True)
        self._set_timer(now)
        if not self.attempts:
            self.on_rest()

    def _take_due(self, now: float) -> list[Item]:
        """Put the items whose wait is over back in line."""
        due = []
        while (item := self._line.soonest()) and (item.retry_at or 0) <= now:
            item.retry_at = None
            if item.status is not Status.QUEUED:  # Spares the listeners thousands that only waited for a host.
                self._catalog.set_status(item, Status.QUEUED)
            self._line.enter(item)
            due.append(item)
        return due

    def _fill_slots(self, now: float) -> None:
        free, passed_over = self._share_slots(), 0
        while free > 0 and (item := self._next()):
            if passed_over == TURN:  # Let the transfers have the loop, and go on in its next round.
                self.poke()
                break
            held_until = max(
                self._held_hosts.get(item.origin, 0) if self._held_hosts else 0, now + self._provider_wait(item)
            )
            # One whose attempt is still stopping comes back when that has ended.
            if item.id in self.attempts or self.outages.holds_back(item):
                self._line.leave(item)
                passed_over += 1
            elif held_until > now:
                item.retry_at = held_until
                self._line.enter(item)
                passed_over += 1
            else:
                self._catalog.set_status(item, Status.RESOLVING)
                self.start(item)
                free -= 1

    def _provider_wait(self, item: Item) -> float:
        """Seconds until an account may be asked for it. The item then says what it waits for."""
        if not self._roster.accounts or not may_use_provider(item):
            return 0
        state = item.resolution or _UNRESOLVED
        turn = None if state.direct_url and not item.refresh_link else self._roster.turn(item.link.url, state)
        if turn and state.pending_since is None and item.activity != turn.activity:
            item.activity = turn.activity
            self._catalog.announce(item)
        return turn.wait if turn else 0

    def _next(self) -> Item | None:
        return self._line.first() if self.open else next(filter(self._could_start, self.let_through), None)

    def _could_start(self, item: Item) -> bool:
        ready = item.status is Status.QUEUED and item.retry_at is None and item.id not in self.attempts
        return ready and self._may_run(item)

    def _share_slots(self) -> int:
        """Give the oldest attempts the slots, and the rest one connection each. Return how many more may start."""
        parallel = self._context.engine.options.parallel_downloads
        running = [a for a in self.attempts.values() if a.item.status in RUNNING and not a.polls_only]
        large = [attempt for attempt in running if (attempt.transfer.size or 0) > SMALL_FILE]
        for place, attempt in enumerate(large):
            attempt.transfer.job.connections = attempt.connections if place < parallel else 1
        if large:
            self._small_files_in_a_row = 0
        wide = parallel > 1 and self._small_files_in_a_row >= _RUN_OF_SMALL_FILES
        # A long list that begins with small files is rarely one of large ones.
        widening = _WIDEST if self._catalog.counts[Status.QUEUED] >= _LONG_LIST else _WIDENING
        width = max(parallel, min(_WIDEST, widening * self._small_files_in_a_row)) if wide else parallel
        return width - len(running)

    def _set_timer(self, now: float) -> None:
        if self._timer:
            self._timer.cancel()
        if due := self._line.soonest():
            self._timer = self._clock.call_later(min(_LONGEST_TIMER, (due.retry_at or 0) - now), self.poke)

    def _ended(self, attempt: Attempt) -> None:
        item, decision = attempt.item, attempt.decision
        del self.attempts[item.id]
        if not attempt.task.cancelled() and (error := attempt.task.exception()):
            log.error("item %d: its result was not recorded", item.id, exc_info=error)
        if item.status is Status.COMPLETED and (item.bytes_total or 0) <= SMALL_FILE:
            quick = (item.finished_at or 0) - attempt.began < _QUICK_SECONDS
            self._small_files_in_a_row += quick
        if item.status is Status.COMPLETED and not attempt.transfer.speed:
            self.on_quick_file(item)
        if item.status in (Status.COMPLETED, Status.FAILED):
            self.let_through.discard(item)
        if decision:
            self.outages.attempt_failed(attempt)
        if decision and decision.action is Action.RETRY and Also.HOLD_HOST in decision.also and item.retry_at:
            now = self._clock.now()
            self._held_hosts = {origin: until for origin, until in self._held_hosts.items() if until > now}
            self._held_hosts[item.origin] = item.retry_at
            self._small_files_in_a_row = 0
        for member in attempt.members:
            self.watch(member)
        if attempt.members:
            self.link_checks.look_at(attempt.members)
        if item.status is Status.QUEUED or item.retry_at is not None:
            self._line.enter(item)
        self.poke()

    async def close(self) -> None:
        self._closed = True
        for timer in (self._timer, self._window_timer):
            if timer:
                timer.cancel()
        self.heartbeat.stop()
        for attempt in self.attempts.values():
            attempt.stop()
        if self.attempts:
            await asyncio.wait([attempt.task for attempt in self.attempts.values()])
        await self.outages.close()
        await self.link_checks.close()
