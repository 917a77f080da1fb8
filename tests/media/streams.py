"""Tiny streams made with ffmpeg, once per run, for the engine's tests and the browsers'.

`serve(origin, "master")` puts one on a test origin and returns its manifest's URL. `assert_plays` checks a download.
"""

import functools
import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.origin import faults
from tests.support import names, need

SECONDS = 6
KEY, IV = bytes(range(16)), "0f0e0d0c0b0a09080706050403020100"
_TYPES = {".m3u8": "application/vnd.apple.mpegurl", ".mpd": "application/dash+xml", ".vtt": "text/vtt"}
_H264 = "-c:v libx264 -preset veryfast -g 10 -sc_threshold 0 -pix_fmt yuv420p"
_HLS = "-c copy -f hls -hls_time 1 -hls_playlist_type vod"
_DASH = "-c copy -f dash -seg_duration 1"
_ONE = "-i {source} -map 0:0 -map 0:2"
_SMALL = "-i {source} -map 0:1 -map 0:2"
_RECIPES = {
    # Heights of 180 and 90, with separate audio and subtitles.
    "master": f"-i {{source}} -map 0 {_HLS} -hls_segment_filename %v/%d.ts -var_stream_map {{groups}} %v/index.m3u8",
    "ts": f"{_ONE} {_HLS} index.m3u8",
    "small": f"{_SMALL} {_HLS} index.m3u8",
    "ranges": f"{_ONE} {_HLS} -hls_flags single_file index.m3u8",
    "fmp4": f"{_ONE} {_HLS} -hls_segment_type fmp4 index.m3u8",
    "fmp4-ranges": f"{_ONE} {_HLS} -hls_segment_type fmp4 -hls_flags single_file index.m3u8",
    "aes": f"{_ONE} {_HLS} -hls_key_info_file {{key_info}} index.m3u8",
    "audio": f"-i {{source}} -map 0:2 {_HLS} index.m3u8",
    "packed-audio": "-i {source} -map 0:2 -c copy -f segment -segment_time 1 -segment_list index.m3u8 %d.aac",
    "dash": f"-i {{source}} -map 0 {_DASH} index.mpd",
    "dash-numbers": f"{_ONE} {_DASH} -use_timeline 0 index.mpd",
    "dash-times": f"-i {{source}} -map 0:0 {_DASH} -media_seg_name $RepresentationID$-$Time$.m4s index.mpd",
    "dash-list": f"{_ONE} {_DASH} -use_template 0 -use_timeline 0 index.mpd",
    "dash-ranges": f"{_ONE} {_DASH} -single_file 1 index.mpd",
    "dash-webm": f"{_SMALL} -c:v libvpx -deadline realtime -g 10 -c:a libopus -f dash -seg_duration 1 index.mpd",
    "file": f"{_ONE} -c copy index.mp4",
}
_MASTER = b"""#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="English",LANGUAGE="en",DEFAULT=YES,URI="sound/index.m3u8"
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="Deutsch",LANGUAGE="de",URI="words/index.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=90000,RESOLUTION=160x90,CODECS="avc1.64000a,mp4a.40.2",AUDIO="a",SUBTITLES="s"
low/index.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=200000,RESOLUTION=320x180,CODECS="avc1.64000c,mp4a.40.2",AUDIO="a",SUBTITLES="s"
high/index.m3u8
"""
_CUE = "00:00:02.500 --> 00:00:03.500\nZwei\n\n"
_SUBTITLES = {
    "words/0.vtt": f"WEBVTT\n\n00:00:01.000 --> 00:00:02.000\nEins\n\n{_CUE}".encode(),
    "words/1.vtt": f"WEBVTT\n\n{_CUE}00:00:04.000 --> 00:00:05.000\nDrei\n".encode(),
    "words/index.m3u8": b"#EXTM3U\n#EXTINF:3,\n0.vtt\n#EXTINF:3,\n1.vtt\n#EXT-X-ENDLIST\n",
}


