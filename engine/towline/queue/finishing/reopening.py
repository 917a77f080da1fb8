"""Takes back a finished file that has turned out bad, so that it is downloaded again."""

import asyncio
from dataclasses import replace
from pathlib import Path

from towline.queue.attempts import Context
from towline.queue.copies import set_aside
from towline.queue.model import Item
from towline.queue.scheduler import Scheduler
from towline.queue.status import Status
from towline.queue.tally import Tally
from towline.retry import Action, Decision

LINK_IS_GONE = "Its link was erased when it finished, so add it again."


class Reopener:
    def __init__(self, context: Context, scheduler: Scheduler, tally: Tally, occupied: set[Item]) -> None:
        self._context, self._scheduler, self._tally, self._occupied = context, scheduler, tally, occupied

    async def reopen(self, items: list[Item], decision: Decision) -> None:
        """It must not be cancelled. The bad copies stay under a marked name until their replacements are whole."""
        paths = [Path(item.path or "") for item in items]
        self._occupied.update(items)
        try:
            copies = await asyncio.to_thread(list, map(set_aside, paths))
        finally:
            self._occupied.difference_update(items)
        for item, path, copy in zip(items, paths, copies, strict=True):
            if item.path == str(path) and item.status is not Status.REMOVED:
                self._record(item, copy, decision)

    def _record(self, item: Item, copy: Path | None, decision: Decision) -> None:
        catalog = self._context.catalog
        self._tally.take_back(item)
        catalog.rename(item, item.listed_name)
        item.corrupt_copy = str(copy) if copy else None
        item.path = item.verified = item.finished_at = item.served_name = item.activity = None
        item.held, item.unchecked, item.refresh_link = [], False, True
        item.error = decision.sentence + (f" This copy is kept as {copy.name}." if copy else "")
        if item.unpacking:
            item.unpacking = replace(item.unpacking, state="pending", staging=None, folder=None)
        if item.status in (Status.PAUSED, Status.SKIPPED):
            catalog.changed(item)
        elif decision.action is Action.RETRY:
            item.retry_at = self._context.clock.now() + decision.delay
            catalog.settle(item, Status.WAITING_RETRY)
            self._scheduler.watch(item)
        else:
            catalog.settle(item, Status.FAILED)
