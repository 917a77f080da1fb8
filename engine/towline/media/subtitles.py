"""Makes one WebVTT file of a track's fragments, which may be WebVTT, SubRip or TTML, bare or in MP4."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from towline.media import containers
from towline.media.model import refusal
from towline.media.mp4 import boxes, decode_time, timing

_TIME = r"(?:(\d{1,6}):)?(\d\d):(\d\d)[.,](\d{3})"
_CUE = re.compile(rf"^{_TIME}[ \t]+-->[ \t]+{_TIME}.*\n((?:.+(?:\n|\Z))*)", re.MULTILINE)
# As in "I <3 you". A WebVTT reader would drop the rest of the cue.
_NO_TAG = re.compile(r"<(?![\w/][^<>\n]*>)")
_CLOCK_WRAP = (1 << 33) / containers.TICKS_PER_SECOND


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def _seconds(parts: Iterable[str | None]) -> float:
    hours, minutes, seconds, thousandths = (int(part or 0) for part in parts)
    return 3600 * hours + 60 * minutes + seconds + thousandths / 1000


def read_cues(fragments: Iterable[bytes], media_start: Callable[[], float]) -> Iterator[Cue]:
    """Of one section, timed from its start. `media_start` is what the pictures' clock reads then."""
    timescale, usual_ticks = 1000, 0
    try:
        for data in fragments:
            if containers.format_of(data) != "mp4":
                yield from _text_cues(data, media_start)
                continue
            for header in boxes(data, b"moov", b"trak", b"mdia", b"mdhd"):
                timescale, _ = timing(header)
            for defaults in boxes(data, b"moov", b"mvex", b"trex"):
                [usual_ticks] = struct.unpack_from(">I", defaults, 12)
            for index, samples in zip(boxes(data, b"moof", b"traf"), boxes(data, b"mdat"), strict=False):
                found = _sample_cues(index, samples, timescale, usual_ticks)
                yield from (Cue(cue.start - media_start(), cue.end - media_start(), cue.text) for cue in found)
    except (ValueError, SyntaxError, struct.error, IndexError, ZeroDivisionError, RecursionError):
        raise refusal("The stream's subtitles cannot be read.") from None


def _text_cues(data: bytes, media_start: Callable[[], float]) -> Iterator[Cue]:
    text = _from_ttml(data) if data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<") else data.decode(errors="replace")
    text, shift = re.sub(r"\r\n?", "\n", text), 0.0
    if mapping := re.search(r"^X-TIMESTAMP-MAP=.*", text, re.MULTILINE):
        ticks, local = re.search(r"MPEGTS:(\d{1,12})", mapping[0]), re.search(f"LOCAL:{_TIME}", mapping[0])
        ahead = (int(ticks[1]) / containers.TICKS_PER_SECOND if ticks else 0) - media_start()
        shift = (ahead + _CLOCK_WRAP / 4) % _CLOCK_WRAP - _CLOCK_WRAP / 4 - (_seconds(local.groups()) if local else 0)
    for found in _CUE.finditer(text):
        yield Cue(_seconds(found.groups()[:4]) + shift, _seconds(found.groups()[4:8]) + shift, found[9].strip())


def _from_ttml(data: bytes) -> str:
    from defusedxml import ElementTree
    from yt_dlp.utils import dfxp2srt

    # yt-dlp's parser would expand entities, and calls a document without cues invalid.
    has_cues = ElementTree.fromstring(data).find(".//{*}p") is not None
    return dfxp2srt(data) if has_cues else ""


def _sample_cues(index: bytes, samples: bytes, timescale: int, usual_ticks: int) -> Iterator[Cue]:
    """ISO 14496-30: a sample is a TTML document, or boxes with the WebVTT cues that show while it lasts."""
    if samples.lstrip().startswith(b"<"):
        for document in re.findall(rb"<(?:\w+:)?tt[\s>].*?</(?:\w+:)?tt>", samples, re.DOTALL):
            yield from _text_cues(document, lambda: 0)
        return
    time, position = decode_time(index) or 0, 0
    for ticks, size in _samples(index, usual_ticks, len(samples)):
        for payload in boxes(samples[position : position + size], b"vttc", b"payl"):
            yield Cue(time / timescale, (time + ticks) / timescale, payload.decode(errors="replace").strip())
        time, position = time + ticks, position + size


def _samples(index: bytes, usual_ticks: int, total: int) -> Iterator[tuple[int, int]]:
    """Each one's duration and size."""

    def fields(box: bytes, position: int, widths: dict[int, int]) -> tuple[dict[int, int], int]:
        """Those that the box's flags say are there."""
        found = {}
        for flag, width in widths.items():
            if int.from_bytes(box[1:4]) & flag:
                found[flag], position = int.from_bytes(box[position : position + width]), position + width
        return found, position

    # The flags of tfhd: 0x8 a default duration, 0x10 a default size. Of trun: 0x100 a duration, 0x200 a size.
    defaults, _ = fields(next(boxes(index, b"tfhd"), b""), 8, {0x1: 8, 0x2: 4, 0x8: 4, 0x10: 4})
    for run in boxes(index, b"trun"):
        _, position = fields(run, 8, {0x1: 4, 0x4: 4})
        for _ in range(min(int.from_bytes(run[4:8]), total)):
            own, position = fields(run, position, {0x100: 4, 0x200: 4, 0x400: 4, 0x800: 4})
            yield own.get(0x100, defaults.get(0x8, usual_ticks)), own.get(0x200, defaults.get(0x10, total))


def to_webvtt(cues: Iterable[Cue]) -> bytes | None:
    """None without cues. One that spans fragments is in each of them, whole or cut, and comes out once."""
    merged: list[Cue] = []
    places: dict[str, int] = {}
    for cue in sorted(cue for cue in cues if cue.text and cue.end > max(0, cue.start)):
        if (place := places.get(cue.text)) is not None and cue.start <= merged[place].end + 0.001:
            merged[place] = merged[place]._replace(end=max(cue.end, merged[place].end))
        else:
            places[cue.text] = len(merged)
            merged.append(cue)
    blocks = (f"{_stamp(cue.start)} --> {_stamp(cue.end)}\n{_NO_TAG.sub('&lt;', cue.text)}\n" for cue in merged)
    return "\n".join(["WEBVTT\n", *blocks]).encode() if merged else None


def _stamp(seconds: float) -> str:
    whole, thousandths = divmod(round(max(0, seconds) * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{thousandths:03}"
