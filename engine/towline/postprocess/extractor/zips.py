"""Zip without 7-Zip: plain, ZipCrypto, AES and split."""

import io
import stat
import struct
import time
from typing import Any

import pyzipper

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
from towline.postprocess.extractor.sink import Sink

_ENCRYPTED, _UTF8 = 0x1, 0x800
_UNIX = 3
_LOCATOR = struct.Struct("<4sLQL")


class _OneDisk(io.BufferedReader):
    """The library refuses a ZIP64 archive whose locator admits to several volumes."""

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if size == _LOCATOR.size and data.startswith(b"PK\x06\x07"):
            signature, _, offset, _ = _LOCATOR.unpack(data)
            return _LOCATOR.pack(signature, 0, offset, 1)
        return data


def unpack(order: Order, password: str | None, sink: Sink) -> None:
    with Joined(order.volumes) as volumes:
        _unpack(volumes, password, sink)


def _unpack(volumes: Joined, password: str | None, sink: Sink) -> None:
    locked, proven = False, False
    try:
        archive = pyzipper.AESZipFile(_OneDisk(volumes))
        entries = archive.infolist()
        _shift_to_volumes(archive, volumes)
        _refuse_inner_zip(entries, volumes)
        members = list(map(_member, entries))
        sink.expect(members)
        for entry, member in zip(entries, members, strict=True):
            if member.kind != "file":
                sink.add(member)
                continue
            if (locked := bool(entry.flag_bits & _ENCRYPTED)) and not password:
                raise WrongPassword
            with _open(archive, entry, password) as source:
                # AES checks 16 bits of the password, and the old cipher only 8.
                proven |= bool(locked and entry.wz_aes_version)
                sink.add(member, source)
            proven |= locked and member.size > 0
    except (DownloadError, WrongPassword, MemoryError):
        raise
    except NotImplementedError:
        raise needs_seven_zip("this kind of zip") from None
    except Exception as error:  # Each decoder has errors of its own.
        if locked:
            raise (DamagedUnderPassword() if proven else WrongPassword(or_damaged=True)) from error
        raise damaged() from error


def _shift_to_volumes(archive: Any, volumes: Joined) -> None:
    """In a split zip, an offset counts from the start of a volume. The library takes it for the directory's."""
    library = pyzipper.zipfile
    end_record = library._EndRecData(archive.fp)
    if end_record[library._ECD_DISK_NUMBER]:
        shift = archive.start_dir - end_record[library._ECD_OFFSET]
        for entry in archive.infolist():
            entry.header_offset += volumes.starts[entry.volume] - shift


def _refuse_inner_zip(entries: list[Any], volumes: Joined) -> None:
    """Where a zip's end is cut off, the library finds the end of a zip inside it, and takes the rest for a stub."""
    first = min((entry.header_offset for entry in entries), default=volumes.size)
    volumes.seek(0)
    if first and volumes.read(4) == b"PK\x03\x04":
        raise damaged("it ends early")


def _open(archive: Any, entry: Any, password: str | None) -> Any:
    try:
        return archive.open(entry, pwd=password.encode() if password else None)
    except NotImplementedError:
        raise
    except RuntimeError:
        raise WrongPassword from None


def _member(entry: Any) -> Member:
    name, mode = entry.filename, entry.external_attr >> 16 if entry.create_system == _UNIX else 0
    if not entry.flag_bits & _UTF8:
        # Many programs write UTF-8 without saying so.
        guess = name.encode("cp437", "replace").decode(errors="replace")
        name = name if "\ufffd" in guess or "?" in guess else guess
    plain = stat.S_IFMT(mode) in (0, stat.S_IFREG, stat.S_IFIFO)  # `zip` records the pipe that it read from.
    kind = "folder" if name.endswith(("/", "\\")) or stat.S_ISDIR(mode) else "file" if plain else "other"
    return Member(name, kind, entry.file_size, time.mktime(time.struct_time((*entry.date_time, 0, 0, -1))), mode)
