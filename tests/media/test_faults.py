"""Servers that misbehave, streams that are refused, and attempts that are cut off."""

import sys

import psutil
import pytest

from tests.crash.test_kills import DYING, TOWLINE, start
from tests.media.streams import (
    assert_plays,
    assert_saved,
    files,
    pictures,
    playlist,
    requests_for,
    serve,
    source_pictures,
)
from tests.origin import faults as f
from tests.support import names, until
from towline.links import Link
from towline.media import stream, swarm
from towline.media.job import MediaJob
from towline.queue.model import Request


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(swarm, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(swarm, "_TICK", 0.01)


def spoil(origin, name, *faults):
    (file := origin.files[f"show/{name}"]).faults += faults
    return file


def shortened(exchange):
    exchange.body = exchange.content.read()[:-100]


def leftovers(folder):
    return [name.partition(".")[2] for name in names(folder)]


async def test_whatever_is_not_the_whole_fragment_is_asked_for_again(origin, save, folder):
    url = serve(origin, "ts")
    spoil(origin, "index0.ts", f.on([1], f.page()), f.on([2], f.answer(200, b'{"error": "Gone"}')))
    spoil(origin, "index1.ts", f.on([1], f.cut_after(500)), f.on([2], f.cut_after(500, "reset")))
    spoil(origin, "index2.ts", f.on([1], shortened), f.on([2], f.answer(200)))
    spoil(origin, "index3.ts", f.no_length, f.on([1], f.cut_after(10 * 188)))
    spoil(origin, "index4.ts", f.chunked, f.on([1], f.cut_after(10 * 188)), f.on([2], f.answer(500)))
    spoil(origin, "index5.ts", f.on([1], f.answer(404)), f.on([2], f.answer(200, b"Go away. " * 500)))
    item = await save(url)
    assert_saved(item, folder)
    assert pictures(item.path) == source_pictures()


@pytest.mark.parametrize(
    ("kind", "name", "fault", "error_kind"),
    [
        ("ts", "index3.ts", f.answer(404), "not_found"),
        ("fmp4", "index3.m4s", shortened, "file_truncated"),
        ("aes", "index3.ts", f.page(), "not_a_file"),
    ],
    ids=["missing", "short", "page"],
)
async def test_a_fragment_that_cannot_be_had_fails_the_download_and_the_others_are_kept(
    origin, save, folder, kind, name, fault, error_kind
):
    url = serve(origin, kind)
    bad = spoil(origin, name, fault)
    item = await save(url, retry_limit=1)
    assert (item.status, item.error_kind, leftovers(folder)) == ("failed", error_kind, ["mp4.part", "mp4.part.towline"])
    assert "Fragment" in item.error and item.bytes_held > 45_000
    bad.faults.pop()
    before = requests_for(origin, (".ts", ".m4s"))
    assert (await save(url)).status == "completed"
    assert requests_for(origin, (".ts", ".m4s")) - before == 2  # That one, and one to compare.


async def test_addresses_that_expire_on_the_way_are_read_anew(origin, save, folder):
    url = signed(origin, "ts", "old")
    spoil(origin, "old/index3.ts", lambda exchange: exchange.number == 1 and signed(origin, "ts", "new"))
    assert_saved(await save(url, connections=1), folder)
    assert asked_for(origin, "new") == set("2345")


async def test_a_speed_limit_is_paid_for_every_byte(origin, save, folder, monkeypatch):
    paid = []

    async def pay(limit, count):
        paid.append(count)

    monkeypatch.setattr("towline.transfer.ratelimit.RateLimit.pay", pay)
    assert_saved(await save(serve(origin, "ts"), speed_limit=100_000), folder)
    assert sum(paid) == 70_124 and max(paid) <= 2000


async def test_a_wrong_key_makes_no_file(origin, save, folder):
    item = await save(serve(origin, files("aes") | {"key.bin": b"Please log in.\r\n"}), retry_limit=1)
    assert (item.error_kind, names(folder)) == ("not_a_file", [])


@pytest.mark.parametrize("connections", [1, 32])
async def test_a_stalled_fragment_is_asked_for_beside_itself(origin, save, folder, connections, monkeypatch):
    monkeypatch.setattr(swarm, "_MIN_PATIENCE", 0.05)
    url = serve(origin, "ts")
    spoil(origin, "index2.ts", f.on([1], f.hang))
    spoil(origin, "index4.ts", f.on([1], f.cut_after(1000, "stall") if connections == 1 else f.rate(20)))
    assert_saved(await save(url, stall_timeout=1000, connections=connections), folder)


async def test_a_host_that_limits_connections_gets_fewer(origin, save, folder):
    url = serve(origin, "master", f.rate(200_000), f.connection_limit(3, f.answer(503)))
    item = await save(url)
    assert_saved(item, folder, ("video", "audio", "subtitle"))
    assert item.retries == 0


async def test_fragments_go_side_by_side_within_the_budget(origin, save, folder):
    assert_saved(await save(serve(origin, "dash", f.rate(40_000)), connections_per_host=4), folder)
    assert origin.most_at_once == 4


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (playlist("a.ts").replace(b"#EXT-X-ENDLIST", b""), "live stream"),
        (playlist('#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://a"', "a.ts"), "DRM"),
        (playlist('#EXT-X-MAP:URI="protected.mp4"', "clear.m4s"), "DRM"),
        (playlist("file:///film.ts"), "not an http"),
        (b'<MPD type="dynamic"/>', "live stream"),
    ],
)
async def test_a_refusal_is_final_and_says_why(origin, save, folder, manifest, words):
    init = files("fmp4")["init.mp4"].replace(b"avcC", b"sinf").replace(b"pasp", b"tenc")
    item = await save(serve(origin, {"index.m3u8": manifest, "protected.mp4": init, "clear.m4s": b"\0\0\0\x08moof"}))
    assert (item.status, item.error_kind, names(folder)) == ("failed", "unsupported", []) and words in item.error
    assert requests_for(origin, ".m3u8") == 1


