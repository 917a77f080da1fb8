"""Starts attempts as slots and deadlines allow. It wakes on events; nothing polls."""

import asyncio
import logging
from collections.abc import Callable

from towline.links import origin_of
from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.queue.attempts import Attempt, Context, OnAnswer
from towline.queue.line import Line
from towline.queue.model import Item
from towline.queue.status import RUNNING, Status
from towline.retry import Action, Also
from towline.units import MIB

SMALL_FILE = 1 * MIB
# Beyond a host's budget, so that its connections stay busy while finished files are flushed.
_WIDEST = MAX_CONNECTIONS_PER_HOST * 3 // 2
_RUN_OF_SMALL_FILES = 3
_WIDENING = 4
_QUICK_SECONDS = 2.0
# Timers stand still while the machine sleeps, and deadlines are wall time.
_LONGEST_TIMER = 60.0

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, context: Context) -> None:
        self.attempts: dict[int, Attempt] = {}
        """By item. One stays here until it has let go of its files."""
        self.on_rest: Callable[[], None] = lambda: None
        self._context, self._catalog, self._clock = context, context.catalog, context.clock
        self._line = Line()
        self._held_hosts: dict[str, float] = {}
        self._small_files_in_a_row = 0
        self._timer: asyncio.Handle | None = None
        self._poked = False
        self._closed = False

    @property
    def running(self) -> int:
        return sum(self._catalog.counts[status] for status in RUNNING)

    def enqueue(self, item: Item) -> None:
        item.retry_at = None
        self._catalog.set_status(item, Status.QUEUED)
        self.watch(item)

    def watch(self, item: Item) -> None:
        """Take note of an item that is already queued or waiting."""
        self._line.enter(item)
        self.poke()

    def halt(self, item: Item) -> None:
        self._line.leave(item)
        if attempt := self.attempts.get(item.id):
            attempt.stop()
        self.poke()

    def start(self, item: Item, on_answer: OnAnswer | None = None) -> Attempt:
        self._line.leave(item)
        attempt = self.attempts[item.id] = Attempt(item, self._context, self.poke, on_answer)
        attempt.task.add_done_callback(lambda _: self._ended(attempt))
        return attempt

    def poke(self) -> None:
        if not self._poked:
            self._poked = True
            asyncio.get_running_loop().call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._poked = False
        if self._closed:
            return
        now = self._clock.now()
        while (due := self._line.soonest()) and (due.retry_at or 0) <= now:
            self.enqueue(due)
        free = self._share_slots()
        while free > 0 and (item := self._line.first()):
            held_until = self._held_hosts.get(origin_of(item.link.final_url or item.link.url), 0)
            if item.id in self.attempts:
                self._line.leave(item)  # It comes back when the attempt that is stopping has ended.
            elif held_until > now:
                item.retry_at = held_until
                self._line.enter(item)
            else:
                self._catalog.set_status(item, Status.RESOLVING)
                self.start(item)
                free -= 1
        self._set_timer(now)
        if not self.attempts:
            self.on_rest()

    def _share_slots(self) -> int:
        """Give the oldest attempts the slots, and the rest one connection each. Return how many more may start."""
        parallel = self._context.engine.options.parallel_downloads
        running = [attempt for attempt in self.attempts.values() if attempt.item.status in RUNNING]
        large = [attempt for attempt in running if (attempt.transfer.size or 0) > SMALL_FILE]
        for place, attempt in enumerate(large):
            attempt.transfer.job.connections = attempt.item.connections if place < parallel else 1
        if large:
            self._small_files_in_a_row = 0
        wide = parallel > 1 and self._small_files_in_a_row >= _RUN_OF_SMALL_FILES
        width = max(parallel, min(_WIDEST, _WIDENING * self._small_files_in_a_row)) if wide else parallel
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
        if decision and decision.action is Action.RETRY and Also.HOLD_HOST in decision.also and item.retry_at:
            now = self._clock.now()
            self._held_hosts = {origin: until for origin, until in self._held_hosts.items() if until > now}
            self._held_hosts[origin_of(item.link.final_url or item.link.url)] = item.retry_at
            self._small_files_in_a_row = 0
        if item.status is Status.QUEUED or item.retry_at is not None:
            self._line.enter(item)
        self.poke()

    async def close(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()
        for attempt in self.attempts.values():
            attempt.stop()
        if self.attempts:
            await asyncio.wait([attempt.task for attempt in self.attempts.values()])
