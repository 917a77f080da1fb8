"""The daemon's life: open the queue, serve clients, and exit when there is nothing left to do."""

import asyncio
import contextlib
import logging
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import towline
from towline.pipeline import Engine
from towline.queue.clock import Clock
from towline.queue.queue import Queue
from towline.queue.status import Status
from towline.queue.store import Store, StoreError
from towline_host import edition
from towline_host.daemon.listener import Listener
from towline_host.daemon.live_settings import LiveSettings
from towline_host.daemon.operations import Operations
from towline_host.daemon.refusal import Refusal
from towline_host.daemon.session import Session

if TYPE_CHECKING:
    from towline_host.daemon.watch_folder import WatchFolder

IDLE_SECONDS = 60
_GOODBYE_SECONDS = 1

log = logging.getLogger(__name__)


class Daemon:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._sessions: dict[Session, asyncio.Task[object] | None] = {}
        self._stop = asyncio.Event()
        self._stopped_by_user = False
        self._idle_timer: asyncio.Handle | None = None
        self._operations: Operations | None = None
        self._watch_folder: WatchFolder | None = None
        self._problem = ""

    async def run(self, state: Path, settings_file: Path, door: Listener) -> None:
        self._state = state
        settings, store = LiveSettings(settings_file), Store(state / "queue.db")
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._see_clients_off)
            engine = await stack.enter_async_context(contextlib.aclosing(Engine(settings.current.options, state)))
            try:
                # With defaults in place of unreadable settings, downloads could go round the user's proxy.
                self._problem = settings.problem or ""
                if not self._problem:
                    queue = await stack.enter_async_context(Queue(engine, store, clock=self._clock))
                    self._operations = Operations(queue, settings, store, self._stop_for_user)
                    queue.catalog.listeners.add(lambda _: self._check_idle())
                    queue.catalog.state_listeners.add(self._check_idle)
                    stack.push_async_callback(self._watch, None)
                    await self._watch(settings.current.watched)
                    await stack.enter_async_context(settings.watched(self._apply_settings))
            except StoreError as error:
                self._problem = str(error)
            if self._problem:
                log.error("%s", self._problem)
            await door.open(self._serve_client)
            stack.callback(door.close)
            self._check_idle()
            await self._stop.wait()

    async def _apply_settings(self) -> None:
        assert self._operations
        settings = self._operations.scope.settings.current
        self._operations.queue.apply(settings.options)
        await self._watch(settings.watched)
        self._check_idle()

    async def _watch(self, folder: Path | None) -> None:
        if self._watch_folder and self._watch_folder.folder != folder:
            await self._watch_folder.close()
            self._watch_folder = None
        if folder and self._operations and not self._watch_folder:
            from towline_host.daemon.watch_folder import WatchFolder

            self._watch_folder = WatchFolder(self._operations.scope, folder)

    def stop(self) -> None:
        self._stop.set()

    def _stop_for_user(self) -> None:
        self._stopped_by_user = True
        self.stop()

    def _give_way(self) -> None:
        """Exit for a newer Towline. No goodbye is sent, so the other clients reconnect, to the new daemon."""
        if reason := self._reason_to_stay():
            raise Refusal("declined", reason)
        log.info("giving way to a newer Towline")
        edition.record(str(self._state), "")
        self.stop()

    def _reason_to_stay(self) -> str | None:
        if any(session.performing for session in self._sessions):
            return "Another request is under way."
        for attempt in self._operations.queue.scheduler.attempts.values() if self._operations else ():
            if attempt.item.handoff:
                return "A click is being taken over."
            if attempt.item.status is Status.DOWNLOADING and attempt.transfer.answered and not attempt.resumable:
                return "A download that cannot resume is running."
        return None

    async def _serve_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        session = Session(reader, writer, self._operations, self._problem, self._give_way)
        self._sessions[session] = asyncio.current_task()
        self._check_idle()
        try:
            await session.run()
        finally:
            del self._sessions[session]
            self._check_idle()
            if self._problem and not self._sessions:
                self.stop()

    def _check_idle(self) -> None:
        idle = not (self._sessions or self._watch_folder or (self._operations and self._operations.queue.catalog.busy))
        if idle and not self._idle_timer:
            self._idle_timer = self._clock.call_later(IDLE_SECONDS, self.stop)
        elif self._idle_timer and not idle:
            self._idle_timer.cancel()
            self._idle_timer = None

    async def _see_clients_off(self) -> None:
        """Last of all, so that `towline stop` returns only when everything is saved."""
        tasks = [task for task in self._sessions.values() if task]
        for session in self._sessions:
            session.close(goodbye=self._stopped_by_user)
        if tasks:
            await asyncio.wait(tasks, timeout=_GOODBYE_SECONDS)
            for session in self._sessions:
                session.cut_off()
            await asyncio.wait(tasks, timeout=_GOODBYE_SECONDS)


async def serve(state: Path, settings_file: Path, door: Listener) -> None:
    daemon = Daemon(Clock())
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, daemon.stop)
    log.info("Towline %s started", towline.__version__)
    await daemon.run(state, settings_file, door)
    log.info("stopped")
