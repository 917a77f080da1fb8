"""Which files of an unfinished `towline get` are done, so that the same command again does not fetch them."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from towline_host import folders


class Done(NamedTuple):
    path: str
    size: int
    unpacked: str | None = None
    served_name: str | None = None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


class Journal:
    """A line for each finished file. Where it cannot be read or written, files are only fetched again."""

    def __init__(self, urls: list[str], directory: Path) -> None:
        self._path = Path(folders.state_folder(), "unfinished", _hash("\n".join([str(directory), *sorted(urls)])))
        self._fd: int | None = None
        self._entries: dict[str, Done] = {}
        with contextlib.suppress(OSError, ValueError, TypeError), open(self._path, encoding="ascii") as file:
            for line in file:
                key, *fields = json.loads(line)
                self._entries[key] = Done(*fields)
        self.continues = bool(self._entries)

    def find(self, key: str) -> Done | None:
        """Only while the file, or what was unpacked from it, is still there."""
        if done := self._entries.get(_hash(key)):
            with contextlib.suppress(OSError):
                if os.path.exists(done.unpacked or "") or os.path.getsize(done.path) == done.size:
                    return done
        return None

    def record(self, key: str, done: Done) -> None:
        if self._entries.get(hashed := _hash(key)) == done:
            return
        self._entries[hashed] = done
        with contextlib.suppress(OSError):
            if self._fd is None:
                os.makedirs(folders.state_folder(), 0o700, exist_ok=True)
                self._path.parent.mkdir(exist_ok=True)
                self._fd = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            os.write(self._fd, json.dumps([hashed, *done]).encode() + b"\n")

    def close(self, *, all_done: bool) -> None:
        if self._fd is not None:
            os.close(self._fd)
        if all_done and self._entries:
            with contextlib.suppress(OSError):
                self._path.unlink()
