"""Saves a file that arrived whole in memory, with a fifth of the system calls that a part file takes.

It is written and flushed under a hidden name, then linked to its own. The hidden name stays until the result is on
record, so that after a crash it shows which file is ours. Whatever goes wrong here is left to the part file's way.
Every call blocks.
"""

import contextlib
import os
from pathlib import Path

from towline.system import files
from towline.transfer.checkpoint import SUFFIX, Finished
from towline.transfer.folder import Folder
from towline.transfer.names import numbered
from towline.units import KIB

MAX_SIZE = 256 * KIB


def hidden_name(link: str) -> str:
    return f".{link}-{os.getpid()}.towline"


def save(folder: Folder, link: str, name: str, data: bytes, verified: str | None) -> Finished | None:
    hidden = os.path.join(folder.path, hidden_name(link))
    try:
        fd = os.open(hidden, os.O_WRONLY | os.O_CREAT | os.O_EXCL | files.OPEN_FLAGS, 0o666)
    except OSError:
        return None
    with contextlib.suppress(OSError):
        try:
            whole = os.write(fd, data) == len(data)
            files.mark_as_downloaded(hidden)
            files.flush(fd)
        finally:
            os.close(fd)
        if whole:
            return Finished(_link_to_free_name(hidden, folder, name), len(data), 0, verified)
    with contextlib.suppress(OSError):
        os.unlink(hidden)
    return None


def _link_to_free_name(hidden: str, folder: Folder, name: str) -> str:
    numbers = folder.numbers(name)
    while True:
        candidate = numbered(name, next(numbers))
        path = os.path.join(folder.path, candidate)
        if not os.path.lexists(path + SUFFIX):
            with contextlib.suppress(FileExistsError):
                os.link(hidden, path)
                return candidate


def recover(hidden: Path) -> Finished | None:
    """The file that a crashed process had saved through this hidden name. With none, the name is removed."""
    with contextlib.suppress(FileNotFoundError):
        stat = os.lstat(hidden)
        if stat.st_nlink > 1:
            with os.scandir(hidden.parent) as entries:
                for entry in entries:
                    if entry.inode() == stat.st_ino and entry.name != hidden.name:
                        return Finished(entry.name, stat.st_size, 0, None)
        hidden.unlink()
    return None
