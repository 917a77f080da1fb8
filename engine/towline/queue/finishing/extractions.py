"""The archive sets that are ready, and whose turn it is. They have slots of their own."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from towline.queue.attempts import Context
from towline.queue.finishing.archive_sets import ArchiveSet
from towline.queue.finishing.checklists import Checklists
from towline.queue.finishing.reopening import Reopener
from towline.queue.model import Item

if TYPE_CHECKING:
    from towline.postprocess.extraction import Extractors
    from towline.queue.finishing.unpacker import Unpacker

log = logging.getLogger(__name__)


class Extractions:
    def __init__(
        self, context: Context, reopener: Reopener, lists: Checklists, on_end: Callable[[Iterable[Item]], None]
    ) -> None:
        self.running: set[Unpacker] = set()
        """One stays here until it has let go of its files."""
        self.in_use: set[Item] = set()
        """Their volumes."""
        self.earlier_passwords: dict[int, list[str]] = {}
        """By package. Its other sets may still need them."""
        self._context, self._reopener, self._lists, self._on_end = context, reopener, lists, on_end
        self._of_item: dict[Item, Unpacker] = {}
        self._line: dict[Unpacker, None] = {}
        self._timer: asyncio.Handle | None = None
        self._extractors: Extractors | None = None

    def enter(self, archive: ArchiveSet) -> None:
        from towline.postprocess.extraction import Extractors
        from towline.queue.finishing.unpacker import Unpacker

        present = self._of_item.get(archive.items[0])
        if present and present.archive == archive:
            return
        self.leave(archive.items)
        self._extractors = self._extractors or Extractors()
        passwords = partial(self._passwords, archive.items[0])
        unpacker = Unpacker(archive, self._context, self._reopener, self._extractors, passwords)
        self._of_item.update(dict.fromkeys(archive.items, unpacker))
        self._line[unpacker] = None
        unpacker.show("Waiting to unpack")

    def leave(self, items: Iterable[Item]) -> None:
        for item in items:
            if unpacker := self._of_item.get(item):
                unpacker.stop()
                del self._line[unpacker]
                for volume in unpacker.archive.items:
                    del self._of_item[volume]
                    volume.activity = None if volume.path else volume.activity
                self._on_end(unpacker.archive.items)

    def dispatch(self) -> None:
        clock, soonest = self._context.clock, float("inf")
        for unpacker in self._line:
            if len(self.running) >= self._context.engine.options.parallel_extractions:
                break
            items = unpacker.archive.items
            if self.is_running(unpacker.archive):
                continue
            if unpacker.not_before > clock.now():
                soonest = min(soonest, unpacker.not_before)
            elif self._lists.awaited(items[0].package_id):
                unpacker.show("Waiting for the package's checksums")
            elif unpacker.early_failure and unpacker.names_to_come:
                unpacker.show("Waiting for the rest of the package")
            else:
                self._start(unpacker)
        if self._extractors and not self.running:
            self._extractors.dismiss()
        if self._timer:
            self._timer.cancel()
        if soonest < float("inf"):
            self._timer = clock.call_later(soonest - clock.now(), lambda: self._on_end(()))

    def _start(self, unpacker: "Unpacker") -> None:
        def ended(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):
                log.error("item %d: its extraction was not recorded", unpacker.archive.items[0].id, exc_info=error)
                unpacker.give_up(error)
            self.running.remove(unpacker)
            self.in_use.difference_update(unpacker.archive.items)
            self._on_end(unpacker.archive.items)

        self.running.add(unpacker)
        self.in_use.update(unpacker.archive.items)
        unpacker.task = asyncio.create_task(unpacker.run())
        unpacker.task.add_done_callback(ended)

    def is_running(self, archive: ArchiveSet) -> bool:
        return not self.in_use.isdisjoint(archive.items)

    async def close(self) -> None:
        for unpacker in self.running:
            unpacker.stop()
        await asyncio.gather(*filter(None, (unpacker.task for unpacker in self.running)), return_exceptions=True)
        if self._extractors:
            await self._extractors.close()

    def _passwords(self, item: Item) -> list[str]:
        package = self._context.catalog.packages.get(item.package_id)
        own = [package.password] if package and package.password else []
        return [*own, *self.earlier_passwords.get(item.package_id, ())]
