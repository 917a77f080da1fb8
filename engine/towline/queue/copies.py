"""Whole files that a checksum may speak for or against, and the `NAME.corrupt` copies of those that failed one."""

import asyncio
import itertools
from pathlib import Path

from towline.checksums import Checksum
from towline.system import files
from towline.transfer.hashing import Hasher
from towline.transfer.names import MAX_NAME_BYTES, numbered
from towline.units import MIB

_MARK = ".corrupt"
# A thread cannot be cancelled, so it is given a little at a time.
_STEP = 64 * MIB


async def read_checksum(path: Path, algorithm: str) -> Checksum:
    hasher, size = Hasher(path, algorithm), (await asyncio.to_thread(path.stat)).st_size
    while hasher.position < size:
        await asyncio.to_thread(hasher.read_to, min(size, hasher.position + _STEP))
    return hasher.result


def marked(name: str, number: int = 0) -> str:
    return numbered(name, number, MAX_NAME_BYTES - len(_MARK)) + _MARK


def set_aside(path: Path) -> Path | None:
    """It blocks. A file that cannot be renamed stays as it is, and its replacement gets a number."""
    for number in itertools.count():
        target = path.with_name(marked(path.name, number))
        try:
            files.rename_new(path, target)
            break
        except FileExistsError:
            continue
        except OSError:
            return None
    return target
