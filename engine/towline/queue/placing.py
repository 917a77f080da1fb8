"""Gives a file or a part file a second, free name. The first stays until the caller has the new one on record.

Every call blocks.
"""

import errno
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from towline.system import files
from towline.transfer.destination import WORKING_NAME_BYTES, checkpoint_path, part_path
from towline.transfer.names import MAX_NAME_BYTES, numbered


def place_file(source: Path, folder: Path, name: str) -> Path:
    target = next(_free_names(folder, name, MAX_NAME_BYTES))
    _duplicate(source, target)
    return target


def place_part(source: Path, folder: Path, name: str) -> Path:
    target = next(_free_names(folder, name, WORKING_NAME_BYTES))
    _duplicate(part_path(source), part_path(target))
    try:
        _duplicate(checkpoint_path(source), checkpoint_path(target))
    except OSError:
        part_path(target).unlink()
        raise
    return target


def _free_names(folder: Path, name: str, max_bytes: int) -> Iterator[Path]:
    for number in itertools.count():
        path = folder / numbered(name, number, max_bytes)
        if not any(map(os.path.lexists, (path, part_path(path), checkpoint_path(path)))):
            yield path


def _duplicate(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOENT):
            raise
        _copy(source, target)
    files.flush_folder(target.parent)


def _copy(source: Path, target: Path) -> None:
    """For another drive, or one without hard links. The name is given only to a whole copy."""
    draft = target.with_name(f".{os.getpid()}-{id(target)}.moving")
    try:
        shutil.copy2(source, draft)
        files.mark_as_downloaded(draft)
        with draft.open("rb+") as copy:
            files.flush(copy.fileno())
        files.rename_new(draft, target)
    finally:
        draft.unlink(missing_ok=True)