def ffmpeg(*arguments, cwd=None):
    command = [need("ffmpeg"), "-v", "error", "-nostdin", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


@functools.cache
def _workshop():
    folder = tempfile.TemporaryDirectory()
    inputs = f"-f lavfi -i testsrc=s=320x180:r=10:d={SECONDS} -f lavfi -i sine=r=48000:d={SECONDS}"
    outputs = f"-map 0 -map 0 -map 1 -s:v:1 160x90 {_H264} -c:a aac -b:a 32k source.mp4"
    ffmpeg(*inputs.split(), *outputs.split(), cwd=folder.name)
    Path(folder.name, "key").write_bytes(KEY)
    Path(folder.name, "key_info").write_text(f"key.bin\n{folder.name}/key\n{IV}\n")
    return folder


@functools.cache
def _made(kind):
    workshop = Path(_workshop().name)
    (folder := workshop / kind).mkdir()
    words = {"source": workshop / "source.mp4", "key_info": workshop / "key_info"}
    words["groups"] = "v:0,name:high v:1,name:low a:0,name:sound"
    ffmpeg(*(word.format(**words) for word in _RECIPES[kind].split()), cwd=folder)
    made = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return made | {"master": {"index.m3u8": _MASTER, **_SUBTITLES}, "aes": {"key.bin": KEY}}.get(kind, {})


def files(kind):
    """By relative name. The manifest is index.m3u8 or index.mpd."""
    return dict(_made(kind))


def serve(origin, stream, *shared_faults, under="show"):
    """`stream` is a kind, or files as `files` returns them."""
    stream = files(stream) if isinstance(stream, str) else stream
    for name, data in stream.items():
        label = _TYPES.get(Path(name).suffix, "application/octet-stream")
        origin.serve(f"{under}/{name}", data, faults.headers({"Content-Type": label}), *shared_faults)
    manifest = next(name for name in ("index.m3u8", "index.mpd", "index.mp4") if name in stream)
    return origin.url(f"{under}/{manifest}")


def probe(path):
    command = [need("ffprobe"), "-v", "error", "-of", "json", "-show_format", "-show_streams", "-count_packets", path]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def assert_plays(path, tracks=("video", "audio"), *, seconds=SECONDS, height=180):
    """It has these tracks, with every frame. Returns the tracks as ffprobe describes them."""
    found = probe(path)
    assert tuple(track["codec_type"] for track in found["streams"]) == tuple(tracks)
    assert float(found["format"]["duration"]) == pytest.approx(seconds, abs=0.35)
    for track in found["streams"]:
        if track["codec_type"] == "video":
            assert (track["height"], int(track["nb_read_packets"])) == (height, 10 * seconds)
        elif track["codec_name"] == "aac":
            assert int(track["nb_read_packets"]) >= int(seconds * 48000 / 1024)
    return found["streams"]


def pictures(path):
    """A hash of each decoded frame, which shows order and content."""
    lines = (
        ffmpeg("-i", path, *["-map", "0:v:0", "-vsync", "0", "-autoscale", "0", "-f", "framemd5", "-"])
        .decode()
        .splitlines()
    )
    return [line.split()[-1] for line in lines if not line.startswith("#")]


@functools.cache
def source_pictures():
    return pictures(Path(_workshop().name, "source.mp4"))


def assert_saved(item, folder, tracks=("video", "audio"), **shape):
    """The item is complete, plays, and left nothing else in the folder."""
    assert item.status == "completed", item.error
    assert names(folder) == [Path(item.path).name]
    return assert_plays(item.path, tracks, **shape)


def playlist(*lines):
    """Names become entries of one second."""
    entries = (line if line.startswith("#") else f"#EXTINF:1,\n{line}" for line in lines)
    return "\n".join(["#EXTM3U", *entries, "#EXT-X-ENDLIST\n"]).encode()


def requests_for(origin, suffix):
    return sum(len(file.exchanges) for name, file in origin.files.items() if name.endswith(suffix))
