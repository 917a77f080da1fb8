"""Verifies finished files against a checksum that came too late for the transfer."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from towline.checksums import Checksum
from towline.errors import DownloadError, ErrorKind, unexpected
from towline.queue.attempts import Context
from towline.queue.copies import read_checksum
from towline.queue.finishing.reopening import LINK_IS_GONE, Reopener
from towline.queue.model import Item
from towline.retry import Action, Decision, decide

_AT_ONCE = 2

log = logging.getLogger(__name__)


def verdict(item: Item) -> str:
    assert item.checksum
    return f"{item.checksum.algorithm}, {f'against {item.checksum_source}' if item.checksum_source else 'as given'}"


class LateChecks:
    def __init__(self, context: Context, reopener: Reopener, on_end: Callable[[Item], None]) -> None:
        self.tasks: dict[Item, asyncio.Task[None]] = {}
        self._context, self._reopener, self._on_end = context, reopener, on_end
        self._hashing: set[Item] = set()
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def start(self, item: Item) -> None:
        if item not in self.tasks:
            self._hashing.add(item)
            task = self.tasks[item] = asyncio.create_task(self._check(item))
            task.add_done_callback(lambda task: self._ended(item, task))

    def stop(self, item: Item) -> None:
        if item in self._hashing:
            self._hashing.remove(item)
            self.tasks[item].cancel()

    def _ended(self, item: Item, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            log.error("item %d: its check broke off", item.id, exc_info=error)
            # Or else the next review would start the same check again, without end.
            item.unchecked, item.error = False, f"The file was not checked: {unexpected(error)}"
            self._context.catalog.changed(item)
        del self.tasks[item]
        self._hashing.discard(item)
        self._on_end(item)

    async def _check(self, item: Item) -> None:
        assert item.checksum and item.path
        try:
            async with self._turns:
                found = await read_checksum(Path(item.path), item.checksum.algorithm)
        except OSError as error:
            item.error = f"The file cannot be read to check it: {error.strerror}."
        else:
            if found != item.checksum:
                self._hashing.remove(item)
                await self._reject(item, found)
                return
            item.verified = verdict(item)
        item.unchecked = False
        self._context.catalog.changed(item)

    async def _reject(self, item: Item, found: Checksum) -> None:
        whose = f"in {item.checksum_source}" if item.checksum_source else "given"
        problem = f"The file's {found.algorithm} checksum is {found.value}, not the one {whose}."
        decision = decide(DownloadError(ErrorKind.FILE_CORRUPT, problem), item.history, self._context.situation())
        if not item.allows("reset"):
            decision = Decision(Action.FAIL, f"{problem} {LINK_IS_GONE}", decision.history)
        item.history, item.error_kind = decision.history, ErrorKind.FILE_CORRUPT.value
        await self._reopener.reopen([item], decision)
