"""Checks whole files on disk. One that fails is kept as `NAME.corrupt`, since the checksum may be what is wrong."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self

from towline.checksums import Checksum
from towline.queue.model import Item
from towline.system import files
from towline.transfer.checkpoint import Finished
from towline.transfer.destination import corrupt_name, free_paths
from towline.transfer.hashing import Hasher
from towline.units import MIB

# A thread cannot be cancelled, so it is given a little at a time.
_STEP = 64 * MIB


async def read_checksum(path: Path, algorithm: str) -> Checksum:
    hasher, size = Hasher(path, algorithm), (await asyncio.to_thread(path.stat)).st_size
    while hasher.position < size:
        await asyncio.to_thread(hasher.read_to, min(size, hasher.position + _STEP))
    return hasher.result


def set_aside(path: Path) -> Path | None:
    """It blocks. A file that cannot be renamed stays as it is, and its replacement gets a number."""
    with contextlib.suppress(OSError):
        for target in free_paths(path.parent, partial(corrupt_name, path.name)):
            with contextlib.suppress(FileExistsError):
                files.rename_new(path, target)
                return target
    return None


class KeptCopy:
    """A copy that failed one checksum, to be tried against another before the file is downloaded again."""

    def __init__(self, path: Path, checksum: Checksum) -> None:
        self.path, self.checksum = path, checksum
        self.is_right = False
        self.in_hand = False
        """It is being read, or has been found right."""

    @classmethod
    def of(cls, item: Item, *, search: bool) -> Self | None:
        """`search` looks for one that the item does not know of, as after an earlier `towline get`."""
        if item.checksum and item.corrupt_copy and item.unchecked:
            return cls(Path(item.corrupt_copy), item.checksum)
        if item.checksum and search and not (item.corrupt_copy or item.checksum_source):
            return cls(Path(item.folder, corrupt_name(item.name)), item.checksum)
        return None

    async def check(self, on_change: Callable[[], None]) -> None:
        if await asyncio.to_thread(os.path.isfile, self.path):
            self.in_hand = True
            on_change()
            with contextlib.suppress(OSError):
                self.is_right = await read_checksum(self.path, self.checksum.algorithm) == self.checksum
            self.in_hand = self.is_right
            on_change()

    def restore(self, folder: Path, name: str) -> Finished:
        """It blocks. The marked name stays, for the caller to remove once the new one is on record."""
        from towline.queue.placing import place_file

        path = place_file(self.path, folder, name)
        stat = path.stat()
        return Finished(path.name, stat.st_size, stat.st_mtime_ns, f"{self.checksum.algorithm}, as given")
