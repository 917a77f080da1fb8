"""Which links of an unfinished `towline get` are done, so that the same command again skips them."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from towline_host import folders


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


class Journal:
    """It is a convenience: where it cannot be read or written, files are only fetched again."""

    def __init__(self, urls: list[str], directory: Path) -> None:
        self._path = Path(folders.state_folder(), "unfinished", _hash("\n".join([str(directory), *sorted(urls)])))
        self._fd: int | None = None
        self._entries: dict[str, tuple[str, int]] = {}
        with contextlib.suppress(OSError, ValueError, TypeError), open(self._path, encoding="ascii") as file:
            for line in file:
                link, path, size = json.loads(line)
                self._entries[link] = path, size

    def finished_file(self, url: str) -> str | None:
        if entry := self._entries.get(_hash(url)):
            with contextlib.suppress(OSError):
                return entry[0] if os.path.getsize(entry[0]) == entry[1] else None
        return None

    def open(self) -> None:
        with contextlib.suppress(OSError):
            os.makedirs(folders.state_folder(), 0o700, exist_ok=True)
            self._path.parent.mkdir(exist_ok=True)
            self._fd = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def record(self, url: str, path: str, size: int) -> None:
        if self._fd is not None:
            with contextlib.suppress(OSError):
                os.write(self._fd, json.dumps([_hash(url), path, size]).encode() + b"\n")

    def close(self, *, all_done: bool) -> None:
        if self._fd is not None:
            empty = not os.fstat(self._fd).st_size
            os.close(self._fd)
            if all_done or empty:
                self._path.unlink(missing_ok=True)
