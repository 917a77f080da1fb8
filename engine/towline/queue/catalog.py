"""The items and packages in memory. Every change goes through here, to the sums, the store and the listeners."""

import asyncio
import contextlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from towline.links import redact
from towline.queue.model import Finished, Item, Mode, Package, QueueState
from towline.queue.saver import Saver
from towline.queue.status import RUNNING, TRANSITIONS, Status, check_transition
from towline.queue.store import Contents, Store, StoreError
from towline.queue.sums import Share, Sums


class Catalog:
    def __init__(self, store: Store | None) -> None:
        self.store = store
        self.state = QueueState()
        self.items: dict[int, Item] = {}
        self.packages: dict[int, Package] = {}
        self.members: defaultdict[int, set[Item]] = defaultdict(set)
        """The items of each package."""
        self.by_link: dict[str, list[Item]] = {}
        self.sums, self.enabled_sums = Sums(), Sums()
        self.package_sums: defaultdict[int, Sums] = defaultdict(Sums)
        self.listeners: set[Callable[[Item], None]] = set()
        self.package_listeners: set[Callable[[Package], None]] = set()
        self.state_listeners: set[Callable[[], None]] = set()
        self.on_new_status: Callable[[Item], None] = lambda item: None
        self.on_downloaded: Callable[[Item], Status] = lambda item: Status.COMPLETED
        """Says whether it is complete, or has more to go through."""
        self.on_arrival: Callable[[list[Item]], None] = lambda items: None
        """Shown new items, also those that take a folder's place, before any of them starts."""
        self.last_package_id = self.last_item_id = 0
        self._shares: dict[int, Share] = {}
        self._succeeded: set[Package] = set()
        """Packages whose secrets are erased already, so that removing one of their items need not visit the rest."""
        self._saver: Saver | None = None

    async def load(self) -> None:
        contents = await asyncio.to_thread(self.store.open) if self.store else Contents()
        self.state = contents.state
        self.last_package_id, self.last_item_id = contents.last_package_id, contents.last_item_id
        self.packages.update((package.id, package) for package in contents.packages)
        for item in contents.items:
            self._index(item)
            self._count(item)
        self._saver = Saver(self.store, self.packages, self.items, self.state) if self.store else None

    @property
    def counts(self) -> Counter[Status]:
        return self.sums.counts

    @property
    def running(self) -> int:
        """How many downloads. Extraction has slots of its own."""
        return sum(self.counts[status] for status in RUNNING) - self.counts[Status.EXTRACTING]

    @property
    def busy(self) -> bool:
        """Something will happen without anybody asking."""
        if self.state.mode is not Mode.RUNNING:
            return bool(self.running)
        return bool(self.enabled_sums.under_way or self.counts[Status.VERIFYING])

    def package_order(self) -> list[Package]:
        return sorted(self.packages.values(), key=lambda package: package.rank)

    def items_of(self, packages: Iterable[Package]) -> list[Item]:
        return [
            item
            for package in packages
            for item in sorted(self.members.get(package.id, ()), key=lambda item: item.position)
        ]

    def add(self, package: Package, item: Item) -> None:
        if package.id not in self.packages:
            self.packages[package.id] = package
            self.package_changed(package)
        self._succeeded.discard(package)
        self._index(item)
        self.changed(item)

    def _index(self, item: Item) -> None:
        self.items[item.id] = item
        self.members[item.package_id].add(item)
        self.by_link.setdefault(item.link_hash, []).append(item)

    def _count(self, item: Item) -> None:
        old, new = self._shares.pop(item.id, None), None
        if item.status is not Status.REMOVED:
            new = self._shares[item.id] = Share(item.package_id, item.status, item.bytes_held, item.bytes_total)
        if old and old != new:
            self._add_share(old, -1)
        if new and old != new:
            self._add_share(new, 1)

    def _add_share(self, share: Share, sign: int) -> None:
        self.sums.add(share, sign)
        self.package_sums[share.package_id].add(share, sign)
        if self.packages[share.package_id].enabled:
            self.enabled_sums.add(share, sign)

    def set_status(self, item: Item, status: Status) -> None:
        """`completed` says only that the download is over: `on_downloaded` may put another status in its place."""
        check_transition(item.status, status)
        self._move(item, self.on_downloaded(item) if status is Status.COMPLETED and item.path else status)

    def settle(self, item: Item, status: Status) -> None:
        """Set the status of an item that has its file, by way of `verifying` where there is no direct move."""
        if status is not item.status:
            if status not in TRANSITIONS[item.status]:
                self._move(item, Status.VERIFYING)
            self._move(item, status)

    def _move(self, item: Item, status: Status) -> None:
        check_transition(item.status, status)
        old, item.status = item.status, status
        if status is Status.REMOVED and old is not status:
            del self.items[item.id]
            self.members[item.package_id].remove(item)
            self.by_link[item.link_hash].remove(item)
            if not self.by_link[item.link_hash]:
                del self.by_link[item.link_hash]
            self._erase_secrets()
        if status is not Status.REMOVED:
            self._succeeded.discard(self.packages[item.package_id])
        if status is not old:
            item.last_error = item.error or item.last_error
            item.retries += status is Status.WAITING_RETRY
            self.on_new_status(item)
        self.changed(item)
        if status is not old and status in (Status.REMOVED, Status.COMPLETED):
            self._wind_up(self.packages[item.package_id])

    def rename(self, item: Item, name: str) -> None:
        """A package that was named for its only item follows. The caller reports the item's change."""
        if name == item.name:
            return
        old, item.name = item.name, name
        package = self.packages.get(item.package_id)
        if package and not package.named and package.name == old and self.members[package.id] == {item}:
            package.name = name
            self.package_changed(package)

    def set_enabled(self, package: Package, enabled: bool) -> None:
        if enabled != package.enabled:
            package.enabled = enabled
            for item in self.members[package.id]:
                self.enabled_sums.add(self._shares[item.id], 1 if enabled else -1)
            self.package_changed(package)

    def rehome(self, item: Item, package: Package) -> None:
        old = self.packages[item.package_id]
        if old is not package:
            self.members[old.id].remove(item)
            self.members[package.id].add(item)
            item.package_id = package.id
            self.changed(item)
            self.package_changed(old)
            self._wind_up(old)
            if item.status is Status.COMPLETED:
                self._wind_up(package)
                if package in self._succeeded:
                    self._strip(item)
            else:
                self._succeeded.discard(package)

    def _wind_up(self, package: Package) -> None:
        """Drop a package that is empty, and erase the secrets of one that has succeeded."""
        members = self.members[package.id]
        if not members:
            del self.packages[package.id], self.members[package.id], self.package_sums[package.id]
            self._succeeded.discard(package)
            self.package_changed(package)
        elif self.package_sums[package.id].counts[Status.COMPLETED] == len(members) and package not in self._succeeded:
            if any(item.unpacking and item.unpacking.state != "done" for item in members):
                return  # Its last unfinished volume was removed, and the rest are about to be tried.
            self._succeeded.add(package)
            if package.password:
                package.password = None
                self._erase_secrets()
                self.package_changed(package)
            for item in members:
                self._strip(item)

    def _strip(self, item: Item) -> None:
        bare, kept = item.link.without_secrets(), item.resolution and item.resolution.without_secrets()
        if item.link != bare or item.page_url or item.resolution != kept:
            item.link, item.page_url, item.resolution = bare, None, kept
            self._erase_secrets()
            self.changed(item)

    def _erase_secrets(self) -> None:
        if self._saver:
            self._saver.erases_secrets = True

    def record_finished(self, item: Item) -> None:
        self.state.files += 1
        self.state.bytes += item.bytes_total or 0
        if self._saver:
            package, url = self.packages[item.package_id].name, redact(item.link.url)
            path, size, moment = item.path or "", item.bytes_total or 0, item.finished_at or 0
            self._saver.finished.append(Finished(None, item.name, url, package, path, size, moment, item.link_hash))

    def changed(self, item: Item) -> None:
        """Count, store and announce the item as it now is."""
        self._count(item)
        # An unavailable item's record belongs to the version that wrote it.
        if self._saver and item.status is not Status.UNAVAILABLE:
            self._saver.item_ids.add(item.id)
            self._saver.soon()
        self.announce(item)

    def announce(self, item: Item) -> None:
        """Tell the listeners of a change that need not be stored."""
        for listener in self.listeners:
            listener(item)

    def package_changed(self, package: Package) -> None:
        if self._saver:
            self._saver.package_ids.add(package.id)
            self._saver.soon()
        for listener in self.package_listeners:
            listener(package)

    def state_changed(self) -> None:
        for listener in self.state_listeners:
            listener()

    async def saved(self) -> None:
        """Return once every change so far is on disk, or raise StoreError."""
        if self._saver and (error := await asyncio.shield(self._saver.soon())):
            raise error

    async def close(self) -> None:
        if self.store:
            with contextlib.suppress(StoreError):
                await self.saved()
            await asyncio.to_thread(self.store.close)
