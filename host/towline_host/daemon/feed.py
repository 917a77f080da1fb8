"""One subscription: the whole list in pages, then what changes, in batches.

Changes wait as a set of ids, so a slow client costs no more memory than the queue, and gets fewer batches.
"""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator

from towline.links import redact
from towline.queue.handoffs import Handoffs
from towline.queue.model import Item
from towline.queue.queue import Queue
from towline.queue.status import ACTIONS, RUNNING, Status
from towline.transfer.job import Segment
from towline_host.frames import MAX_FRAME
from towline_host.protocol import ItemView, SegmentView

_BATCH_SECONDS = 0.05
_PROGRESS_SECONDS = 0.2
_PAGE_BYTES = MAX_FRAME // 4
_IDS_PER_PAGE = 10_000
_MAX_SEGMENTS = 256
_ACTIONS = {status: [name for name, statuses in ACTIONS.items() if status in statuses] for status in Status}


class Feed:
    def __init__(self, queue: Queue, handoffs: Handoffs, send: Callable[[bytes], Awaitable[None]]) -> None:
        self._queue, self._handoffs, self._send = queue, handoffs, send
        self._changed: set[int] = set()
        self._news = asyncio.Event()

    def _note(self, item: Item) -> None:
        if not self._handoffs.hides(item):
            self._changed.add(item.id)
            self._news.set()

    async def run(self) -> None:
        catalog = self._queue.catalog
        catalog.listeners.add(self._note)
        try:
            await self._send_snapshot()
            while True:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_PROGRESS_SECONDS if self._running() else None):
                        await self._news.wait()
                await self._send_changes()
                await asyncio.sleep(_BATCH_SECONDS)
        finally:
            catalog.listeners.discard(self._note)

    def _running(self) -> set[int]:
        return {id for id, attempt in self._queue.scheduler.attempts.items() if attempt.item.status in RUNNING}

    async def _send_snapshot(self) -> None:
        first = True
        for page, last in self._pages(list(self._queue.catalog.items.values())):
            await self._send(_event(page, event="snapshot", first=first, last=last))
            await asyncio.sleep(0)  # Transfers get their turn between pages.
            first = False

    async def _send_changes(self) -> None:
        ids, self._changed = sorted(self._changed | self._running()), set()
        self._news.clear()
        items = self._queue.catalog.items
        removed = [str(id) for id in ids if id not in items]
        for page, _ in self._pages([items[id] for id in ids if id in items]):
            if page:
                await self._send(_event(page, event="changes", removed=[]))
                await asyncio.sleep(0)
        for start in range(0, len(removed), _IDS_PER_PAGE):
            await self._send(_event([], event="changes", removed=removed[start : start + _IDS_PER_PAGE]))

    def _pages(self, items: Iterable[Item]) -> Iterator[tuple[list[bytes], bool]]:
        page: list[bytes] = []
        size = 0
        for item in items:
            if item.status is Status.REMOVED or self._handoffs.hides(item):
                continue
            if size > _PAGE_BYTES:
                yield page, False
                page, size = [], 0
            page.append(view(item, self._queue).model_dump_json().encode())
            size += len(page[-1])
        yield page, True


def _event(items: list[bytes], **fields: object) -> bytes:
    """Items are encoded one by one, to measure the page, and not a second time."""
    return b'%b,"items":[%b]}' % (json.dumps(fields).encode()[:-1], b",".join(items))


def view(item: Item, queue: Queue) -> ItemView:
    progress = queue.progress(item)
    seconds_left = progress.seconds_left
    return ItemView(
        id=str(item.id),
        name=item.name,
        url=redact(item.link.url),
        package=queue.catalog.packages[item.package_id].name,
        status=item.status,
        bytes_done=progress.bytes_done,
        bytes_total=progress.bytes_total,
        speed=round(progress.speed),
        seconds_left=None if seconds_left is None else round(seconds_left),
        connections=progress.connections,
        speed_limit=item.speed_limit,
        segments=[SegmentView(**segment._asdict()) for segment in _widest(progress.segments)],
        folder=item.folder,
        path=item.path,
        verified=item.verified,
        error=item.error,
        error_kind=item.error_kind,
        retry_at=item.retry_at,
        added_at=item.added_at,
        finished_at=item.finished_at,
        actions=_ACTIONS[item.status],
    )


def _widest(segments: list[Segment]) -> list[Segment]:
    if len(segments) <= _MAX_SEGMENTS:
        return segments
    return sorted(sorted(segments, key=lambda s: (s.active, s.position - s.start))[-_MAX_SEGMENTS:])
