"""HLS playlists (RFC 8216), read by the m3u8 package."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from m3u8 import parser

from towline.links import name_in
from towline.media import model, qualities
from towline.media.model import Fragment, Key, Kind, Rendition, Section
from towline.media.qualities import Quality
from towline.sources.base import Range

_SOUND_CODECS = ("mp4a", "ac-3", "ec-3", "ac-4", "opus", "flac", "alac", "mp3")
# The parser raises on any tag that it knows and finds odd, so it is shown only those that matter here.
_NEEDED = re.compile(
    r"[^#]|#EXTINF:|#EXT-X-(ENDLIST|GAP$|DISCONTINUITY$"
    r"|(BYTERANGE|KEY|MAP|MEDIA|MEDIA-SEQUENCE|PLAYLIST-TYPE|STREAM-INF):)"
)
_DURATION = re.compile(r"#EXTINF: *[^ ,]*")
_DEFINITION = re.compile(r"^#EXT-X-DEFINE:(.*)$", re.MULTILINE)
_VARIABLE = re.compile(r"\{\$([\w-]+)\}")
_MAX_SUBSTITUTED = 64 << 20
_ODDITIES = (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError)
_Entry = dict[str, Any]


def is_playlist(start: bytes) -> bool:
    return start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"#EXTM3U")


def variables(data: bytes, url: str, inherited: Mapping[str, str]) -> dict[str, str]:
    """What a playlist defines, for itself and for the playlists that it names."""
    defined, query = dict(inherited), dict(parse_qsl(urlsplit(url).query))
    for line in _DEFINITION.findall(_text(data)):
        stated = dict(re.findall(r'([A-Z]+)="([^"]*)"', line))
        if "NAME" in stated:
            defined[stated["NAME"]] = stated.get("VALUE", "")
        elif (name := stated.get("QUERYPARAM", "")) in query:
            defined[name] = query[name]
    return defined


def read_qualities(data: bytes, url: str) -> list[Quality]:
    try:
        playlist = _parse(data, url, {})
        if playlist["playlists"] or (playlist["media"] and not playlist["segments"]):
            return _variants(playlist, url)
        sections = _sections(playlist, url)
    except _ODDITIES:
        raise model.malformed("a tag in it is malformed") from None
    suffixes = {name_in(section.fragments[0].url).rpartition(".")[2].lower() for section in sections}
    kind = Kind.AUDIO if suffixes <= {"aac", "mp3", "ac3", "ec3", "m4a"} else Kind.VIDEO
    return [Quality((Rendition(kind, lambda: sections, extension="mp3" if suffixes == {"mp3"} else "mp4"),))]


def read_sections(data: bytes, url: str, inherited: Mapping[str, str]) -> list[Section]:
    try:
        playlist = _parse(data, url, inherited)
        if playlist["playlists"]:
            raise model.malformed("one list of qualities leads to another")
        return _sections(playlist, url)
    except _ODDITIES:
        raise model.malformed("a tag in it is malformed") from None


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="surrogateescape")


def _parse(data: bytes, url: str, inherited: Mapping[str, str]) -> _Entry:
    text = _text(data)
    if defined := variables(data, url, inherited):
        if sum(len(defined.get(name, "")) for name in _VARIABLE.findall(text)) > _MAX_SUBSTITUTED:
            raise model.malformed("its variables are too long")
        text = _VARIABLE.sub(lambda match: defined.get(match[1], match[0]), text)
    lines = (found[0].strip() for found in re.finditer(r"[^\r\n]+", text))
    needed = "\n".join(_with_durations(filter(_NEEDED.match, lines)))
    playlist: _Entry = parser.parse(needed, custom_tags_parser=_note_init_key)
    return playlist


def _with_durations(lines: Iterable[str]) -> Iterator[str]:
    """The parser passes over a fragment that has no duration, which would leave a hole in the film."""
    announced, ended, count = False, False, 0
    for line in lines:
        if line.startswith("#"):
            announced |= line.startswith(("#EXTINF:", "#EXT-X-STREAM-INF:"))
            ended |= line.startswith("#EXT-X-ENDLIST")
            # What follows the duration is of no use, and the parser trips over attributes or a U+2028 in it.
            yield duration[0] if (duration := _DURATION.match(line)) else line
        elif announced or not ended:
            if (count := count + 1) > model.MAX_FRAGMENTS:
                raise model.too_long()
            yield line if announced else f"#EXTINF:0\n{line}"
            announced = False


def _note_init_key(line: str, number: int, playlist: _Entry, state: _Entry) -> bool:
    """An init section is encrypted by the key in force where it is named, which the parser does not record."""
    if line.startswith("#EXT-X-MAP"):
        playlist.setdefault("init_keys", []).append(state["current_key"])
    return False


def _variants(playlist: _Entry, url: str) -> list[Quality]:
    if len(playlist["playlists"]) + len(playlist["media"]) > model.MAX_RENDITIONS:
        raise model.too_wide()
    groups: dict[tuple[str, str], list[Rendition | None]] = {}
    for entry in sorted(playlist["media"], key=lambda entry: entry.get("default") != "YES"):
        if kind := {"AUDIO": Kind.AUDIO, "SUBTITLES": Kind.TEXT}.get(entry.get("type")):
            # Without an address, the sound is in with the pictures.
            link = model.address(url, entry["uri"]) if entry.get("uri") else None
            rendition = Rendition(kind, link, language=entry.get("language"), title=entry.get("name")) if link else None
            groups.setdefault((kind, entry.get("group_id", "")), []).append(rendition)
    offered = []
    for variant in playlist["playlists"]:
        facts, main = variant["stream_info"], _variant(variant, url)
        sounds = groups.get((Kind.AUDIO, facts.get("audio")), []) if main.kind is Kind.VIDEO else []
        subtitles = list(filter(None, groups.get((Kind.TEXT, facts.get("subtitles")), [])))
        quality = qualities.with_subtitles([main, *filter(None, sounds[:1])], subtitles)
        offered.append((quality, [Quality((sound,)) for sound in sounds if sound]))
    sounds_by_quality = dict(offered)
    ranked = qualities.by_size(sounds_by_quality)[: 2 * qualities.MAX_QUALITIES]
    return qualities.listed([*(sound for quality in ranked for sound in sounds_by_quality[quality]), *ranked])


def _variant(variant: _Entry, url: str) -> Rendition:
    facts = variant["stream_info"]
    size = re.search(r"[xX]([0-9]{1,5})", facts.get("resolution", ""))
    codecs = facts.get("codecs", "").lower().split(",")
    only_sound = not size and all(codec.strip().startswith(_SOUND_CODECS) for codec in codecs)
    return Rendition(
        Kind.AUDIO if only_sound else Kind.VIDEO,
        model.address(url, variant["uri"]),
        int(size[1]) if size else None,
        max(0, min(1 << 40, facts.get("average_bandwidth") or facts.get("bandwidth") or 0)),
    )


def _sections(playlist: _Entry, url: str) -> list[Section]:
    for key in filter(None, playlist["keys"]):
        if key["method"].upper() not in ("NONE", "AES-128") or key.get("keyformat", "identity") != "identity":
            raise model.protected()
    if not playlist["is_endlist"] and playlist["playlist_type"] != "vod":
        raise model.live()
    init_keys = dict(zip(map(id, playlist["segment_map"]), playlist.get("init_keys", []), strict=True))
    sections: list[Section] = []
    init, broken, range_end = None, True, 0
    for sequence, entry in enumerate(playlist["segments"], playlist["media_sequence"]):
        if "uri" not in entry:
            raise model.malformed("its last entry has no address")
        span = _span(entry.get("byterange"), range_end)
        range_end = (span and span.end) or 0
        broken |= entry["discontinuity"]
        if entry["gap_tag"]:
            continue
        if broken or entry.get("init_section") != init:
            init, broken = entry.get("init_section"), False
            sections.append(Section([_fragment(init, init_keys[id(init)], url, sequence, 0)] if init else []))
        fragment = _fragment(entry, entry.get("key"), url, sequence, span.start if span else 0)
        sections[-1].fragments.append(fragment)
    if not sections:
        raise model.malformed("it lists no fragments")
    return sections


def _fragment(entry: _Entry, key: _Entry | None, url: str, sequence: int, offset: int) -> Fragment:
    cipher = None
    if key and key["method"].upper() != "NONE":
        iv = int(key["iv"], 16) if key.get("iv") else sequence
        cipher = Key(model.address(url, key["uri"]), iv.to_bytes(16))
    seconds = model.duration(None if entry.get("duration") == -1 else entry.get("duration"))  # M3U's "unknown".
    return Fragment(model.address(url, entry["uri"]), seconds, _span(entry.get("byterange"), offset), cipher)


def _span(text: str | None, follows: int) -> Range | None:
    """`LENGTH@START`. Without a start it follows the last range."""
    if not text:
        return None
    length, _, stated = text.partition("@")
    start = int(stated) if stated else follows
    return model.byte_range(start, start + int(length))
