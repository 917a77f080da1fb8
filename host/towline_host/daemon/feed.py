"""One subscription: the whole list in pages, then what changes, in batches.

Changes wait as a set of ids, so a slow client costs no more memory than the queue, and gets fewer batches.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator

from towline.queue.model import Item, Package
from towline.queue.status import Status
from towline_host import protocol
from towline_host.daemon import views
from towline_host.daemon.scope import Scope, id_number
from towline_host.daemon.waiting import wait_at_most
from towline_host.frames import MAX_FRAME
from towline_host.protocol import Message

_BATCH_SECONDS = 0.05
_PROGRESS_SECONDS = 0.2
_LARGE_BATCH = 20
_PAGE_BYTES = MAX_FRAME // 4
_IDS_PER_PAGE = 10_000


class Feed:
    def __init__(self, scope: Scope, wanted: protocol.Subscribe, send: Callable[[bytes], Awaitable[None]]) -> None:
        self._scope, self._queue, self._catalog = scope, scope.queue, scope.catalog
        self._wanted, self._send = wanted, send
        self._items: set[int] = set()
        self._packages: set[int] = set()
        self._moving: set[int] = set()
        """Packages that were last sent with a speed, which can fade without any other change."""
        self._last_run = self._queue.tally.last_run
        self._first_id = id_number(wanted.since or "")
        self._news = asyncio.Event()
        self._all_done = asyncio.Event()
        """Ends the pause between batches, since somebody may be waiting for the last one."""

    def _note_item(self, item: Item) -> None:
        if not self._scope.handoffs.hides(item):
            self._items.add(item.id)
            self._packages.add(item.package_id)
            self._news.set()
            if item.status in (Status.COMPLETED, Status.FAILED) and not self._catalog.busy:
                self._all_done.set()

    def _note_package(self, package: Package) -> None:
        self._packages.add(package.id)
        self._news.set()

    async def run(self) -> None:
        catalog = self._catalog
        catalog.listeners.add(self._note_item)
        catalog.package_listeners.add(self._note_package)
        catalog.state_listeners.add(self._news.set)
        try:
            if self._wanted.items:
                await self._send_snapshot()
            await self._send_overview([package.id for package in catalog.package_order()])
            while True:
                await wait_at_most(self._news, _PROGRESS_SECONDS if catalog.running or self._moving else None)
                # In a run of small files, most have ended by the next batch, and are sent once rather than thrice.
                pause = _PROGRESS_SECONDS if len(self._items) > _LARGE_BATCH else _BATCH_SECONDS
                await self._send_changes()
                await wait_at_most(self._all_done, pause)
        finally:
            catalog.listeners.discard(self._note_item)
            catalog.package_listeners.discard(self._note_package)
            catalog.state_listeners.discard(self._news.set)

    async def _send_snapshot(self) -> None:
        first = True
        for page, last in _pages(self._item_views(self._scope.all_items())):
            await self._send(_event("items", page, event="snapshot", first=first, last=last))
            await asyncio.sleep(0)  # Transfers get their turn between pages.
            first = False

    async def _send_changes(self) -> None:
        for attempt in self._queue.scheduler.running_attempts():
            self._note_item(attempt.item)
        self._packages |= self._moving
        ids, package_ids, self._items, self._packages = sorted(self._items), sorted(self._packages), set(), set()
        self._news.clear()
        self._all_done.clear()
        if self._wanted.items:
            items = self._catalog.items
            changed = self._item_views([items[id] for id in ids if id in items])
            await self._send_batch("changes", "items", changed, [id for id in ids if id not in items])
        await self._send_overview(package_ids)

    async def _send_overview(self, package_ids: list[int]) -> None:
        if not self._wanted.overview:
            return
        packages = self._catalog.packages
        self._moving = set()
        changed = (self._package_view(packages[id]) for id in package_ids if id in packages)
        await self._send_batch("packages", "packages", changed, [id for id in package_ids if id not in packages])
        await self._send(protocol.OverviewChanged(overview=views.overview(self._scope)).model_dump_json().encode())
        if (run := self._queue.tally.last_run) and run is not self._last_run:
            self._last_run = run
            await self._send(protocol.Drained(summary=views.run_summary(run)).model_dump_json().encode())

    async def _send_batch(self, event: str, key: str, changed: Iterable[Message], removed: list[int]) -> None:
        for page, _ in _pages(changed):
            if page:
                await self._send(_event(key, page, event=event, removed=[]))
                await asyncio.sleep(0)
        for start in range(0, len(removed), _IDS_PER_PAGE):
            ids = [str(id) for id in removed[start : start + _IDS_PER_PAGE]]
            await self._send(_event(key, [], event=event, removed=ids))

    def _package_view(self, package: Package) -> Message:
        view = views.package_view(package, self._queue)
        if view.figures.speed:
            self._moving.add(package.id)
        return view

    def _item_views(self, items: Iterable[Item]) -> Iterator[Message]:
        for item in items:
            if item.id >= self._first_id and item.status is not Status.REMOVED and not self._scope.handoffs.hides(item):
                yield views.item_view(item, self._queue)


def _pages(messages: Iterable[Message]) -> Iterator[tuple[list[bytes], bool]]:
    page: list[bytes] = []
    size = 0
    for message in messages:
        if size > _PAGE_BYTES:
            yield page, False
            page, size = [], 0
        page.append(message.model_dump_json().encode())
        size += len(page[-1])
    yield page, True


def _event(key: str, rows: list[bytes], **fields: object) -> bytes:
    """Rows are encoded one by one, to measure the page, and not a second time."""
    return b'%b,"%b":[%b]}' % (json.dumps(fields).encode()[:-1], key.encode(), b",".join(rows))
