"""What is known of the machine's network. Nothing is loaded or watched until a download needs it."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from urllib.parse import urlsplit

from towline.pipeline import Engine
from towline.queue.clock import Clock

# Notices come in bursts: link, address, routes.
_SETTLE_SECONDS = 0.1
PORTAL_SECONDS = 120
_PORTAL_HOSTS = 3

log = logging.getLogger(__name__)


def is_local(url: str) -> bool:
    from towline.system.network import is_loopback

    return is_loopback(urlsplit(url).hostname or "")


class Connectivity:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._engine, self._clock = engine, clock
        self._addresses: frozenset[str] | None = None
        self._changed_at: float | None = None
        self._refused_certificates: dict[str, float] = {}
        self._watcher: asyncio.Task[None] | None = None
        self._noticed = asyncio.Event()
        self._looking = asyncio.Lock()
        self._surely_changed = False

    @property
    def offline(self) -> bool:
        """Plainly so: the machine, or the interface that it must use, has no address."""
        return self._addresses is not None and not self._addresses

    def cuts_off(self, url: str) -> bool:
        return self.offline and not is_local(url)

    def start_watching(self) -> None:
        self._watcher = self._watcher or asyncio.create_task(self._watch())

    def notice(self, surely_changed: bool) -> None:
        """Look at the addresses soon. A new route or a wake from sleep is a change even where they stay the same."""
        self._surely_changed |= surely_changed
        self._noticed.set()

    async def _watch(self) -> None:
        from towline.system.network_watch import watching

        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(watching(self.notice))
            except OSError as error:
                log.warning("changes of the network are not being watched: %s", error)
            while True:
                self._noticed.clear()
                await self.look()
                await self._noticed.wait()
                await asyncio.sleep(_SETTLE_SECONDS)

    async def look(self) -> None:
        from towline.system import network

        self.start_watching()
        async with self._looking:
            surely, self._surely_changed = self._surely_changed, False
            try:
                found = await asyncio.to_thread(network.addresses, self._engine.options.interface)
            except OSError:  # Some sandboxes hide them.
                found = None
            before, self._addresses = self._addresses, found
            moved = before is not None and found != before
            if moved:
                self._changed_at = self._clock.now()
            if moved or surely or (before is None and self.offline):
                self.on_change()

    def suspects_portal(self, origin: str) -> bool:
        """Take note that this host's certificate was refused, and say if a captive portal is the likely cause."""
        now = self._clock.now()
        recent = {host: at for host, at in self._refused_certificates.items() if now - at < PORTAL_SECONDS}
        self._refused_certificates = recent | {origin: now}
        just_changed = self._changed_at is not None and now - self._changed_at < PORTAL_SECONDS
        return just_changed or len(self._refused_certificates) >= _PORTAL_HOSTS

    def rule_out_portal(self) -> None:
        self._changed_at, self._refused_certificates = None, {}

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])
