"""Reads the few MP4 boxes (ISO 14496-12) that Towline needs, which is far quicker than starting ffprobe."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LONGEST_HEADER = 16
"""A box starts with its size and its name. A size of 1 means that the real one follows, in 64 bits."""
_SAME_CODEC = {"avc3": "avc1", "hev1": "hvc1"}
# In an stsd box, the boxes that describe the pictures begin here.
_AFTER_VISUAL_ENTRY = 94
# The two bytes with the profile, the rate and the channels, after their descriptor's tag and length.
_AAC_CONFIGURATION = re.compile(rb"\x05\x80\x80\x80.(..)", re.DOTALL)


class Movie(NamedTuple):
    seconds: float
    pictures: str | None
    """Their codec."""
    sound: tuple[object, ...] | None
    """The first track's codec, then what else its decoder is told only once."""
    hevc_parameters: bytes = b""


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


def decode_time(track: bytes) -> int | None:
    """When a traf box begins, in its track's ticks."""
    return next((int.from_bytes(box[4:12]) for box in boxes(track, b"tfdt")), None)


def decode_times(start: bytes) -> dict[bytes, int]:
    """Of a fragment's tracks, by their ids."""
    return {
        header[4:8]: time
        for track in boxes(next(boxes(start, b"moof"), b""), b"traf")
        if (time := decode_time(track)) is not None
        for header in boxes(track, b"tfhd")
    }


def describe(path: Path) -> Movie:
    """Of a file that ffmpeg wrote."""
    index, pictures, sound, parameters = _index(path), None, None, b""
    for media in boxes(index, b"moov", b"trak", b"mdia"):
        kind, entry = next(boxes(media, b"hdlr"))[8:12], next(boxes(media, b"minf", b"stbl", b"stsd"))
        codec = entry[12:16].decode("latin-1")
        if kind == b"vide":
            pictures, parameters = _SAME_CODEC.get(codec, codec), b"".join(boxes(entry[_AFTER_VISUAL_ENTRY:], b"hvcC"))
        elif kind == b"soun" and not sound:
            sound = codec, timing(next(boxes(media, b"mdhd")))[0], b"".join(_AAC_CONFIGURATION.findall(entry))
    timescale, ticks = timing(next(boxes(index, b"moov", b"mvhd")))
    return Movie(ticks / timescale, pictures, sound, parameters)


def _index(path: Path) -> bytes:
    """The file's moov box, without reading the media before it."""
    with path.open("rb") as file:
        while (size := box_size(header := file.read(LONGEST_HEADER))) >= 8:
            if header[4:8] == b"moov":
                return header + file.read(size - len(header))
            file.seek(size - len(header), os.SEEK_CUR)
    return b""