def signed(origin, kind, token, *, stalled=()):
    """The same manifest's address, with fragments in a new place."""
    for name in [name for name in origin.files if name.endswith(".ts")]:
        origin.files[name].faults.append(f.answer(403))
    fragments = {f"{token}/{name}": data for name, data in files(kind).items() if name.endswith(".ts")}
    url = serve(origin, fragments | {"index.m3u8": playlist(*(f"{name}?sig={token}" for name in sorted(fragments)))})
    for number in stalled:
        spoil(origin, f"{token}/index{number}.ts", f.hang)
    return url


def asked_for(origin, token):
    return {name[-4] for name, file in origin.files.items() if f"/{token}/" in name and file.exchanges}


async def test_after_a_kill_newly_signed_links_go_on(origin, fetch, folder):
    process = await start(*TOWLINE, "get", signed(origin, "ts", "old", stalled=[1, 4]) + "?token=a1", "-d", folder)
    await until(lambda: any(b'"held":[[' in path.read_bytes() for path in folder.glob("*.towline")))
    await until(lambda: sum(path.stat().st_size for path in folder.glob("*.part")) > 47_000)
    process.kill()
    await process.communicate()
    assert not any(b"sig=" in path.read_bytes() for path in folder.iterdir())
    item = await fetch(signed(origin, "ts", "new") + "?token=b2")
    assert names(folder) == ["show.mp4"] and pictures(item.path) == source_pictures()
    assert asked_for(origin, "new") == set("145")  # The last, to compare.


async def test_another_film_of_the_same_shape_does_not_join_the_fragments_held(origin, fetch, folder):
    url = serve(origin, "ts")
    spoil(origin, "index3.ts", f.answer(404))
    assert (await fetch(url)).bytes_held
    item = await fetch(serve(origin, "small"))
    assert_saved(item, folder, height=90)
    assert not set(pictures(item.path)) & set(source_pictures())


@pytest.mark.parametrize("where", ["towline.media.joining.Joiner.join", "towline.system.files.rename_new"])
async def test_a_kill_at_the_end_costs_no_fragment_and_leaves_one_file(origin, fetch, folder, where):
    command = ["get", url := serve(origin, "ts"), "-d", folder]
    process = await start(sys.executable, "-c", DYING, where, "after", "towline_host", *command)
    await process.communicate()
    assert process.returncode == -9
    await fetch(url)
    assert names(folder) == ["show.mp4"] and requests_for(origin, ".ts") <= 7
    assert_plays(folder / "show.mp4")


async def test_a_film_that_changes_during_a_long_download_is_fetched_anew(origin, save, folder, monkeypatch):
    monkeypatch.setattr(stream, "RECHECK_AFTER_SECONDS", 0)
    url = serve(origin, "ts")

    async def replace_the_film(exchange):
        await until(lambda: any(b'"held":[[' in path.read_bytes() for path in folder.glob("*.towline")))
        serve(origin, "small")

    spoil(origin, "index5.ts", replace_the_film)
    assert_saved(await save(url), folder, height=90)


async def test_progress_pause_and_remove(origin, new_queue, folder):
    url, queue = serve(origin, "ts"), await new_queue()
    spoil(origin, "index3.ts", f.cut_after(3000, "stall"))
    [item] = await queue.add([Request(Link.parse(url))], folder)
    await until(lambda: item.bytes_held == 58_468 and queue.progress(item).bytes_done == 61_468)
    progress = queue.progress(item)
    assert item.status == "downloading" and progress.bytes_total == pytest.approx(70_124, rel=0.02)
    assert [segment.active for segment in progress.segments] == [False, True, False]
    assert progress.segments[-1].end == progress.bytes_total
    queue.pause(item)
    await queue.drained()
    assert (item.status, item.bytes_held, len(names(folder))) == ("paused", 58_468, 2)
    (folder / f".{item.key}.towline-join" / "killed").mkdir(parents=True)
    await queue.remove([item])
    assert names(folder) == [] and queue.engine.commons.hosts.in_use == 0


async def test_a_pause_ends_ffmpeg(origin, new_queue, folder, tmp_path, monkeypatch):
    url, queue = serve(origin, "ts"), await new_queue()
    (tmp_path / "ffmpeg").write_text("#!/bin/sh\nexec sleep 1000\n")
    (tmp_path / "ffmpeg").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path), prepend=":")
        [item] = await queue.add([Request(Link.parse(url))], folder)
        [slow] = await until(lambda: [child for child in psutil.Process().children() if "1000" in child.cmdline()])
        assert item.status == "verifying"
        queue.pause(item)
        await queue.drained()
    assert not slow.is_running() and leftovers(folder) == ["mp4.part", "mp4.part.towline"]
    queue.resume(item)
    await queue.drained()
    assert_saved(item, folder)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
async def test_a_disk_that_fills_while_joining_keeps_the_fragments(origin, save, folder, monkeypatch):
    make_scratch = MediaJob._make_scratch

    def full(self):
        (scratch := make_scratch(self)).joinpath("joined").symlink_to("/dev/full")
        return scratch

    monkeypatch.setattr(MediaJob, "_make_scratch", full)
    item = await save(serve(origin, "ts"))
    assert (item.error_kind, item.bytes_held, leftovers(folder)) == (
        "disk_full",
        70_124,
        ["mp4.part", "mp4.part.towline"],
    )
