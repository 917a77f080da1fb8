"""The hidden folder that a set is unpacked into, and the move out of it. Every call blocks."""

import contextlib
import itertools
import os
import shutil
from pathlib import Path

from towline.postprocess.extractor.order import ABANDONED, FILES
from towline.system import files
from towline.transfer.destination import checkpoint_path
from towline.transfer.names import MAX_NAME_BYTES, numbered, safe_name

MOST_LOOSE_ENTRIES = 20


def new_path(folder: str, key: str) -> str:
    """Never the last attempt's, whose child may still be on its way out."""
    return os.path.join(folder, f"{_prefix(key)}{os.urandom(4).hex()}")


def _prefix(key: str) -> str:
    return f".unpacking-{key[:16]}-"


def clear(staging: str) -> None:
    for path in (staging, staging + ABANDONED):
        shutil.rmtree(path, ignore_errors=True)


def clear_earlier(staging: str) -> None:
    """Whatever earlier attempts at the same set have left."""
    folder, name = os.path.split(staging)
    prefix = name[: name.rindex("-") + 1]
    with contextlib.suppress(OSError):
        for entry in os.listdir(folder):
            if entry.startswith(prefix):
                shutil.rmtree(os.path.join(folder, entry), ignore_errors=True)


def place(staging: str, title: str) -> str:
    """Move the files out beside the archive, and return the folder that holds them. A crash in here loses none.

    Nothing that exists is replaced or entered. What would clash, hide or clutter gets a folder called `title`.
    """
    root, folder = Path(staging, FILES), Path(staging).parent
    os.stat(folder)
    names = sorted(os.listdir(root)) if root.exists() else []
    if len(names) == 1 and safe_name(names[0]) == names[0] and (root / names[0]).is_dir():
        result = _move(root / names[0], folder, names[0])
    elif len(names) > MOST_LOOSE_ENTRIES or any(safe_name(name) != name or _taken(folder / name) for name in names):
        result = _move(root, folder, safe_name(title))
    else:
        for name in names:
            _move(root / name, folder, name)
        result = folder
    files.flush_folder(folder)
    return str(result)


def _taken(path: Path) -> bool:
    return os.path.lexists(path) or os.path.lexists(checkpoint_path(path))


def _move(source: Path, folder: Path, name: str) -> Path:
    is_folder = source.is_dir()
    for number in itertools.count():
        # A folder's name has no extension to keep at its end.
        marked = f"{numbered(name, 0, MAX_NAME_BYTES - 8)} ({number})" if is_folder else numbered(name, number)
        target = folder / (marked if number else name)
        if not _taken(target):
            with contextlib.suppress(FileExistsError):
                files.rename_new(source, target)
                break
    return target
