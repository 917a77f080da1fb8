"""The only code that writes an archive's members. It makes plain files and folders in one folder, within limits."""

import contextlib
import ctypes
import errno
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from posixpath import normpath
from typing import Protocol

from towline.errors import DownloadError, ErrorKind, disk_error
from towline.postprocess.extractor.order import Member, damaged, unsafe
from towline.system import files
from towline.units import MIB, format_size

MAX_MEMBERS = 200_000
MAX_DEPTH = 64
# Downloads and the queue's own records need room too.
_SPARE_ROOM = 32 * MIB
_WRITEBACK_STEP = 8 * MIB
_FLUSHED_ONE_BY_ONE = 32
_ORDINARY = re.compile(rf"\w[\w .-]*(?:/\w[\w .-]*){{0,{MAX_DEPTH - 1}}}")
_OUTSIDE = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.(?:[/\\]|$)")
_INVISIBLE = re.compile("[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]")
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | files.OPEN_FLAGS


class Readable(Protocol):
    def readinto(self, buffer: memoryview, /) -> int: ...


def parts_of(name: str, *, in_tar: bool = False) -> tuple[str, ...]:
    """In a tar, a backslash is part of a name."""
    if _ORDINARY.fullmatch(name) and sys.platform != "win32":
        return tuple(name.split("/"))
    if _OUTSIDE.search(name) and name != "/":  # Some zips list their own top folder so.
        raise unsafe(f"{name[:100]!r} leads outside its folder")
    name = name if in_tar and sys.platform != "win32" else name.replace("\\", "/")
    parts = [part for part in _INVISIBLE.sub("_", name).split("/") if part not in ("", ".")]
    if len(parts) > MAX_DEPTH:
        raise unsafe(f"its folders are nested more than {MAX_DEPTH} deep")
    if sys.platform == "win32":
        from pathvalidate import sanitize_filename

        return tuple(sanitize_filename(part, "_", platform="windows").rstrip(" .") or "_" for part in parts)
    return tuple(parts)


