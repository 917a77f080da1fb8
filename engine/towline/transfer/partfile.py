"""The `.part` file: locked, pre-sized, written at offsets. Every call blocks; only `flush` may overlap another."""

import errno
import os
import shutil
from pathlib import Path

from towline.errors import DownloadError, ErrorKind
from towline.system import files
from towline.units import MIB, format_size

ALIGNMENT = 16 * 1024
"""A multiple of every common page and sector size, as direct writes need."""
_SMALL = 1 * MIB
_WRITEBACK_EVERY = 8 * MIB


class PartFile:
    def __init__(self, path: Path, fd: int) -> None:
        self.path = path
        self.sparse = True
        self.keep_cached = False
        """Set while a hash is reading along."""
        self._fd = fd
        self._direct_fd: int | None = None
        self.length = os.fstat(fd).st_size
        self._dirty = 0
        self._folder = os.stat(path.parent)

    @classmethod
    def lock(cls, path: Path) -> "PartFile | None":
        """Open or create it. None if somebody else has it."""
        part = cls(path, os.open(path, os.O_RDWR | os.O_CREAT | files.OPEN_FLAGS, 0o666))
        # Its last owner may have renamed it between our open and our lock.
        if files.try_lock(part._fd) and part.in_place():
            return part
        part.close()
        return None

    def in_place(self) -> bool:
        try:
            return os.path.samestat(os.stat(self.path), os.fstat(self._fd))
        except FileNotFoundError:
            return False

    def reserve(self, size: int) -> None:
        """Pre-size the file, so that a full disk shows now rather than at the end."""
        if size <= _SMALL:
            return
        needed = size - max(files.allocated_bytes(self._fd), self.length if os.name == "nt" else 0)
        disk = shutil.disk_usage(self.path.parent)
        # Some shares report no figures at all.
        if disk.total and needed > disk.free:
            lack = f"the file needs {format_size(needed)} more, and {format_size(disk.free)} is free"
            raise DownloadError(ErrorKind.DISK_FULL, f"Not enough disk space in {self.path.parent}: {lack}.")
        self.sparse = files.make_sparse(self._fd)
        if self.sparse:
            if self.length < size:
                files.set_size(self._fd, size)
                self.length = size
            files.allocate(self._fd, size)
            if not self.keep_cached and self._direct_fd is None:
                self._direct_fd = files.open_direct(self._fd)

    def write(self, offset: int, data: memoryview, *, direct: bool = False) -> None:
        """`direct` asks to bypass the page cache. `data` must then be aligned in memory as `offset` is in the file."""
        self.check_length()
        if direct and self._direct_fd is not None:
            head = min(len(data), -offset % ALIGNMENT)
            tail = len(data) - (len(data) - head) % ALIGNMENT
            self._write_cached(offset, data[:head])
            self._write_direct(offset + head, data[head:tail])
            self._write_cached(offset + tail, data[tail:])
        else:
            self._write_cached(offset, data)
        self.length = max(self.length, offset + len(data))

    def _write_direct(self, offset: int, data: memoryview) -> None:
        assert self._direct_fd is not None
        try:
            _write_all(self._direct_fd, offset, data)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            # The file system took the flag but not the write.
            self._close_direct()
            self._write_cached(offset, data)

    def _write_cached(self, offset: int, data: memoryview) -> None:
        _write_all(self._fd, offset, data)
        self._dirty += len(data)
        if self._dirty >= _WRITEBACK_EVERY:
            self._dirty = 0
            files.start_writeback(self._fd, keep_cached=self.keep_cached)

    def read(self, start: int, end: int) -> bytes:
        os.lseek(self._fd, start, os.SEEK_SET)
        return os.read(self._fd, end - start)

    def truncate(self, size: int) -> None:
        os.ftruncate(self._fd, size)
        self.length = size

    def check_length(self) -> os.stat_result:
        expected, stat = self.length, os.fstat(self._fd)
        if stat.st_size < expected:
            raise DownloadError(ErrorKind.RESUME_UNDERFLOW, "Another program shortened the part file.")
        return stat

    def flush(self) -> os.stat_result:
        files.flush(self._fd)
        if not self.in_place():
            # An unplugged drive can leave its empty mount point behind.
            if not os.path.samestat(os.stat(self.path.parent), self._folder):
                raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))
            raise DownloadError(ErrorKind.RESUME_UNDERFLOW, "Another program removed the part file.")
        return self.check_length()

    def _close_direct(self) -> None:
        if self._direct_fd is not None:
            os.close(self._direct_fd)
            self._direct_fd = None

    def close(self) -> None:
        self._close_direct()
        if self._fd >= 0:
            fd, self._fd = self._fd, -1
            os.close(fd)


def _write_all(fd: int, offset: int, data: memoryview) -> None:
    if data:
        os.lseek(fd, offset, os.SEEK_SET)
    while data:
        data = data[os.write(fd, data) :]
