"""Reads the volumes of an archive as one file."""

import bisect
import io
import itertools
import os
from collections.abc import Sequence
from typing import Any

from towline.errors import DownloadError, ErrorKind


class Joined(io.RawIOBase):
    def __init__(self, paths: Sequence[str]) -> None:
        self.starts = [0, *itertools.accumulate(map(os.path.getsize, paths))]
        self.size = self.starts[-1]
        self._paths, self._position = paths, 0
        self._index, self._file = 0, io.FileIO(paths[0])

    def close(self) -> None:
        if file := getattr(self, "_file", None):  # It is also called where a volume could not be opened.
            file.close()
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self.size)[whence]) < 0:
            raise OSError("before the start of the archive")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self.size:
            return 0
        index = bisect.bisect_right(self.starts, self._position) - 1
        try:
            if index != self._index:
                self._file.close()
                self._index, self._file = index, io.FileIO(self._paths[index])
            self._file.seek(self._position - self.starts[index])
            count = self._file.readinto(buffer)
        except OSError as error:
            raise unreadable(error, self._paths[index]) from None
        self._position += count
        return count


def unreadable(error: OSError, path: str) -> DownloadError:
    """Not to be taken for damage, which would cost a new download."""
    return DownloadError(ErrorKind.UNKNOWN, f"Cannot read {path}: {error.strerror}.")
