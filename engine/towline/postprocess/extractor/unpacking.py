"""Chooses the back end by the archive's first bytes, and tries the passwords."""

import io
import os
import shutil
import struct
from collections.abc import Callable
from functools import partial

from towline.errors import DownloadError, ErrorKind
from towline.postprocess.extractor import sevenzip
from towline.postprocess.extractor.joined import Joined, unreadable
from towline.postprocess.extractor.order import (
    FILES,
    DamagedUnderPassword,
    Order,
    WrongPassword,
    damaged,
    needs_seven_zip,
    volume_missing,
)
from towline.postprocess.extractor.sink import Sink

_SIGNATURES = {
    b"Rar!\x1a\x07": "rar",
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"PK\x03\x04": "zip",
    b"PK\x07\x08": "zip",
    b"\x1f\x8b": "gzip",
    b"BZh": "bzip2",
    b"\xfd7zXZ\0": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",
}
_ZIP_END, _ZIP_END_WITHIN = b"PK\x05\x06", 66_000
_ZIP_AFTER_STUB = "zip after a stub"
"""A script or a program comes first, and 7-Zip may take that for damage."""
_BackEnd = Callable[[str | None, Sink], None]


def unpack(order: Order, on_progress: Callable[[float], None]) -> int:
    """Return how many members were left out."""
    back_end, root = _back_end(order), os.path.join(order.staging, FILES)
    or_damaged = surely_damaged = False
    passwords: list[str | None] = [*order.passwords] or [None]
    for password in passwords:
        on_progress(0)
        sink = Sink(root, order.max_size, shutil.disk_usage(order.staging).free, on_progress)
        try:
            back_end(password, sink)
        except WrongPassword as wrong:
            or_damaged |= wrong.or_damaged
        except DamagedUnderPassword:
            surely_damaged = True
        else:
            sink.flush()
            return sink.left_out
        sink.end()
        shutil.rmtree(root)
    if surely_damaged:
        raise damaged()
    problem = "No known password opens the archive" if order.passwords else "The archive needs a password"
    raise DownloadError(ErrorKind.WRONG_PASSWORD, f"{problem}{', or it is damaged' if or_damaged else ''}.")


def _back_end(order: Order) -> _BackEnd:
    kind = _kind(order)
    if kind == "rar" and not order.reads_rar:
        raise needs_seven_zip("RAR")
    if order.seven_zip and kind in ("rar", "7z", "zip"):
        return partial(sevenzip.unpack, order)
    if order.seven_zip and kind in ("gzip", "bzip2", "xz") and len(order.volumes) == 1:
        return lambda _, sink: sevenzip.unpack_tar(order, kind, sink)
    if kind in ("zip", _ZIP_AFTER_STUB):
        from towline.postprocess.extractor import zips

        return partial(zips.unpack, order)
    if kind == "7z":
        from towline.postprocess.extractor import sevens

        return partial(sevens.unpack, order)
    from towline.postprocess.extractor import tars

    return lambda _, sink: tars.unpack(order, kind, sink)


def _kind(order: Order) -> str:
    try:
        volumes = Joined(order.volumes)
    except FileNotFoundError as error:
        name = os.path.basename(error.filename)
        raise DownloadError(ErrorKind.VOLUME_MISSING, f"{name} is no longer in its folder.") from None
    except OSError as error:
        raise unreadable(error, error.filename) from None
    with io.BufferedReader(volumes) as file:
        head = file.read(512)
        file.seek(max(0, volumes.size - _ZIP_END_WITHIN))
        tail = file.read()
    extension = order.names[order.opened].rpartition(".")[2].lower()
    by_name = extension if extension in ("zip", "7z", "rar") else "tar"
    found = next((kind for signature, kind in _SIGNATURES.items() if head.startswith(signature)), by_name)
    kind = "tar" if head[257:262] == b"ustar" else found
    if _lacks_volumes(order, kind, volumes, head, tail):
        raise volume_missing()
    return _ZIP_AFTER_STUB if kind == "zip" and not head.startswith(b"PK") else kind


def _lacks_volumes(order: Order, kind: str, volumes: Joined, head: bytes, tail: bytes) -> bool:
    """Every tool takes these for damage, which would cost a new download."""
    _, zip_ends, end_record = tail.rpartition(_ZIP_END)
    if kind == "zip" and order.names[-1].lower().endswith(".zip"):
        last_volume = int.from_bytes(end_record[:2], "little") if zip_ends and len(end_record) >= 18 else 0
        return len(order.volumes) <= last_volume < 0xFFFF
    # Slices are of one size, and only the last is shorter.
    if not order.names[-1][-3:].isdigit() or volumes.size - volumes.starts[-2] != volumes.starts[1]:
        return False
    if kind == "7z" and len(head) >= 32:
        return bool(32 + sum(struct.unpack_from("<QQ", head, 12)) > volumes.size)
    return kind == "zip" and not zip_ends
