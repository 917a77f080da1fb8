"""The items and packages in memory. Every change goes through here, to the store and to the listeners."""

import asyncio
import contextlib
import itertools
import logging
from collections import Counter
from collections.abc import Callable

from towline.queue.model import Item, Package
from towline.queue.status import UNDER_WAY, Status, check_transition
from towline.queue.store import Batch, Contents, Store, StoreError, encode

log = logging.getLogger(__name__)


class Catalog:
    def __init__(self, store: Store | None) -> None:
        self.items: dict[int, Item] = {}
        self.packages: dict[int, Package] = {}
        self.members: dict[int, set[Item]] = {}
        """The items of each package."""
        self.counts: Counter[Status] = Counter()
        self.listeners: set[Callable[[Item], None]] = set()
        self._store = store
        self._completed: Counter[int] = Counter()
        self._unsaved_items: set[int] = set()
        self._unsaved_packages: set[int] = set()
        self._erases_secrets = False
        self._saver: asyncio.Task[None] | None = None
        self._next_save: asyncio.Future[StoreError | None] | None = None

    async def load(self) -> None:
        contents = await asyncio.to_thread(self._store.open) if self._store else Contents()
        self.package_ids = itertools.count(contents.last_package_id + 1)
        self.item_ids = itertools.count(contents.last_item_id + 1)
        for package in contents.packages:
            self.packages[package.id] = package
        for item in contents.items:
            self._index(item)

    @property
    def busy(self) -> bool:
        return any(self.counts[status] for status in UNDER_WAY)

    def add(self, package: Package, items: list[Item]) -> None:
        self.packages[package.id] = package
        self.package_changed(package)
        for item in items:
            self._index(item)
            self.changed(item)

    def _index(self, item: Item) -> None:
        self.items[item.id] = item
        self.members.setdefault(item.package_id, set()).add(item)
        self._count(item, 1)

    def _count(self, item: Item, step: int) -> None:
        self.counts[item.status] += step
        if item.status is Status.COMPLETED:
            self._completed[item.package_id] += step

    def set_status(self, item: Item, status: Status) -> None:
        check_transition(item.status, status)
        self._count(item, -1)
        item.status = status
        if status is Status.REMOVED:
            del self.items[item.id]
            self.members[item.package_id].remove(item)
            self._erases_secrets = True
        else:
            self._count(item, 1)
        self.changed(item)
        if status in (Status.REMOVED, Status.COMPLETED):
            self._wind_up(self.packages[item.package_id])

    def _wind_up(self, package: Package) -> None:
        members = self.members[package.id]
        if not members:
            del self.packages[package.id], self.members[package.id], self._completed[package.id]
            self.package_changed(package)
        elif self._completed[package.id] == len(members):
            for item in members:
                if item.link != (bare := item.link.without_secrets()):
                    item.link, self._erases_secrets = bare, True
                    self.changed(item)

    def changed(self, item: Item) -> None:
        if self._store:
            self._unsaved_items.add(item.id)
            self._save_soon()
        for listener in self.listeners:
            listener(item)

    def package_changed(self, package: Package) -> None:
        if self._store:
            self._unsaved_packages.add(package.id)
            self._save_soon()

    async def saved(self) -> None:
        """Return once every change so far is on disk, or raise StoreError."""
        if self._store and (error := await asyncio.shield(self._save_soon())):
            raise error

    def _save_soon(self) -> asyncio.Future[StoreError | None]:
        if self._next_save is None:
            self._next_save = asyncio.get_running_loop().create_future()
            self._saver = self._saver or asyncio.create_task(self._save())
        return self._next_save

    async def _save(self) -> None:
        assert self._store
        while outcome := self._next_save:
            self._next_save = None
            batch = Batch(
                {id: encode(self.packages[id]) if id in self.packages else None for id in self._unsaved_packages},
                {id: encode(self.items[id]) if id in self.items else None for id in self._unsaved_items},
                self._erases_secrets,
            )
            self._unsaved_packages, self._unsaved_items, self._erases_secrets = set(), set(), False
            try:
                await asyncio.to_thread(self._store.write, batch)
                outcome.set_result(None)
            except StoreError as error:
                # They go along with the next change.
                log.error("%s", error)
                self._unsaved_packages.update(batch.packages)
                self._unsaved_items.update(batch.items)
                self._erases_secrets |= batch.erases_secrets
                outcome.set_result(error)
        self._saver = None

    async def close(self) -> None:
        if self._store:
            with contextlib.suppress(StoreError):
                await self.saved()
            await asyncio.to_thread(self._store.close)
