"""7z without 7-Zip."""

import io
from typing import Any, BinaryIO

import py7zr
from py7zr.exceptions import PasswordRequired, UnsupportedCompressionMethodError
from py7zr.io import NullIO, Py7zIO, WriterFactory

from towline.errors import DownloadError
from towline.postprocess.extractor.joined import Joined
from towline.postprocess.extractor.order import (
    DamagedUnderPassword,
    Member,
    Order,
    WrongPassword,
    damaged,
    needs_seven_zip,
)
from towline.postprocess.extractor.sink import Sink, parts_of


class _Writer(NullIO, WriterFactory):
    """py7zr unpacks one member at a time when it is given an open file."""

    def __init__(self, sink: Sink, members: list[Member]) -> None:
        self.passed = False
        """Some bytes have met their checksum."""
        self._sink, self._written = sink, False
        self._members = {parts_of(member.name): member for member in members}

    def create(self, filename: str) -> Py7zIO:
        self._sink.begin(self._members.get(parts_of(filename)) or Member(filename))
        return self

    def write(self, data: bytes | bytearray) -> int:
        self._sink.write(memoryview(data))
        self._written |= bool(data)
        return len(data)

    def close(self) -> None:
        self._sink.end()
        self.passed = self._written


def unpack(order: Order, password: str | None, sink: Sink) -> None:
    with io.BufferedReader(Joined(order.volumes)) as file:
        _unpack(file, password, sink)


def _unpack(file: BinaryIO, password: str | None, sink: Sink) -> None:
    hidden_names = locked = False
    writer = None
    try:
        try:
            archive = _open(file, None)
        except PasswordRequired:
            hidden_names = True
        if password or hidden_names:
            archive = _open(file, password)
        locked = archive.needs_password()
        members = list(map(_member, archive.files))
        sink.expect(members)
        for member in members:
            if member.kind == "folder":
                sink.add(member)
        writer = _Writer(sink, members)
        archive.extractall(factory=writer)
    except (DownloadError, MemoryError):
        raise
    except PasswordRequired:
        raise WrongPassword from None
    except UnsupportedCompressionMethodError:
        raise needs_seven_zip("this kind of 7z archive") from None
    except Exception as error:  # Each decoder has errors of its own.
        if hidden_names and not writer:
            raise WrongPassword from error
        if locked:
            proven = hidden_names or (writer and writer.passed)
            raise (DamagedUnderPassword() if proven else WrongPassword(or_damaged=True)) from error
        raise damaged() from error


def _open(file: BinaryIO, password: str | None) -> py7zr.SevenZipFile:
    file.seek(0)
    return py7zr.SevenZipFile(file, password=password)


def _member(entry: Any) -> Member:
    special = entry.is_symlink or entry.is_junction or entry.is_socket
    kind = "folder" if entry.is_directory else "other" if special else "file"
    modified = entry.lastwritetime.totimestamp() if entry.lastwritetime is not None else None
    return Member(entry.filename, kind, entry.uncompressed or 0, modified, entry.posix_mode or 0)
