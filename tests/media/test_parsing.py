"""Manifests, fragments, subtitles and the part file, without a network."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yt_dlp.utils import ISO639Utils

from tests.media.streams import files, playlist, probe
from towline.errors import DownloadError
from towline.media import containers, dash, hls, mp4, naming, subtitles
from towline.media.journal import Journal
from towline.media.languages import three_letter_code
from towline.media.qualities import pick
from towline.transfer.partfile import PartFile

URL = "http://site.test/a/b/index?token=1"


def mpd(inside, attributes='mediaPresentationDuration="PT10S"', above=""):
    representation = f'<Representation id="v" bandwidth="9" mimeType="video/mp4">{inside}</Representation>'
    return f"<MPD {attributes}><Period><AdaptationSet>{above}{representation}</AdaptationSet></Period></MPD>".encode()


def fragments(data):
    [quality, *_] = (hls if hls.is_playlist(data) else dash).read_qualities(data, URL)
    contents = quality.media[0].contents
    return [] if isinstance(contents, str) else [each for section in contents() for each in section.fragments]


def paths(data):
    return [fragment.url.removeprefix("http://site.test/") for fragment in fragments(data)]


def test_a_playlist_reads_the_same_however_it_was_saved():
    text = playlist("#EXT-X-TARGETDURATION:1.5", "#EXT-X-PROGRAM-DATE-TIME:noon", "../ü 1.ts", "//site.test/2.ts?a=%2f")
    assert paths(b"\xef\xbb\xbf" + text.replace(b"\n", b" \r\n\r\n")) == ["a/%C3%BC%201.ts", "2.ts?a=%2f"]


def test_a_master_playlist_without_qualities_is_not_called_live():
    with pytest.raises(DownloadError, match="no video or audio"):
        hls.read_qualities(b'#EXTM3U\n#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",URI="a.m3u8"', "http://127.0.0.1/")


def test_a_less_than_sign_in_a_cue_is_not_taken_for_a_tag():
    assert b"<i>I</i> &lt;3 a &lt; b > c" in subtitles.to_webvtt([subtitles.Cue(0, 1, "<i>I</i> <3 a < b > c")])


def test_no_fragment_is_lost_to_a_missing_duration_or_an_odd_title():
    text = "#EXTM3U\n0.ts\n#EXTINF:-1,a\u2028b\n1.ts\n2.ts\n#EXTINF:2\n3.ts\n#EXT-X-ENDLIST\n<!-- cached -->"
    assert paths(text.encode()) == [f"a/b/{number}.ts" for number in range(4)]
    with pytest.raises(DownloadError, match="more than 200,000"):
        fragments(b"#EXTM3U\n" + b"a\n" * 200_001)


def test_ranges_follow_each_other_gaps_are_left_out_and_variables_filled_in():
    found = fragments(
        playlist(
            *(
                '#EXT-X-DEFINE:QUERYPARAM="token"',
                '#EXT-X-DEFINE:NAME="f",VALUE="all.ts"',
                "#EXT-X-BYTERANGE:5@10",
                "{$f}",
            ),
            *("#EXT-X-GAP", "#EXT-X-BYTERANGE:5", "{$f}", "#EXT-X-BYTERANGE:7", "{$f}?t={$token}"),
        )
    )
    assert [(each.url[21:], each.span) for each in found] == [("all.ts", (10, 15)), ("all.ts?t=1", (20, 27))]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            mpd('<SegmentTemplate media="$Number%02d$?a=%2f" duration="4" startNumber="0"/>'),
            [f"a/b/0{n}?a=%2f" for n in range(3)],
        ),
        (mpd('<SegmentTemplate media="$Number$" duration="1" endNumber="2"/>'), ["a/b/1", "a/b/2"]),
        (
            mpd(
                '<BaseURL>../$/</BaseURL><SegmentTemplate media="$Time$"/>',
                above='<BaseURL>/x/y/</BaseURL><SegmentTemplate timescale="10" initialization="$RepresentationID$">'
                '<SegmentTimeline><S d="20" r="-1"/><S t="40" d="30" r="-1"/></SegmentTimeline></SegmentTemplate>',
            ),
            [f"x/$/{name}" for name in ("v", 0, 20, 40, 70)],
        ),
    ],
)
def test_templates_expand(data, expected):
    assert paths(data) == expected


def test_only_a_fragment_that_rounding_may_have_invented_is_optional():
    template = '<SegmentTemplate media="$Number$" duration="5"/>'
    for length, optional in (("PT10.02S", [False, False, True]), ("PT11S", [False] * 3)):
        assert [each.optional for each in fragments(mpd(template, f'mediaPresentationDuration="{length}"'))] == optional


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (mpd("<ContentProtection/>"), "DRM"),
        (playlist('#EXT-X-KEY:METHOD=AES-128,URI="k",KEYFORMAT="com.widevine"', "a.ts"), "DRM"),
        (mpd("<BaseURL>ftp://site.test/a</BaseURL>"), "not an http"),
        (playlist('#EXT-X-KEY:METHOD=AES-128,URI="file:///key"', "a.ts"), "not an http"),
        (mpd('<SegmentTemplate media="$Number$" duration="1" timescale="99999999"/>'), "more than 200,000"),
        (
            mpd(
                '<SegmentTemplate media="a"><SegmentTimeline><S d="1" r="999999"/></SegmentTimeline></SegmentTemplate>'
            ),
            "more than",
        ),
        (mpd('<SegmentTemplate media="$Number%0999999999d$" duration="1"/>'), "unknown identifier"),
        (b'<!DOCTYPE MPD [<!ENTITY a "b">]><MPD>&a;</MPD>', "not a valid MPD"),
        (playlist("#EXTINF:nan,\na.ts"), "impossible duration"),
        (playlist(), "no fragments"),
    ],
)
def test_refusals(data, words):
    with pytest.raises(DownloadError, match=words):
        fragments(data)


@settings(max_examples=100)
@given(st.sampled_from(["master", "aes", "fmp4-ranges", "dash", "dash-numbers", "dash-ranges"]), st.data())
def test_a_damaged_manifest_is_read_or_refused(kind, data):
    stream = files(kind)
    words = re.split(rb'([\s",=:@<>])', stream.get("index.m3u8") or stream["index.mpd"])
    for _ in range(3):
        junk = st.sampled_from([b"", b"0", b"-1", b"1e400", b"9" * 30, b"\xff", b"$", b"%", b"http://[", b"\n"])
        words[data.draw(st.integers(1, len(words) - 1))] = data.draw(junk)
    with contextlib.suppress(DownloadError):
        assert all(each.url.startswith("http://") for each in fragments(b"".join(words)))


@pytest.mark.parametrize(
    ("wish", "picked"),
    [("best", "180p-200k"), ("179", "90p-90k"), ("1", "90p-90k"), ("4320P", "180p-200k"), (" Audio", "audio-en")],
)
def test_wishes(wish, picked):
    offered = hls.read_qualities(files("master")["index.m3u8"], URL)
    assert pick(offered, wish).id == pick(offered, picked).id == picked
    with pytest.raises(DownloadError, match="one of: best, audio, 180p-200k, 90p-90k, audio-en"):
        pick(offered, "nice")


@pytest.mark.parametrize(
    ("chosen", "name"),
    [
        (None, "site.test.mp4"),
        ("a.MKV", "a.MKV"),
        ("a.m3u8", "a.mp4"),
        ("Part 1.5", "Part 1.5.mp4"),
        ("..", "download.mp4"),
    ],
)
def test_names(chosen, name):
    stem = naming.stem_for(None, "master.m3u8", "http://site.test:81/exp=1~hmac=2/hls/master.m3u8")
    assert naming.Names(chosen, stem, ["mkv"]).with_extension("mp4") == name


@given(st.sampled_from([("ts", "index1.ts"), ("fmp4", "index1.m4s")]), st.integers(1, 3000), st.integers(1, 187))
def test_a_cut_shows_wherever_the_blocks_end(sample, size, cut):
    whole = files(sample[0])[sample[1]]
    for data in (whole, whole[:-cut]):
        framing = containers.Framing(data)
        for start in range(0, len(data), size):
            framing.feed(data[start : start + size])
        assert framing.cut_short == (data != whole)


def test_what_comes_before_the_media_is_passed_over():
    tag = b"PRIV\0\0\0\x35\0\0com.apple.streaming.transportStreamTimestamp\0" + (900_000).to_bytes(8)
    packed = b"ID3\x04\0\0" + len(tag).to_bytes(4) + tag + files("packed-audio")["1.aac"]
    assert (containers.format_of(packed), containers.packed_clock(packed)) == ("aac", 10)
    disguised = b"\x89PNG" + bytes(60) + files("ts")["index1.ts"]
    assert (containers.format_of(disguised), containers.lead_in(disguised)) == ("mpegts", 64)


def box(name, *parts):
    body = b"".join(part.to_bytes(4) if isinstance(part, int) else part for part in parts)
    return (len(body) + 8).to_bytes(4) + name + body


def test_an_mp4_file_tells_its_length_and_tracks_after_a_box_with_a_64_bit_size(tmp_path):
    (path := tmp_path / "film.mp4").write_bytes(film := files("file")["index.mp4"])
    seconds = float(probe(path)["format"]["duration"])
    path.write_bytes(b"\0\0\0\1free" + (20).to_bytes(8) + bytes(4) + film)
    assert mp4.describe(path).seconds == pytest.approx(seconds, abs=0.03) and mp4.describe(path).pictures == "avc1"
    assert list(mp4.boxes(path.read_bytes(), b"free")) == [bytes(4), b""]


def test_languages_get_the_codes_that_yt_dlp_gives_them():
    assert {short: three_letter_code(short) for short in ISO639Utils._lang_map} == ISO639Utils._lang_map
    assert [three_letter_code(tag) for tag in ("DE-at", "fil", "x", "")] == ["deu", "fil", None, None]


def test_subtitles_inside_mp4():
    init = box(b"ftyp") + box(b"moov", box(b"trak", box(b"mdia", box(b"mdhd", 0, 0, 0, 10))))
    nothing, hello = box(b"vtte"), box(b"vttc", box(b"payl", b"Hello"))
    index = box(
        b"traf", box(b"tfhd", 8, 1, 10), box(b"tfdt", 0, 50), box(b"trun", 0x201, 3, 0, 8, len(hello), len(hello))
    )
    ttml = b'<tt xmlns="http://www.w3.org/ns/ttml"><body><p begin="9s" end="10s">Bye</p></body></tt>'
    parts = [init, *(box(b"moof", index) + box(b"mdat", samples) for samples in (nothing + hello + hello, ttml))]
    assert subtitles.to_webvtt(subtitles.read_cues(parts, lambda: 5)) == (
        b"WEBVTT\n\n00:00:01.000 --> 00:00:03.000\nHello\n\n00:00:04.000 --> 00:00:05.000\nBye\n"
    )


@given(st.permutations([0, 0, 0, 1, 1, 2]), st.integers(0, 200), st.booleans())
def test_a_torn_part_file_gives_back_exactly_its_whole_fragments(tmp_path_factory, order, torn_at, zeroed):
    with contextlib.closing(PartFile.lock(tmp_path_factory.mktemp("journal") / "part")) as part:
        journal, written, ends = Journal(part), {}, {}
        for place, number in enumerate(order):
            journal.append(number, number + 1, data := b"block %d" % place, last=number not in order[place + 1 :])
            written[number], ends[number] = written.get(number, b"") + data, journal.end
        part.truncate(min(torn_at, journal.end))
        if zeroed:
            part.truncate(journal.end)
        found = {number: b"".join(journal.read(blocks)) for number, blocks in Journal(part).recover(0, 3).items()}
    assert found == {number: data for number, data in written.items() if ends[number] <= torn_at}
