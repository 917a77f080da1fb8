"""Each kind of stream, from its link to a file that plays."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import ciphers, padding

from tests.media.streams import (
    assert_plays,
    assert_saved,
    ffmpeg,
    files,
    pictures,
    playlist,
    probe,
    requests_for,
    serve,
    source_pictures,
)
from tests.origin import faults as f
from tests.support import names
from towline.checksums import Checksum
from towline.links import Link
from towline.transfer.hashing import checksum_of

SIX = [f"index{number}.ts" for number in range(6)]


def encrypted(data, key, iv):
    padder = padding.PKCS7(128).padder()
    cipher = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(iv.to_bytes(16))).encryptor()
    return cipher.update(padder.update(data) + padder.finalize())


def cues(path):
    text = ffmpeg("-copyts", "-i", path, "-map", "0:s:0", "-f", "srt", "-").decode()
    return [(float(f"{s}.{ms}"), words) for s, ms, words in re.findall(r":(\d\d),(\d+) -->.*\n(.*)", text)]


def about(*expected):
    return [(pytest.approx(start, abs=0.08), words) for start, words in expected]


@pytest.mark.parametrize("kind", ["ranges", "fmp4-ranges", "aes", "dash-list", "dash-ranges"])
async def test_a_manifest_link_ends_as_the_film(origin, fetch, folder, kind):
    item = await fetch(serve(origin, kind))
    assert_saved(item, folder)
    assert item.name == "show.mp4" and item.bytes_total == os.path.getsize(item.path)
    assert all(len(file.exchanges) <= 1 for name, file in origin.files.items() if re.search(r"\d\.(ts|m4s)|key", name))


@pytest.mark.parametrize(
    ("kind", "quality", "name", "tracks", "height"),
    [
        ("master", "audio", "show.m4a", ("audio",), None),
        ("ts", "audio", "show.m4a", ("audio",), None),
        ("audio", "best", "show.m4a", ("audio",), None),
        ("dash", "90", "show.mp4", ("video", "audio"), 90),
        ("dash-times", "best", "show.mp4", ("video",), 180),
        ("dash-webm", "best", "show.webm", ("video", "audio"), 90),
    ],
)
async def test_the_quality_decides_tracks_and_extension(origin, save, folder, kind, quality, name, tracks, height):
    item = await save(serve(origin, kind), quality)
    assert_saved(item, folder, tracks, height=height)
    assert item.name == name
    assert not any(file.exchanges for name, file in origin.files.items() if "/high/" in name)


async def test_separate_sound_and_subtitles_end_in_the_one_file(origin, save, folder):
    item = await save(serve(origin, "master"), name="Film: one/two.mkv")
    _, sound, words = assert_saved(item, folder, ("video", "audio", "subtitle"))
    assert probe(item.path)["format"]["format_name"].startswith("matroska")
    assert (sound["tags"]["language"], words["tags"]["language"]) == ("eng", "deu")
    assert cues(item.path) == about((1, "Eins"), (2.5, "Zwei"), (4, "Drei"))


async def test_late_sound_and_mapped_subtitles_stay_in_step(origin, save, folder, tmp_path):
    stream = files("master")
    (tmp_path / "first.ts").write_bytes(stream["high/0.ts"])
    clock = round(90_000 * float(probe(tmp_path / "first.ts")["format"]["start_time"]))
    stream["sound/index.m3u8"] = playlist(*(f"{number}.ts" for number in range(2, 7)))
    header = f"\ufeffWEBVTT\r\nX-TIMESTAMP-MAP=LOCAL:00:00:10.000,MPEGTS:{clock + 90_000}\r\n\r\n"
    stream["words/0.vtt"] = f"{header}name\r\n00:11.000 --> 00:12.000 align:start\r\nÜber\r\n".encode()
    stream["words/1.vtt"] = header.encode()
    item = await save(serve(origin, stream))
    video, sound, _ = probe(item.path)["streams"]
    assert float(sound["start_time"]) - float(video["start_time"]) == pytest.approx(2, abs=0.25)
    assert cues(item.path) == about((2, "Über"))


async def test_sound_without_a_clock_starts_with_the_pictures(origin, save, folder):
    stream = files("master") | {f"sound/{name}": data for name, data in files("packed-audio").items()}
    assert_saved(await save(serve(origin, stream)), folder, ("video", "audio", "subtitle"))


async def test_keys_rotate_with_implicit_and_explicit_ivs(origin, save, folder):
    stream, one, two = files("ts"), b"1" * 16, b"2" * 16
    for name, key, iv in zip(SIX, (one, one, two, two), (7, 8, 255, 255), strict=False):
        stream[name] = encrypted(stream[name], key, iv)
    stream |= {"one": one, "two": two}
    stream["index.m3u8"] = playlist(
        *("#EXT-X-MEDIA-SEQUENCE:7", '#EXT-X-KEY:METHOD=AES-128,URI="one"', *SIX[:2]),
        *('#EXT-X-KEY:METHOD=AES-128,URI="two",IV=0XFF', *SIX[2:4], "#EXT-X-KEY:METHOD=NONE", *SIX[4:]),
    )
    item = await save(serve(origin, stream))
    assert pictures(item.path) == source_pictures() and requests_for(origin, ("one", "two")) == 2


@pytest.mark.parametrize("init_encrypted", [True, False])
async def test_an_init_section_has_the_key_that_precedes_it(origin, save, folder, init_encrypted):
    stream, fragments = files("fmp4") | {"key": b"k" * 16}, [f"index{number}.m4s" for number in range(6)]
    for name in fragments + ["init.mp4"] * init_encrypted:
        stream[name] = encrypted(stream[name], stream["key"], 1)
    tags = ['#EXT-X-MAP:URI="init.mp4"', '#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x1']
    stream["index.m3u8"] = playlist(*(reversed(tags) if init_encrypted else tags), *fragments)
    assert_saved(await save(serve(origin, stream)), folder)


async def test_sections_of_other_sizes_and_containers_follow_each_other(origin, save, folder):
    small = {f"ad/{name}": data for name, data in files("small").items() if name.endswith(".ts")}
    stream = files("ts") | files("fmp4") | small
    stream["index.m3u8"] = playlist(
        *(*SIX[:2], "#EXT-X-DISCONTINUITY", "ad/index0.ts", "ad/index1.ts", "#EXT-X-DISCONTINUITY"),
        *('#EXT-X-MAP:URI="init.mp4"', "index2.m4s", "index3.m4s"),
    )
    item = await save(serve(origin, stream))
    assert item.status == "completed", item.error
    assert float(probe(item.path)["format"]["duration"]) == pytest.approx(6, abs=0.7)
    shown = pictures(item.path)
    assert len(shown) == 60 and shown[:20] + shown[40:] == source_pictures()[:40]
    assert float(probe(item.path)["streams"][0]["duration"]) == pytest.approx(6, abs=0.7)


def clip(options, *, seconds=1, size="160x90", rate=22050):
    inputs = f"-f lavfi -i testsrc=s={size}:r=10:d={seconds} -f lavfi -i sine=r={rate}:d={seconds} -pix_fmt yuv420p"
    return ffmpeg(*inputs.split(), *options.split(), "-")


def seconds_of_sound(path):
    """What decodes, without an error."""
    return len(ffmpeg("-xerror", "-i", path, "-map", "0:a", "-ac", "1", "-ar", "1000", "-f", "u8", "-")) / 1000


def after_an_advertisement(origin, *options, mark="#EXT-X-DISCONTINUITY"):
    advertisement = clip(" ".join([*options, "-f mpegts"]))
    return serve(origin, files("ts") | {"ad.ts": advertisement, "index.m3u8": playlist("ad.ts", mark, *SIX)})


def as_periods(origin, label, *clips):
    periods = "".join(
        f'<Period duration="PT{number + 1}S"><AdaptationSet><Representation mimeType="{label}">'
        f"<BaseURL>{number}</BaseURL></Representation></AdaptationSet></Period>"
        for number in range(len(clips))
    )
    stream = {str(number): data for number, data in enumerate(clips)}
    return serve(origin, stream | {"index.mpd": f"<MPD>{periods}</MPD>".encode()})


@pytest.mark.parametrize("sound", [["-an"], ["-c:a", "aac", "-ac", "2"], ["-c:a", "mp2"]], ids=["none", "aac", "mp2"])
async def test_an_advertisement_with_other_sound_does_not_spoil_the_films(origin, save, sound):
    item = await save(after_an_advertisement(origin, "-c:v", "libx264", *sound))
    assert item.status == "completed", item.error
    _, track = probe(item.path)["streams"]
    assert (track["codec_name"], track["sample_rate"], track["channels"]) == ("aac", "48000", 1)
    assert float(track["start_time"]) + float(track["duration"]) == pytest.approx(7, abs=0.35)
    ffmpeg("-xerror", "-i", item.path, "-map", "0:a", "-f", "null", "-")
    assert pictures(item.path)[10:] == source_pictures()


async def test_a_change_of_video_codec_makes_no_broken_file(origin, save):
    item = await save(after_an_advertisement(origin, "-c:v", "mpeg2video"))
    assert (item.error_kind, item.path) == ("unsupported", None) and "codec changes" in item.error


@pytest.mark.parametrize("change", ["-an", "-c:a aac -ac 2", "-c:a aac -ar 48000 -mpegts_start_pid 400"])
async def test_streams_that_change_without_a_mark_are_all_kept(origin, save, change):
    item = await save(after_an_advertisement(origin, "-c:v libx264", change, mark="#"))
    assert pictures(item.path)[10:] == source_pictures()
    assert seconds_of_sound(item.path) == pytest.approx(6 if change == "-an" else 7, abs=0.35)


@pytest.mark.parametrize(
    ("kind", "head"), [("ts", "#"), ("m4s", '#EXT-X-MAP:URI="init.mp4"'), ("whole", "#")], ids=["ts", "fmp4", "whole"]
)
@pytest.mark.parametrize("order", ["012012", "340011"])
async def test_a_clock_that_goes_back_without_a_mark_loses_no_time(origin, save, kind, head, order):
    stream = files("ts") | files("fmp4")
    stream |= {f"index{number}.whole": stream["init.mp4"] + stream[f"index{number}.m4s"] for number in order}
    stream["index.m3u8"] = playlist(head, *(f"index{number}.{kind}" for number in order))
    item = await save(serve(origin, stream))
    assert item.status == "completed", item.error
    for track in probe(item.path)["streams"]:
        assert float(track["duration"]) == pytest.approx(6, abs=0.5)
    assert pictures(item.path) == [each for number in order for each in source_pictures()[10 * int(number) :][:10]]


async def test_a_manifest_that_is_served_once_is_enough_with_a_quality(origin, save, folder):
    url = serve(origin, "ts")
    origin.serve("show/index.m3u8", files("ts")["index.m3u8"], f.after(1, f.answer(403)))
    assert_saved(await save(url, "best"), folder)


@pytest.mark.parametrize(("sound", "tracks"), [("atrim=start=11", ["video", "audio"]), ("atrim=end=0", ["video"])])
async def test_declared_sound_may_come_late_or_never(origin, save, sound, tracks):
    film = clip(f"-c:v libx264 -preset ultrafast -c:a aac -af {sound} -f mpegts", seconds=12)
    item = await save(serve(origin, {"0.ts": film, "index.m3u8": playlist("0.ts")}))
    assert item.status == "completed", item.error
    assert [track["codec_type"] for track in probe(item.path)["streams"]] == tracks


async def test_hevc_may_change_its_size(origin, save, tmp_path):
    options = "-an -c:v libx265 -preset ultrafast -x265-params log-level=none -tag:v hvc1 -movflags +dash -f mp4"
    clips, expected = [clip(options, size=size) for size in ("64x64", "128x64")], []
    for data in clips:
        (tmp_path / "clip.mp4").write_bytes(data)
        expected += pictures(tmp_path / "clip.mp4")
    assert pictures((await save(as_periods(origin, "video/mp4", *clips))).path) == expected


async def test_webm_parts_are_matched_too(origin, save):
    def part(video, sound, **shape):
        return clip(f"-c:v {video} -deadline realtime -c:a {sound} -f webm", size="64x64", **shape)

    vorbis = part("libvpx", "libvorbis")
    item = await save(as_periods(origin, "video/webm", vorbis, part("libvpx", "libopus", seconds=2)))
    assert len(pictures(item.path)) == 30 and seconds_of_sound(item.path) == pytest.approx(3, abs=0.2)
    for other in (part("libvpx-vp9", "libvorbis"), part("libvpx", "libvorbis", rate=44100)):
        assert "changes, and one file cannot" in (await save(as_periods(origin, "video/webm", vorbis, other))).error


async def test_a_chosen_container_must_hold_the_codecs_and_sound_must_exist(origin, save):
    flac = as_periods(origin, "audio/mp4", clip("-vn -c:a flac -strict experimental -movflags +dash -f mp4"))
    assert (await save(flac, name="x.ts")).name == "x.m4a"
    manifest = b'#EXTM3U\n#EXTINF:1 tvg-id="a",Title\n0.ts\n#EXT-X-ENDLIST\n'
    mute = serve(origin, {"0.ts": clip("-an -c:v libx264 -f mpegts"), "index.m3u8": manifest}, under="mute")
    assert (await save(mute, name="x.ts")).name == "x.ts"
    assert "has no sound" in (await save(mute, "audio")).error


async def test_mp3_may_be_followed_by_aac(origin, save):
    stream = {"0.mp3": clip("-vn -f mp3"), "1.aac": clip("-vn -f adts", seconds=2)}
    item = await save(serve(origin, stream | {"index.m3u8": playlist("0.mp3", "#EXT-X-DISCONTINUITY", "1.aac")}))
    assert item.name == "show.m4a" and seconds_of_sound(item.path) == pytest.approx(3, abs=0.3)


async def test_many_breaks_keep_tracks_in_step_and_start_few_programs(origin, save, folder, monkeypatch):
    stream, started, popen = files("master"), [], subprocess.Popen
    for track in ("high", "sound"):
        parts = [(f"{number % 6}.ts", "#EXT-X-DISCONTINUITY") for number in range(18)]
        stream[f"{track}/index.m3u8"] = playlist(*(line for part in parts for line in part))
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", lambda command, **more: started.append(command) or popen(command, **more))
        item = await save(serve(origin, stream))
    video, sound, _ = probe(item.path)["streams"]
    assert pictures(item.path) == 3 * source_pictures() and len(started) <= 7
    assert float(sound["duration"]) == pytest.approx(float(video["duration"]), abs=0.25)


async def test_hls_does_not_load_yt_dlp(origin, folder):
    script = "import asyncio, sys, towline; asyncio.run(towline.download(*sys.argv[1:])); print(*sys.modules)"
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, serve(origin, "master"), folder, stdout=subprocess.PIPE
    )
    loaded = (await process.communicate())[0].split()
    assert b"m3u8" in loaded and b"yt_dlp" not in loaded and names(folder) == ["show.mp4"]


async def test_periods_follow_each_other_with_their_subtitles(origin, save, folder):
    stream = files("dash-numbers")
    text = '<AdaptationSet mimeType="application/ttml+xml" lang="fr"><Representation id="t"><BaseURL>t.ttml</BaseURL>'
    before, period, after = re.split(r"(?s)(<Period.*</Period>)", stream["index.mpd"].decode())
    period = period.replace("</Period>", f"{text}</Representation></AdaptationSet></Period>")
    stream["index.mpd"] = (
        before.replace("PT6.0S", "PT12S") + period + period.replace("PT0.0S", "PT6S") + after
    ).encode()
    stream["t.ttml"] = (
        b'<tt xmlns="http://www.w3.org/ns/ttml"><body><div><p begin="1s" end="2s">Un</p></div></body></tt>'
    )
    item = await save(serve(origin, stream))
    assert item.status == "completed", item.error
    assert pictures(item.path) == 2 * source_pictures()
    assert cues(item.path) == about((1, "Un"), (7, "Un"))


@pytest.mark.parametrize("faults", [(), (f.no_ranges,)], ids=["in pieces", "without ranges"])
async def test_a_representation_may_be_one_ordinary_file(origin, save, folder, faults):
    padded = files("file")["index.mp4"] + (600_000).to_bytes(4) + b"free" + bytes(600_000 - 8)
    manifest = b"""<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" mediaPresentationDuration="PT6S"><Period><AdaptationSet>
        <Representation mimeType="video/mp4"><BaseURL>film.mp4</BaseURL><SegmentBase/></Representation>
        </AdaptationSet></Period></MPD>"""
    assert_saved(await save(serve(origin, {"index.mpd": manifest, "film.mp4": padded}, *faults)), folder)
    assert requests_for(origin, "film.mp4") == (2 if faults else 4)


async def test_byte_ranges_on_a_server_that_ignores_them_take_one_pass(origin, save, folder):
    assert_saved(await save(serve(origin, "ranges", f.no_ranges)), folder)
    assert requests_for(origin, "index.ts") == 2


async def test_addresses_are_relative_to_where_a_redirect_ended_and_cookies_keep_to_their_host(
    origin, new_origin, save, folder
):
    cdn, keys, stream = await new_origin(), await new_origin(), files("aes")
    keys.serve("key.bin", stream.pop("key.bin"), f.unless_header("Cookie", "keys=2", f.page(403)))
    stream["index.m3u8"] = stream["index.m3u8"].replace(b"key.bin", keys.url("key.bin").encode())
    url = serve(
        cdn, stream, f.when(lambda each: each.file.name.endswith(".ts"), f.unless_header("Cookie", "pass=3", f.page()))
    )
    cdn.files["show/index.m3u8"].faults.append(f.headers({"Set-Cookie": "pass=3; Path=/"}))
    start = origin.serve("watch.m3u8", b"", f.redirect(url))
    link = Link.parse(start.url, {"Cookie": "site=1", "Referer": origin.url("page?secret")})
    assert_saved(await save(link.knowing([Link.parse(keys.base, {"Cookie": "keys=2"})])), folder)
    sent = [exchange.request.headers for file in cdn.files.values() for exchange in file.exchanges]
    assert {each["Referer"] for each in sent} == {origin.url("")}
    assert {each.get("Cookie") for each in sent} == {None, "pass=3"}


async def test_names_never_replace_a_file_and_say_what_it_is(origin, save, folder):
    (folder / "talk.mp4").write_text("mine")
    item = await save(serve(origin, "ts"), name="../talk.webm")
    assert names(folder) == ["talk (1).mp4", "talk.mp4"] and (folder / "talk.mp4").read_text() == "mine"
    assert_plays(item.path)


async def test_without_ffmpeg_one_track_is_saved_as_it_came_and_more_are_refused_at_once(
    origin, save, folder, monkeypatch
):
    plain, separate = serve(origin, "ts"), serve(origin, "master", under="other")
    whole = b"".join(files("ts")[name] for name in SIX)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("towline.media.ffmpeg._ALSO_IN", ())
    refused = await save(separate)
    assert (refused.error_kind, names(folder)) == ("extractor_missing", []) and "Install ffmpeg" in refused.error
    assert requests_for(origin, (".ts", ".vtt")) == 0
    item = await save(plain, checksum=checksum_of(whole, "sha256"))
    assert (item.name, Path(item.path).read_bytes(), item.verified) == ("show.ts", whole, "sha256, as given")
    wrong = await save(plain, checksum=Checksum("sha256", "0" * 64))
    assert wrong.error_kind == "file_corrupt" and names(folder) == ["show.ts", "show.ts.corrupt"]
