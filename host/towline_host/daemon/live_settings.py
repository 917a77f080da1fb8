"""The daemon's settings, which follow the file. A bad edit keeps the last good ones."""

import asyncio
import contextlib
import importlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from towline.errors import InvalidInput
from towline_host import settings
from towline_host.daemon.waiting import wait_at_most

# Importing the watcher can wait until the click that started the daemon is served.
_WATCH_DELAY = 1.0
_WATCH_STEP_MS = 250

log = logging.getLogger(__name__)


class LiveSettings:
    def __init__(self, path: Path) -> None:
        self.current = settings.Settings.model_construct()
        self.problem: str | None = None
        self._path = path
        self._on_change: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)
        self._editing = asyncio.Lock()
        self._read()

    def _read(self) -> None:
        try:
            self.current, self.problem = settings.load(self._path), None
        except InvalidInput as error:
            self.problem = str(error)
            log.warning("%s", error)

    async def reload(self) -> None:
        async with self._editing:
            await asyncio.to_thread(self._read)
            await self._on_change()

    async def change(self, values: Mapping[str, Any]) -> None:
        async with self._editing:
            self.current, self.problem = await asyncio.to_thread(settings.change, self._path, values), None
            await self._on_change()

    @contextlib.asynccontextmanager
    async def watched(self, on_change: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        self._on_change, stop = on_change, asyncio.Event()
        task = asyncio.create_task(self._watch(stop))
        try:
            yield
        finally:
            stop.set()
            await task

    async def _watch(self, stop: asyncio.Event) -> None:
        if await wait_at_most(stop, _WATCH_DELAY):
            return
        watchfiles = await asyncio.to_thread(importlib.import_module, "watchfiles")
        try:
            await asyncio.to_thread(self._path.parent.mkdir, 0o700, parents=True, exist_ok=True)
            paths = {self._path, await asyncio.to_thread(self._path.resolve)}  # It may be a link to the real file.
            # This runs once the watch stands, so no edit slips in between.
            catching_up = asyncio.create_task(self.reload())
            async for _ in watchfiles.awatch(
                *{path.parent for path in paths},
                watch_filter=lambda _, changed: any(Path(changed).name == path.name for path in paths),
                recursive=False,
                step=_WATCH_STEP_MS,
                debounce=_WATCH_STEP_MS,
                stop_event=stop,
            ):
                await self.reload()
            await catching_up
        except (OSError, RuntimeError) as error:
            log.warning("the settings file is not being watched: %s", error)
