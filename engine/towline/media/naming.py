"""What a stream's file is called, which also decides its container."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from towline.links import host_of, name_in
from towline.media.ffmpeg import Tools
from towline.media.model import Track
from towline.media.qualities import Quality
from towline.transfer.names import safe_name

MUXERS = {
    **dict.fromkeys(("mp4", "m4v", "m4a", "m4b"), "mp4"),
    **dict.fromkeys(("mkv", "mka"), "matroska"),
    "mov": "mov",
    "webm": "webm",
    "ts": "mpegts",
    "mp3": "mp3",
}
"""ffmpeg's name for each extension's container."""
RAW_EXTENSIONS = {"mpegts": "ts", "matroska": "webm"}
_REPLACED = (*MUXERS, "m3u8", "m3u", "mpd", "aac")
_SAYS_NOTHING = re.compile(
    r"(index|master|playlist|manifest|main|stream|video|media|chunklist|prog_index|hls|dash|out(put)?|vod|v?\d{1,4}p?)?",
    re.IGNORECASE,
)
_MAX_FOLDER_NAME = 40


def extension(quality: Quality, tracks: Sequence[Track], tools: Tools | None) -> str:
    """Without ffmpeg the fragments keep their container, which this can only guess."""
    if tools or quality.extension in ("webm", "mp3"):
        return quality.extension
    section = tracks[0].sections[0]
    has_init = section.whole_file or not section.fragments[0].seconds
    return quality.extension if has_init else "aac" if name_in(section.fragments[0].url).endswith(".aac") else "ts"


def stem_for(title: str | None, manifest_name: str, url: str) -> str:
    """Most manifests are called index or master, so a folder's name says more."""
    if title:
        return re.sub(r"[/\\]", "_", title)
    folders = [unquote(part) for part in url.partition("?")[0].split("/")[3:-1]]
    plain = [name for name in reversed(folders) if len(name) <= _MAX_FOLDER_NAME and not re.search("[=~]", name)]
    stems = (os.path.splitext(name)[0] for name in (manifest_name, *plain))
    return next((stem for stem in stems if not _SAYS_NOTHING.fullmatch(stem)), host_of(url).partition(":")[0])


class Names(NamedTuple):
    chosen: str | None
    """By the user."""
    stem: str
    allowed: Sequence[str] = ()
    """The other extensions that a chosen name may keep, since the file can truly be made one."""

    def with_extension(self, natural: str) -> str:
        stem = self.stem
        if self.chosen:
            stem, suffix = os.path.splitext(self.chosen)
            if suffix[1:].lower() in (natural, *self.allowed):
                return safe_name(self.chosen)
            stem = stem if suffix[1:].lower() in _REPLACED else self.chosen
        elif stem.lower().endswith(f".{natural}"):
            return safe_name(stem)
        return safe_name(f"{safe_name(stem)}.{natural}")


def containers_for(quality: Quality) -> list[str]:
    """The extensions whose containers take these tracks without re-encoding."""
    if MUXERS.get(quality.extension) != "mp4":
        return ["mkv", "mka"]
    return ["mp4", "m4v", "m4a", "m4b", "mov", "mkv", "mka", *([] if quality.subtitles else ["ts"])]
