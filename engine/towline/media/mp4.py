"""Reads the few MP4 boxes (ISO 14496-12) that Towline needs, which is far quicker than starting ffprobe."""

import os
from collections.abc import Iterator
from pathlib import Path

LONGEST_HEADER = 16
"""A box starts with its size and its name. A size of 1 means that the real one follows, in 64 bits."""


def box_size(header: bytes) -> int:
    """With the header. Under 8 where the box has no stated end."""
    size = int.from_bytes(header[:4])
    return int.from_bytes(header[8:LONGEST_HEADER]) if size == 1 else size


def boxes(data: bytes, name: bytes, *deeper: bytes) -> Iterator[bytes]:
    """The contents of every box at this path."""
    position = 0
    while (size := box_size(header := data[position : position + LONGEST_HEADER])) >= 8:
        if header[4:8] == name:
            body = data[position + (LONGEST_HEADER if int.from_bytes(header[:4]) == 1 else 8) : position + size]
            yield from boxes(body, *deeper) if deeper else [body]
        position += size


def timing(header: bytes) -> tuple[int, int]:
    """The ticks per second and the duration in ticks, from an mvhd or mdhd box."""
    start, width = (20, 8) if header[0] else (12, 4)  # By the box's version.
    return int.from_bytes(header[start : start + 4]), int.from_bytes(header[start + 4 : start + 4 + width])


def seconds(path: Path) -> float:
    timescale, ticks = timing(next(boxes(_index(path), b"moov", b"mvhd")))
    return ticks / timescale


def has_pictures(path: Path) -> bool:
    return any(handler[8:12] == b"vide" for handler in boxes(_index(path), b"moov", b"trak", b"mdia", b"hdlr"))


def _index(path: Path) -> bytes:
    """The file's moov box, without reading the media before it."""
    with path.open("rb") as file:
        while (size := box_size(header := file.read(LONGEST_HEADER))) >= 8:
            if header[4:8] == b"moov":
                return header + file.read(size - len(header))
            file.seek(size - len(header), os.SEEK_CUR)
    return b""
