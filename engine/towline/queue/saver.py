"""Carries changes to the store in batches, one transaction at a time, off the loop."""

import asyncio
import logging
from collections.abc import Mapping

from towline.queue.model import Finished, Item, Package, QueueState
from towline.queue.pacing import in_turns
from towline.queue.records import encode
from towline.queue.store import Batch, Store, StoreError

log = logging.getLogger(__name__)


class Saver:
    def __init__(
        self, store: Store, packages: Mapping[int, Package], items: Mapping[int, Item], state: QueueState
    ) -> None:
        self.package_ids: set[int] = set()
        self.item_ids: set[int] = set()
        self.finished: list[Finished] = []
        self.erases_secrets = False
        self._store, self._packages, self._items, self._state = store, packages, items, state
        self._task: asyncio.Task[None] | None = None
        self._next: asyncio.Future[StoreError | None] | None = None

    def soon(self) -> asyncio.Future[StoreError | None]:
        if self._next is None:
            self._next = asyncio.get_running_loop().create_future()
            self._task = self._task or asyncio.create_task(self._save())
        return self._next

    async def _save(self) -> None:
        while outcome := self._next:
            batch = await self._take_batch()
            try:
                await asyncio.to_thread(self._store.write, batch)
                outcome.set_result(None)
            except StoreError as error:
                # They go along with the next change.
                log.error("%s", error)
                self.package_ids.update(batch.packages)
                self.item_ids.update(batch.items)
                self.finished[:0] = batch.finished
                self.erases_secrets |= batch.erases_secrets
                outcome.set_result(error)
        self._task = None

    async def _take_batch(self) -> Batch:
        many, self.item_ids = self.item_ids, set()
        items = {id: self._item_row(id) async for id in in_turns(many)}
        # What changed meanwhile goes in too, so that the batch shows one moment.
        items |= {id: self._item_row(id) for id in self.item_ids}
        packages = {id: encode(self._packages[id]) if id in self._packages else None for id in self.package_ids}
        batch = Batch(packages, items, encode(self._state), self.finished, self.erases_secrets)
        self.package_ids, self.item_ids, self.finished, self.erases_secrets = set(), set(), [], False
        self._next = None
        return batch

    def _item_row(self, id: int) -> str | None:
        return encode(self._items[id]) if id in self._items else None
