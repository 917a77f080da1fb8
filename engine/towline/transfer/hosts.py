"""Each host's budget of connections, shared by all downloads."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.transfer.allowance import Allowance
from towline.transfer.governor import Governor, Reading

# A server goes on counting a connection that we cut until it next tries to write.
_CUT_OFF_GRACE = 0.06
_GOVERNOR_MEMORY = 5.0
_THROTTLE_LINGERS = 0.03
_MAX_IDLE_HOSTS = 1024
# Each costs a handshake, and two processes on the server.
_SSH_CONNECTIONS = 16


@dataclass(eq=False, slots=True)
class Demand:
    """What one download wants of its host."""

    connections: int = 1
    seconds_left: float = 0
    wake: Callable[[], None] = lambda: None


def _fair_share(total: int, wants: list[int], mine: int) -> int:
    """An equal part, plus what those who want less leave over."""
    for index, want in enumerate(sorted(wants)):
        fair = total // (len(wants) - index)
        if want > fair:
            return max(1, min(mine, fair))
        total -= want
    return mine


class Host:
    def __init__(self, hosts: "Hosts", origin: str) -> None:
        self.origin = origin
        self.allowance = Allowance()
        self.stated_limit = _SSH_CONNECTIONS if origin.startswith("sftp:") else MAX_CONNECTIONS_PER_HOST
        """A provider may say that it allows fewer."""
        self.in_use = 0
        self.total_bytes = 0
        self.throttled_at = 0.0
        self.refuses_good_links = False
        """It has turned away a request for a file that it does serve."""
        self._hosts = hosts
        self._cooling = 0
        self._waiters: deque[asyncio.Future[None]] = deque()
        self._demands: set[Demand] = set()
        self._doubted: dict[Demand, asyncio.Event] = {}
        self._departures = 0
        self._governor: Governor | None = None
        self._observed_at = self._throttled_seconds = 0.0

    @property
    def limit(self) -> int:
        return min(self.stated_limit, self.allowance.limit(self._hosts.per_host))

    @property
    def room(self) -> int:
        return min(self.limit - self.in_use - self._cooling, self._hosts.room)

    @property
    def idle(self) -> bool:
        return not (self.in_use or self._cooling or self._waiters or self._demands)

    def join(self, demand: Demand) -> None:
        self._demands.add(demand)
        self._hosts.active.add(self)

    def leave(self, demand: Demand) -> None:
        self._demands.discard(demand)
        self._departures += 1
        self._wake_doubted()
        self.allowance.remember(demand)
        if not self._demands:
            self._hosts.active.discard(self)

    def governor(self, latency: float, speed_limit: int) -> Governor:
        now, ceiling = time.monotonic(), self._hosts.per_host
        if not self._governor or now - self._observed_at > _GOVERNOR_MEMORY or self._governor.ceiling != ceiling:
            logins = self.origin.startswith(("ftp", "sftp"))
            self._governor = Governor(ceiling, now, latency=latency, speed_limit=speed_limit, logins=logins)
            self._observed_at = now
            self._governor.observe(Reading(self.total_bytes, self.in_use, 0, 0, self._throttled_seconds), now)
        self._governor.speed_limit = speed_limit
        return self._governor

    def observe(self, rhythm: float, now: float) -> None:
        assert self._governor
        if self.throttled_at > self._observed_at - _THROTTLE_LINGERS:
            self._throttled_seconds += now - self._observed_at
        self._observed_at = now
        seconds_left = max(demand.seconds_left for demand in self._demands)
        self._governor.observe(
            Reading(self.total_bytes, self.in_use, seconds_left, rhythm, self._throttled_seconds), now
        )

    def share(self, demand: Demand) -> int:
        """The download's part of what is useful and allowed."""
        assert self._governor
        if self.room <= 0 and (self._waiters or min(self._governor.level, demand.connections) > self.limit):
            self.allowance.relax(self._hosts.per_host, time.monotonic())
            if self.room > 0:
                self.hand_out()
        total = self._hosts.share(self)
        return _fair_share(total, [other.connections for other in self._demands], demand.connections)

    @property
    def wanted(self) -> int:
        demanded = sum(demand.connections for demand in self._demands)
        useful = max(self._governor.level, len(self._demands)) if self._governor else demanded
        return min(demanded, useful, self.limit)

    async def acquire(self) -> None:
        """Wait for a download's first connection, ahead of anybody's extra ones."""
        if self.room <= 0:
            self.allowance.relax(self._hosts.per_host, time.monotonic())
        if self.room > 0 and not self._waiters:
            self.take()
            return
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self._hosts.waited_for.add(self)
        self._hosts.hand_out(self)
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self.release(cut_off=False)
            raise

    def take(self) -> None:
        self.in_use += 1
        self._hosts.in_use += 1
        self._wake_doubted()

    def release(self, *, cut_off: bool) -> None:
        self.in_use -= 1
        self._hosts.in_use -= 1
        self._wake_doubted()
        if cut_off:
            self._cooling += 1
            asyncio.get_running_loop().call_later(_CUT_OFF_GRACE, self._cooled)
        else:
            # Not at once: if this was a refusal, the limit is about to drop.
            asyncio.get_running_loop().call_soon(self._hosts.hand_out, self)

    def _cooled(self) -> None:
        self._cooling -= 1
        self._hosts.hand_out(self)

    def hand_out(self) -> None:
        while self._waiters and (self.room > 0 or self._waiters[0].done()):
            waiter = self._waiters.popleft()
            if not waiter.done():
                self.take()
                waiter.set_result(None)
        if not self._waiters:
            self._hosts.waited_for.discard(self)
        for demand in self._demands:
            if demand.connections > 1:
                demand.wake()

    def refused(self, demand: Demand) -> None:
        self.allowance.refused(demand, self.in_use, time.monotonic())

    async def sit_out(self, demand: Demand, seconds: float) -> bool:
        """After a first request was refused, wait until asking again could tell more. False if it can now.

        Its link is more often dead than one too many. Where no neighbour has a second connection to give up,
        taking the refusal for a limit would only keep them all at one.
        """

        def deadlocked() -> bool:
            limited = self.refuses_good_links and self.allowance.limit(self._hosts.per_host) < self._hosts.per_host
            return not limited and 0 < self.in_use <= len(self._demands) - len(self._doubted)

        changed = self._doubted[demand] = asyncio.Event()
        try:
            if not deadlocked():
                return False
            self.allowance.pardon(demand)
            self.hand_out()
            departures = self._departures
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while deadlocked() and departures == self._departures:
                        changed.clear()
                        await changed.wait()
            return True
        finally:
            del self._doubted[demand]

    def _wake_doubted(self) -> None:
        """At once, or the next download in line would always take the freed connection first."""
        for changed in self._doubted.values():
            changed.set()


