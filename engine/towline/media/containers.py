"""Tells from a fragment's bytes what it is, and whether all of it is there."""

import re
from collections.abc import Iterator

from towline.media import mp4

_PACKET = 188
_SYNC = 0x47
_PROGRAM_MAP = b"\x02"
_SOUND_FRAME = re.compile(rb"\x00\x00\x01[\xbd\xc0-\xdf].{5}", re.DOTALL)
_ADTS = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]..", re.DOTALL)
_METADATA_TYPES = (0x15, 0x86)  # ID3 tags, and the marks for advertisements.
# Some hosts put a small picture before the packets.
_LONGEST_DISGUISE = 8192
_PACKETS = re.compile(rb"(?:G.{187}){4}G", re.DOTALL)
_FIRST_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"sidx", b"emsg", b"prft", b"free", b"skip", b"uuid", b"mdat")
_WEBM_STARTS = (b"\x1a\x45\xdf\xa3", b"\x1f\x43\xb6\x75")
_SUBTITLES = re.compile(rb"\A(\xef\xbb\xbf)?\s*(WEBVTT|\Z)|\d\d[.,]\d{3}\s+-->|<(\w+:)?tt[\s>]")
_TEXT = re.compile(rb"[\t\n\r -~\x80-\xff]*")
_CLOCK_OWNER = b"com.apple.streaming.transportStreamTimestamp\0"
TICKS_PER_SECOND = 90_000
PACKED_AUDIO = ("aac", "mp3", "ac3", "eac3")


def lead_in(start: bytes) -> int:
    """How many bytes come before the media: ID3 tags, or a disguise."""
    length = 0
    while start[length : length + 3] == b"ID3" and len(start) >= length + 10:
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(start[length + 6 : length + 10])))
        length += 10 + size + 10 * bool(start[length + 5] & 0x10)
    if length or _format_at(start):
        return length
    packets = _PACKETS.search(start, 0, _LONGEST_DISGUISE)
    return packets.start() if packets else 0


def format_of(start: bytes) -> str | None:
    """ffmpeg's name for it. None for anything else, such as an error page."""
    return _format_at(start[(skipped := lead_in(start)) : skipped + 5 * _PACKET])


def _format_at(data: bytes) -> str | None:
    if data[4:8] in _FIRST_BOXES and not _TEXT.fullmatch(data[:4]):
        return "mp4"
    if data.startswith(_WEBM_STARTS):
        return "matroska"
    if data.startswith((b"FLV\x01", b"OggS\0")):
        return data[:3].decode().lower()
    if len(data) >= _PACKET and set(data[: 5 * _PACKET : _PACKET]) == {_SYNC} and not _TEXT.fullmatch(data[:_PACKET]):
        return "mpegts"
    if len(data) > 6 and data[0] == 0xFF and data[1] >= 0xE0 and data[1] != 0xFE:  # FF FE starts UTF-16 text.
        return "mp3" if data[1] & 0x06 else "aac"
    if len(data) > 6 and data.startswith(b"\x0b\x77"):
        return "eac3" if data[5] >> 3 > 10 else "ac3"
    return None


def is_subtitles(start: bytes) -> bool:
    return bool(_SUBTITLES.search(start[:4096])) or format_of(start) == "mp4"


def is_encrypted(start: bytes) -> bool:
    """An init section that declares Common Encryption, which a playlist need not mention."""
    return start[4:8] == b"ftyp" and b"sinf" in start and b"tenc" in start


def packed_clock(start: bytes) -> float | None:
    """When packed audio begins. It has no timestamps but this one, in an ID3 tag."""
    _, found, rest = start[: lead_in(start)].partition(_CLOCK_OWNER)
    return int.from_bytes(rest[:8]) / TICKS_PER_SECOND if found else None


def _beginnings(start: bytes) -> Iterator[tuple[int, bytes]]:
    """The stream id and payload of each MPEG-TS packet in which a table or a frame begins."""
    for position in range(lead_in(start), len(start) - _PACKET + 1, _PACKET):
        if start[position + 1] & 0x40:
            packet = start[position : position + _PACKET]
            yield int.from_bytes(packet[1:3]) % 8192, packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]


def declared_streams(start: bytes) -> set[tuple[int, int]]:
    """The type and id of each stream in the first program map (ISO 13818-1). Empty where there is none."""
    for _, payload in _beginnings(start):
        if payload and (table := payload[1 + payload[0] :]).startswith(_PROGRAM_MAP):
            table = table[: int.from_bytes(table[1:3]) % 4096 - 1]  # Without its CRC.
            entries, streams = table[12 + int.from_bytes(table[10:12]) % 4096 :], set()
            while len(entries) >= 5:
                streams.add((entries[0], int.from_bytes(entries[1:3]) % 8192))
                entries = entries[5 + int.from_bytes(entries[3:5]) % 4096 :]
            return {stream for stream in streams if stream[0] not in _METADATA_TYPES}
    return set()


def has_sound(start: bytes) -> bool:
    return any(_SOUND_FRAME.match(payload) for _, payload in _beginnings(start))


def first_sound(start: bytes) -> dict[int, int]:
    """The id of the first stream that has an AAC frame here, with that frame's profile, rate and channels."""
    for stream, payload in _beginnings(start):
        if _SOUND_FRAME.match(payload) and _ADTS.match(frame := payload[9 + payload[8] :]):
            return {stream: int.from_bytes(frame[2:4]) & 0xFDC0}
    return {}


class Framing:
    """Follows a fragment's packets or boxes as its blocks go by."""

    def __init__(self, start: bytes) -> None:
        self._format, self._next = format_of(start), lead_in(start)
        """`_next` is where the next box, or the first packet, starts."""
        self._position = 0
        self._tail = b""
        self._open_ended = False

    def feed(self, block: bytes) -> None:
        if self._format == "mp4":
            self._follow_boxes(memoryview(self._tail + block), self._position - len(self._tail))
        self._position += len(block)
        self._tail = (self._tail + block[-_PACKET:])[-_PACKET:]

    def _follow_boxes(self, data: memoryview, base: int) -> None:
        while not self._open_ended and len(header := bytes(data[self._next - base :][: mp4.LONGEST_HEADER])) >= 8:
            if int.from_bytes(header[:4]) == 1 and len(header) < mp4.LONGEST_HEADER:
                return  # The rest of its size is in the next block.
            size = mp4.box_size(header)
            self._open_ended = size < 8
            self._next += size

    @property
    def cut_short(self) -> bool:
        if self._format == "mp4":
            return not self._open_ended and self._next != self._position
        if self._format == "mpegts" and (rest := (self._position - self._next) % _PACKET):
            return self._tail[-rest] == _SYNC  # Anything else is padding.
        return False