class Sink:
    def __init__(self, root: str, max_size: int, free: int, on_progress: Callable[[float], None]) -> None:
        self.left_out = 0
        self.in_tar = False
        """A tar is updated by appending to it, so a member replaces an earlier one of the same name."""
        self.on_progress = on_progress
        self._root, self._max_size, self._room = root, max_size, free - _SPARE_ROOM
        self._folders: dict[tuple[str, ...], str] = {(): root}
        self._files: dict[str, str] = {}
        self._paths: list[str] = []
        self._members = self._written = self._declared = self._unflushed = 0
        self._fd: int | None = None
        self._open: tuple[Member, str] | None = None
        self._buffer = memoryview(bytearray(MIB))
        os.mkdir(root)

    def expect(self, members: Sequence[Member]) -> None:
        """Refuse early what the list gives away. The limits hold whatever it says."""
        self.check_count(len(members))
        for member in members:
            parts_of(member.name)
        self._declared = sum(member.size for member in members)
        self.check_size(self._declared)

    def check_count(self, count: int) -> None:
        if count > MAX_MEMBERS:
            raise unsafe(f"it has more than {MAX_MEMBERS:,} members")

    def check_size(self, size: int) -> None:
        if size > self._max_size:
            raise unsafe(f"it expands to more than {format_size(self._max_size)}, the setting max_unpacked_size")
        if size > self._room:
            room = format_size(max(0, self._room))
            raise DownloadError(ErrorKind.DISK_FULL, f"The unpacked files need more than the {room} that are free.")

    def add(self, member: Member, source: Readable | None = None, size: int | None = None) -> None:
        """With `size` bytes of the source, or all of them."""
        self.begin(member)
        while source and size != 0 and (count := source.readinto(self._buffer[:size])):
            self.write(self._buffer[:count])
            size = size and size - count
        if size:
            raise damaged("it ends early")
        self.end()

    def begin(self, member: Member) -> None:
        self._members += 1
        self.check_count(self._members)
        parts = parts_of(member.name, in_tar=self.in_tar)
        original = self._files.get(normpath(member.original)) if member.kind == "copy" else None
        if original and original == self._files.get(normpath(member.name)):  # tar was given the file twice.
            return
        try:
            if member.kind == "folder":
                self._folder(parts)
            elif member.kind == "file" or original:
                self._create(member, parts or ("unnamed",))
            else:
                self.left_out += 1
            if original:
                with open(original, "rb", buffering=0) as file:
                    while count := file.readinto(self._buffer):
                        self.write(self._buffer[:count])
        except OSError as error:
            raise self._failure(error) from None

    def write(self, data: memoryview) -> None:
        """What belongs to no file is counted, and dropped."""
        self._written += len(data)
        self._unflushed += len(data)
        self.check_size(self._written)
        try:
            while data and self._fd is not None:
                data = data[os.write(self._fd, data) :]
        except OSError as error:
            raise self._failure(error) from None
        if self._unflushed >= _WRITEBACK_STEP and self._fd is not None:
            files.start_writeback(self._fd, keep_cached=True)
            self._unflushed = 0
        if self._declared:
            self.on_progress(self._written / self._declared)

    def end(self) -> None:
        if self._fd is None or self._open is None:
            return
        fd, self._fd, (member, path) = self._fd, None, self._open
        try:
            os.close(fd)
        except OSError as error:
            raise self._failure(error) from None
        files.mark_as_downloaded(path)
        if member.modified is not None:
            with contextlib.suppress(OSError, OverflowError, ValueError):
                os.utime(path, (member.modified, member.modified))

    def flush(self) -> None:
        try:
            if len(self._paths) > _FLUSHED_ONE_BY_ONE and _flush_drive(self._root):
                return
            for path in self._paths:
                with open(path, "rb+", buffering=0) as file:
                    # The last also empties the drive's own cache.
                    (files.flush if path is self._paths[-1] else os.fsync)(file.fileno())
                self.on_progress(1)
        except OSError as error:
            raise self._failure(error) from None
        for folder in self._folders.values():
            files.flush_folder(Path(folder))

    def _folder(self, parts: tuple[str, ...]) -> str:
        if parts not in self._folders:
            path = os.path.join(self._folder(parts[:-1]), parts[-1])
            self.check_count(len(self._folders) + len(self._paths))
            if not os.path.isdir(path):  # It may be there in another letter case.
                os.mkdir(path)
            self._folders[parts] = path
        return self._folders[parts]

    def _create(self, member: Member, parts: tuple[str, ...]) -> None:
        path = f"{self._folder(parts[:-1])}{os.sep}{parts[-1]}"
        mode = 0o777 if member.mode & 0o100 else 0o666
        name = normpath(member.name)
        if self.in_tar and name in self._files:
            os.unlink(path := self._files[name])
        try:
            self._fd = os.open(path, _CREATE, mode)
        except FileExistsError:
            stem, extension = os.path.splitext(path)
            path = f"{stem} ({self._members}){extension}"
            self._fd = os.open(path, _CREATE, mode)
        self._open, self._files[name] = (member, path), path
        self._paths.append(path)

    def _failure(self, error: OSError) -> DownloadError:
        if error.errno in (errno.EEXIST, errno.ENOTDIR):
            return unsafe("it has a file and a folder of the same name")
        if error.errno in (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ):
            return unsafe("it has a name that this drive does not allow")
        return disk_error(error, os.path.dirname(os.path.dirname(self._root)))


def _flush_drive(folder: str) -> bool:
    """Where the system can, since one call is much faster than thousands."""
    if sys.platform == "linux":
        fd = os.open(folder, os.O_RDONLY)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(fd):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        finally:
            os.close(fd)
    return sys.platform == "linux"