class Hosts:
    def __init__(self, overall: int, per_host: int) -> None:
        self.overall, self.per_host = overall, per_host
        self.in_use = 0
        self.active: set[Host] = set()
        self.waited_for: set[Host] = set()
        self._hosts: dict[str, Host] = {}

    @property
    def room(self) -> int:
        return self.overall - self.in_use

    def share(self, host: Host) -> int:
        return _fair_share(self.overall, [other.wanted for other in self.active], host.wanted)

    def hand_out(self, host: Host) -> None:
        """A connection to one host that ends may make room for another's."""
        for other in self.waited_for | {host}:
            other.hand_out()

    def __getitem__(self, origin: str) -> Host:
        if origin not in self._hosts:
            if len(self._hosts) > _MAX_IDLE_HOSTS:
                self._hosts = {name: host for name, host in self._hosts.items() if not host.idle}
            self._hosts[origin] = Host(self, origin)
        return self._hosts[origin]


class Seat:
    """One download's place at the host that it is talking to, which a redirect can change."""

    def __init__(self, hosts: Hosts, origin: str) -> None:
        self.demand = Demand()
        self.hosts = hosts
        self.host = hosts[origin]
        self.host.join(self.demand)

    def move_to(self, origin: str) -> None:
        if origin != self.host.origin:
            self.leave()
            self.host = self.hosts[origin]
            self.host.join(self.demand)

    def leave(self) -> None:
        self.host.leave(self.demand)


class HostSlot:
    """The right to one connection. Made empty, it waits for that right on its first `move_to`."""

    def __init__(self, hosts: Hosts, taken_from: Host | None = None) -> None:
        self._hosts, self._held = hosts, taken_from
        self.waiting = False
        self.on_move: Callable[[str], None] = lambda origin: None
        if taken_from:
            taken_from.take()

    async def move_to(self, origin: str) -> None:
        if self._held and self._held.origin == origin:
            return
        self.release()
        self.waiting = True
        self.on_move(origin)
        host = self._hosts[origin]
        await host.acquire()
        self._held, self.waiting = host, False
        self.on_move(origin)

    def release(self, *, cut_off: bool = False) -> None:
        if self._held:
            self._held.release(cut_off=cut_off)
            self._held = None
