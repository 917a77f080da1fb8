"""Verifies finished files against a checksum that came too late for the transfer. The file stays, whatever is found."""

import asyncio
from pathlib import Path

from towline.checksums import Checksum
from towline.errors import ErrorKind
from towline.queue.catalog import Catalog
from towline.queue.model import Item
from towline.queue.status import Status
from towline.transfer.hashing import Hasher
from towline.units import MIB

# A thread cannot be cancelled, so it is given a little at a time.
_STEP = 64 * MIB


class LateChecks:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._tasks: dict[Item, asyncio.Task[None]] = {}

    def follow(self, item: Item) -> None:
        """Its status or its checksum is new."""
        if task := self._tasks.pop(item, None):
            task.cancel()
        if item.unchecked and item.status is Status.COMPLETED:
            self._tasks[item] = asyncio.create_task(self._check(item))

    async def _check(self, item: Item) -> None:
        assert item.checksum and item.path
        algorithm, problem = item.checksum.algorithm, None
        try:
            found = await _checksum_of(Path(item.path), algorithm)
            if found != item.checksum:
                problem = f"The file's {algorithm} checksum is {found.value}, not the one given."
                item.error_kind = ErrorKind.FILE_CORRUPT.value
        except OSError as error:
            problem = f"The file cannot be read to check it: {error.strerror}."
        item.verified, item.error, item.unchecked = None if problem else f"{algorithm}, as given", problem, False
        del self._tasks[item]
        self._catalog.changed(item)

    async def close(self) -> None:
        """Unfinished checks begin again at the next start."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)


async def _checksum_of(path: Path, algorithm: str) -> Checksum:
    hasher, size = Hasher(path, algorithm), (await asyncio.to_thread(path.stat)).st_size
    while hasher.position < size:
        await asyncio.to_thread(hasher.read_to, min(size, hasher.position + _STEP))
    return hasher.result
