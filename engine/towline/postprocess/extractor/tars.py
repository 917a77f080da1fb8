"""Tar, plain or compressed. tarfile notices neither damage nor a cut by itself, so it only reads the headers."""

import io
import sys
import tarfile
from collections.abc import Callable
from typing import Any

from towline.errors import DownloadError
from towline.postprocess.extractor.joined import Joined
from towline.postprocess.extractor.order import Member, Order, damaged, unsafe
from towline.postprocess.extractor.sink import Sink
from towline.units import MIB

_LARGEST_HEADER = 16 * MIB
_LABEL, _INCREMENTAL_FOLDER = b"V", b"D"


class _Forward:
    """A stream that can be skipped through, and no further than the limits allow."""

    def __init__(self, stream: Any, sink: Sink, progress: Callable[[], None]) -> None:
        self.last_read: bytes = b""
        self._stream, self._sink, self._progress = stream, sink, progress
        self._position = self._overhead = 0

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise damaged()
        while self._position < position and self.read(min(MIB, position - self._position)):
            pass

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LARGEST_HEADER:
            raise unsafe(f"it has a header of more than {_LARGEST_HEADER // MIB} MiB")
        self.last_read = bytes(self._stream.read(size))
        self._position += len(self.last_read)
        self._overhead += len(self.last_read)
        self._sink.check_size(self._overhead - _LARGEST_HEADER)
        return self.last_read

    def readinto(self, buffer: memoryview) -> int:
        count: int = self._stream.readinto(buffer)
        self._position += count
        self._progress()
        return count


def unpack(order: Order, compression: str, sink: Sink) -> None:
    with Joined(order.volumes) as volumes:
        stream = _decompressed(io.BufferedReader(volumes, MIB), compression)
        unpack_stream(stream, sink, lambda: sink.on_progress(volumes.tell() / volumes.size))


def unpack_stream(stream: Any, sink: Sink, progress: Callable[[], None]) -> None:
    source: Any = _Forward(stream, sink, progress)
    sink.in_tar = True
    try:
        archive = tarfile.TarFile(fileobj=source)
        while entry := archive.next():
            if entry.type == _LABEL:
                continue
            member = _member(entry, source.last_read)
            if member.kind != "file":
                sink.add(member)
            elif entry.issparse():
                sink.add(member, tarfile.ExFileObject(archive, entry), entry.size)
            else:
                sink.add(member, source, entry.size)
        if source.last_read != bytes(tarfile.BLOCKSIZE):
            raise damaged("it ends early")
        while source.read(MIB):  # The checksum is at the very end.
            pass
    except (DownloadError, MemoryError):
        raise
    except Exception as error:  # Each decoder has errors of its own.
        raise damaged() from error


def _decompressed(file: io.BufferedReader, compression: str) -> Any:
    if compression == "gzip":
        import gzip

        return gzip.open(file)
    if compression == "bzip2":
        import bz2

        return bz2.open(file)
    if compression == "xz":
        import lzma

        return lzma.open(file)
    return _zstd(file) if compression == "zstd" else file


def _zstd(file: io.BufferedReader) -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    # `zstd --long` needs a window beyond the default limit.
    return zstd.open(file, options={zstd.DecompressionParameter.window_log_max: 31})


def _member(entry: tarfile.TarInfo, header: bytes) -> Member:
    name, is_folder = entry.name, entry.isdir() or entry.type == _INCREMENTAL_FOLDER
    # GNU's incremental archives have a time where others have the start of the path, and tarfile takes it for that.
    if header[257:265] == tarfile.GNU_MAGIC and (time := header[345:356]).isdigit():
        name = name.removeprefix(f"{time.decode()}/")
    kind = "folder" if is_folder else "file" if entry.isreg() else "copy" if entry.islnk() else "other"
    return Member(name, kind, entry.size, entry.mtime, entry.mode, entry.linkname)
