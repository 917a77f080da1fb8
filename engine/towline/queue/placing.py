"""Gives a file or a part file a second, free name. The first stays until the caller has the new one on record.

Every call blocks.
"""

import errno
import os
import shutil
from functools import partial
from pathlib import Path

from towline.system import files
from towline.transfer.destination import WORKING_NAME_BYTES, checkpoint_path, free_paths, part_path
from towline.transfer.names import numbered


def place_file(source: Path, folder: Path, name: str) -> Path:
    target = next(free_paths(folder, partial(numbered, name)))
    _duplicate(source, target)
    return target


def place_part(source: Path, folder: Path, name: str) -> Path:
    paths = free_paths(folder, partial(numbered, name, max_bytes=WORKING_NAME_BYTES))
    target = next(path for path in paths if not os.path.lexists(part_path(path)))
    _duplicate(part_path(source), part_path(target))
    try:
        _duplicate(checkpoint_path(source), checkpoint_path(target))
    except OSError:
        part_path(target).unlink()
        raise
    return target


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
