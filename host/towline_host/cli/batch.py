"""The items of one `towline get`, with those of its folders, and what an earlier run did of them."""

from dataclasses import replace
from pathlib import Path

from towline.checksums import Checksum
from towline.queue import intake
from towline.queue.model import Item, Request
from towline.queue.queue import Queue
from towline.queue.status import Status
from towline_host.cli.journal import Done, Journal
from towline_host.cli.wishes import Wishes, identity
from towline_host.lists.entries import Entry, link_of


class Batch:
    def __init__(self, queue: Queue, wishes: Wishes) -> None:
        self._queue, self._wishes = queue, wishes
        self._directory = Path(wishes.directory or ".")
        self._journal = Journal(list(map(identity, wishes.entries)), self._directory)
        self._keys: dict[Item, str] = {}
        """Each item's key in the journal. It is fixed on arrival, since a link can turn into another."""
        queue.catalog.on_arrival = self._recall
        queue.catalog.listeners.add(self._record)

    @property
    def items(self) -> list[Item]:
        return self._queue.catalog.items_of(self._queue.catalog.package_order())

    @property
    def complete(self) -> bool:
        return self._queue.catalog.counts[Status.COMPLETED] == len(self._queue.catalog.items)

    async def start(self) -> None:
        queue, wishes = self._queue, self._wishes
        requests = [_request(entry, wishes.connections) for entry in wishes.entries]
        place = intake.find_place(queue.catalog, requests, self._directory, None, own_subfolder=False)
        place = replace(place, password=wishes.password, extract=wishes.extract)
        await queue.add_at(place, requests)

    def close(self) -> None:
        self._journal.close(all_done=self.complete)

    def _recall(self, items: list[Item]) -> None:
        self._keys |= {item: f"{item.key} {item.folder}" for item in items}
        for item in items if self._journal.continues else ():
            if done := self._journal.find(self._keys[item]):
                self._queue.adopt_file(item, done.path, done.size, done.served_name, done.unpacked)

    def _record(self, item: Item) -> None:
        # A file is first reported while it has its working name, which until then would show that it is ours.
        if item.path and (item.unpacking or (item.working_name and (self._wishes.extract or len(self._keys) > 1))):
            unpacked = item.unpacking.folder if item.unpacking and item.unpacking.state == "done" else None
            self._journal.record(self._keys[item], Done(item.path, item.bytes_total or 0, unpacked, item.served_name))


def _request(entry: Entry, connections: int) -> Request:
    checksum = Checksum.parse(entry.checksum) if entry.checksum else None
    return Request(link_of(entry), entry.name, checksum, connections, 0, entry.folder)
