"""The items that wait for the network, and what sends them back to the line."""

import asyncio
import logging
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

from towline.errors import ErrorKind
from towline.links import MAGNET, origin_of
from towline.queue.attempts import Attempt, Context, last_host
from towline.queue.connectivity import PORTAL_SECONDS, is_local
from towline.queue.model import Item
from towline.queue.status import Status

if TYPE_CHECKING:
    from towline.queue.scheduler import Scheduler

PROBE_SECONDS = 180
_PROBES_AT_ONCE = 8
_REMEMBERED_REFUSALS = 10_000
# After a change of network, a connection that stays silent this long probably went with the old one.
_SILENCE_SECONDS = 1.0
_OFFLINE = "This machine is offline. Waiting for the network to come back."
_SWITCHED_OFF = "The network is away, and waiting for it is switched off."

log = logging.getLogger(__name__)


class Outages:
    def __init__(self, context: Context, scheduler: "Scheduler") -> None:
        self._context, self._catalog, self._scheduler = context, context.catalog, scheduler
        self._network = context.network
        self._network.on_change = self._network_changed
        self._waiting: dict[str, set[Item]] = {}
        """By origin. An item that has stopped waiting is passed over."""
        self._unreachable: dict[str, tuple[str | None, str | None]] = {}
        """By origin, the error and its kind. Items for it need not find out for themselves."""
        self._behind_portal: set[str] = set()
        self._refused: deque[tuple[float, Item]] = deque(maxlen=_REMEMBERED_REFUSALS)
        self._timer: asyncio.Handle | None = None
        self._silence_timer: asyncio.Handle | None = None
        self._probing: asyncio.Task[None] | None = None

    def holds_back(self, item: Item) -> bool:
        """Make a queued item wait, if its host is known to be out of reach."""
        if known := self._unreachable and self._unreachable.get(last_host(item)):
            item.error, item.error_kind = known
            self._catalog.set_status(item, Status.WAITING_NETWORK)
            self._enter(item)
        return bool(known)

    def give_another_chance(self, item: Item) -> None:
        if self._unreachable:
            self._unreachable.pop(last_host(item), None)

    def attempt_failed(self, attempt: Attempt) -> None:
        item = attempt.item
        if item.status is Status.FAILED and item.error_kind == ErrorKind.TLS_FAILURE:
            self._refused.append((self._context.clock.now(), item))
        if item.status is not Status.WAITING_NETWORK:
            return
        if item.error_kind == ErrorKind.TLS_FAILURE:
            self._behind_portal.add(last_host(item))
            self._reopen_refused()
        # Where some server answered, it may be only this link's redirect that leads nowhere.
        elif not attempt.transfer.source.reached:
            self._unreachable[last_host(item)] = item.error, item.error_kind
        self._enter(item)

    def _reopen_refused(self) -> None:
        """The first hosts failed before the portal could be told from a bad certificate."""
        for moment, item in self._refused:
            if item.status is Status.FAILED and self._context.clock.now() - moment < PORTAL_SECONDS:
                self._start_afresh(item)
        self._refused.clear()

    def attempt_answered(self, item: Item) -> None:
        host = last_host(item)
        if host in self._waiting:
            self._wake(host)
        if item.resolution:
            self.wake_provided(item.resolution.account)
        if host.startswith("https:"):
            self._network.rule_out_portal()
            for origin in list(self._behind_portal):
                self._wake(origin)

    def wake_provided(self, answered: str | None = None) -> None:
        """The items that wait for this account's API, or for any account's."""
        for account in self._context.engine.roster.accounts:
            if answered in (None, account.id):
                self._wake(account.origin)

    def _enter(self, item: Item) -> None:
        self._waiting.setdefault(last_host(item), set()).add(item)
        self._probe_later()

    def _take(self, origin: str) -> list[Item]:
        self._unreachable.pop(origin, None)
        self._behind_portal.discard(origin)
        return [item for item in self._waiting.pop(origin, ()) if item.status is Status.WAITING_NETWORK]

    def _wake(self, origin: str) -> None:
        for item in self._take(origin):
            self._start_afresh(item)

    def _start_afresh(self, item: Item) -> None:
        item.history = replace(item.history, offline_since=None, offline_tries=0)
        item.error = item.error_kind = None
        self._scheduler.enqueue(item)

    def give_up(self) -> None:
        """Waiting has been switched off."""
        for origin in list(self._waiting):
            for item in self._take(origin):
                item.error = _SWITCHED_OFF
                self._catalog.set_status(item, Status.FAILED)

    def _network_changed(self) -> None:
        log.info("the network has %s", "gone" if self._network.offline else "changed")
        exposed = [attempt for attempt in self._scheduler.running_attempts() if not is_local(last_host(attempt.item))]
        if not self._network.offline:
            self._context.engine.roster.lists.forget_failures()
            self._scheduler.link_checks.recheck_refused_accounts()
            for origin in list(self._waiting):
                self._wake(origin)
            for item in self._scheduler.backing_off():
                # A server that asked for a rest still wants it.
                if item.error_kind != ErrorKind.RATE_LIMITED:
                    self._start_afresh(item)
        if self._silence_timer:
            self._silence_timer.cancel()
        received = {attempt: attempt.transfer.bytes_received for attempt in exposed}
        self._silence_timer = asyncio.get_running_loop().call_later(_SILENCE_SECONDS, self._drop_silent, received)

    def _drop_silent(self, received: dict[Attempt, int]) -> None:
        offline = self._network.offline
        still_flowing = {}
        for attempt in self._scheduler.running_attempts():
            item, transfer = attempt.item, attempt.transfer
            # One that cannot resume is better off hoping that its connection survives.
            replaceable = attempt.resumable if transfer.answered else offline
            if attempt not in received or attempt.verifying or not replaceable:
                continue
            if transfer.bytes_received != received[attempt]:
                still_flowing[attempt] = transfer.bytes_received
            elif offline and self._context.engine.options.wait_for_network:
                item.error, item.error_kind = _OFFLINE, ErrorKind.NO_CONNECTION.value
                self._catalog.set_status(item, Status.WAITING_NETWORK)
                self._scheduler.halt(item)
                self._enter(item)
            else:
                self._scheduler.restart(item)
        if offline and still_flowing:  # They are reading what had already arrived.
            loop = asyncio.get_running_loop()
            self._silence_timer = loop.call_later(_SILENCE_SECONDS, self._drop_silent, still_flowing)

    def _probe_later(self) -> None:
        if not self._timer:
            self._timer = self._context.clock.call_later(PROBE_SECONDS, self._start_probing)

    def _start_probing(self) -> None:
        self._probing = asyncio.create_task(self._probe())

    async def _probe(self) -> None:
        """A router's outage changes no address here, so each host is tried now and then."""
        turn = asyncio.Semaphore(_PROBES_AT_ONCE)

        async def probe(origin: str) -> None:
            async with turn:
                wanted = (item for item in self._waiting.get(origin, ()) if item.status is Status.WAITING_NETWORK)
                item = next(wanted, None)
                if item is None:
                    self._take(origin)
                elif self._scheduler.open:
                    for host in {origin, *self._entrances(item)} - {MAGNET}:
                        if await self._context.engine.reaches(host):
                            self._wake(origin)

        try:
            await self._network.look()
            await asyncio.gather(*map(probe, list(self._waiting)))
        finally:
            self._timer = None
        if self._waiting:
            self._probe_later()

    def _entrances(self, item: Item) -> list[str]:
        """Where a new attempt could begin. The link may lead elsewhere by now than where it last did."""
        takers = self._context.engine.roster.takers(item.link.url, item.resolution) if item.resolution else []
        return [account.origin for account in takers if not account.refusal] or [origin_of(item.link.url)]

    async def close(self) -> None:
        await self._network.close()
        self._network.on_change = lambda: None
        if self._probing:
            self._probing.cancel()
            await asyncio.wait([self._probing])
        for timer in (self._timer, self._silence_timer):
            if timer:
                timer.cancel()
