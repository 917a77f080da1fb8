"""Whose turn it is: the queued items in order, and the waiting ones by their time."""

import heapq

from towline.queue.model import Item
from towline.queue.status import Status

_TIMED = (Status.QUEUED, Status.WAITING_RETRY, Status.WAITING_NETWORK)


class Line:
    """Entries are not taken out when an item changes, but passed over when their turn comes."""

    def __init__(self) -> None:
        self._ready: list[tuple[tuple[int, ...], int]] = []
        self._timed: list[tuple[float, int]] = []
        self._items: dict[int, Item] = {}

    def enter(self, item: Item) -> None:
        self._items[item.id] = item
        if item.retry_at is not None:
            heapq.heappush(self._timed, (item.retry_at, item.id))
        else:
            heapq.heappush(self._ready, ((not item.click, item.package_id, item.id), item.id))

    def leave(self, item: Item) -> None:
        self._items.pop(item.id, None)

    def first(self) -> Item | None:
        while self._ready:
            item = self._items.get(self._ready[0][1])
            if item and item.status is Status.QUEUED and item.retry_at is None:
                return item
            heapq.heappop(self._ready)
        return None

    def soonest(self) -> Item | None:
        while self._timed:
            moment, id = self._timed[0]
            item = self._items.get(id)
            if item and item.status in _TIMED and item.retry_at == moment:
                return item
            heapq.heappop(self._timed)
        return None
