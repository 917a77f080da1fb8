"""Names, full and vanishing disks, damaged part files, and two processes that want one file."""

import asyncio
import errno
import os
import shutil

import pytest

from tests.origin import Content
from tests.origin import faults as f
from tests.support import ROOT, ManualClock, assert_whole, fetch_some, names, read_to_finish, until
from towline.links import Link
from towline.queue.model import Request
from towline.system import files
from towline.transfer import checkpoint, partfile, smallfile
from towline.units import KIB, MIB

SIZE = 8 * MIB
SLOW = f.rate(512 * KIB)


@pytest.mark.parametrize("size", [1000, MIB])
async def test_nothing_is_overwritten(size, origin, fetch, folder, tmp_path):
    theirs = {"a.tar.gz": b"mine", "a (1).tar.gz.part": b"another program's"}
    for name, data in theirs.items():
        (folder / name).write_bytes(data)
    (folder / "a (2).tar.gz.part").symlink_to(tmp_path / "outside")
    file = origin.serve("a.tar.gz", size)
    item = await fetch(file.url)
    assert_whole(item, file.content)
    assert item.name in ("a (1).tar.gz", "a (3).tar.gz")
    assert {name: (folder / name).read_bytes() for name in theirs} == theirs
    assert not (tmp_path / "outside").exists()


async def test_a_name_taken_during_the_download_is_left_alone(origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    [item] = await queue.add([Request(Link.parse(file.url))], folder)
    await until(lambda: item.status == "downloading")
    (folder / "a.bin").write_bytes(b"mine")
    await queue.drained()
    assert_whole(item, file.content)
    assert names(folder) == ["a (1).bin", "a.bin"] and (folder / "a.bin").read_bytes() == b"mine"


async def test_many_links_with_one_name_make_as_many_files(origin, new_queue, folder):
    served = [origin.serve(f"{number}/a.bin", Content(50 * KIB + number)) for number in range(40)]
    queue = await new_queue()
    items = await queue.add([Request(Link.parse(file.url)) for file in served], folder)
    await queue.drained()
    for item, file in zip(items, served, strict=True):
        assert_whole(item, file.content)
    assert len(names(folder)) == 40


@pytest.mark.parametrize(
    ("stated", "saved"),
    [
        ("/720/clip.mp4", "clip.mp4"),
        ("../../.bashrc", "bashrc"),
        ("..", "download"),
        ("é" * 300 + ".zip", "é" * 125 + ".zip"),
    ],
)
async def test_a_stated_name_stays_in_the_folder(stated, saved, origin, fetch, folder):
    file = origin.serve("get", 1000, f.headers({"Content-Disposition": f'attachment; filename="{stated}"'}))
    assert_whole(await fetch(file.url), file.content, folder)
    assert names(folder) == [saved]


def cut(size):
    return lambda path: os.truncate(path, size)


def flip_a_digit(path):
    path.write_bytes(path.read_bytes().replace(b'"held":[[0,', b'"held":[[0,9'))


DAMAGE = {
    "part deleted": ("a.bin.part", os.unlink),
    "part emptied": ("a.bin.part", cut(0)),
    "part shortened": ("a.bin.part", cut(MIB)),
    "part zeroed": ("a.bin.part", lambda path: path.write_bytes(bytes(SIZE))),
    "part lengthened": ("a.bin.part", cut(2 * SIZE)),
    "checkpoint emptied": ("a.bin.part.towline", cut(0)),
    "checkpoint shortened": ("a.bin.part.towline", cut(100)),
    "checkpoint zeroed": ("a.bin.part.towline", lambda path: path.write_bytes(bytes(500))),
    "checkpoint altered": ("a.bin.part.towline", flip_a_digit),
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_damage_between_runs_is_survived(damage, origin, new_queue, fetch, folder):
    file = origin.serve("a.bin", SIZE, SLOW)
    await fetch_some(await new_queue(), file.url, folder, 3 * MIB)
    name, spoil = DAMAGE[damage]
    spoil(folder / name)
    file.faults.clear()
    assert_whole(await fetch(file.url), file.content, folder)
    assert names(folder) == ["a.bin"]


async def test_a_part_without_a_checkpoint_is_not_trusted_or_touched(origin, new_queue, fetch, folder):
    file = origin.serve("a.bin", SIZE, SLOW)
    await fetch_some(await new_queue(), file.url, folder, 3 * MIB)
    (folder / "a.bin.part.towline").unlink()
    file.faults.clear()
    assert_whole(await fetch(file.url), file.content)
    assert names(folder) == ["a.bin", "a.bin.part"]


@pytest.mark.parametrize("damage", ["part deleted", "part emptied", "part shortened"])
async def test_damage_during_the_download_is_survived(damage, origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    [item] = await queue.add([Request(Link.parse(file.url), connections=16)], folder)
    await until(lambda: item.held)
    DAMAGE[damage][1](folder / "a.bin.part")
    await queue.drained()
    assert_whole(item, file.content, folder)


def test_a_checkpoint_of_version_1_opens():
    found = checkpoint.decode((ROOT / "tests/formats/checkpoint-v1.towline").read_bytes())
    assert (found.identity.size, found.identity.etag, found.ranges) == (8 * MIB, '"v1"', True)
    assert found.held == [(0, 1000), (5000, 9000)] and [(seam.start, seam.end) for seam in found.seams] == [
        (3976, 5000)
    ]


async def test_a_folder_is_flushed_after_a_new_name_but_not_after_cleaning_up(origin, fetch, folder, monkeypatch):
    listings = []
    monkeypatch.setattr("towline.system.files.flush_folder", lambda path: listings.append(names(path)))
    await fetch(origin.serve("a.bin", 1000).url)
    [flushed] = listings
    assert "a.bin" in flushed and len(flushed) == 2 and names(folder) == ["a.bin"]


NONSENSE = [
    *({"held": held} for held in ([[8, 5]], [[0, 9], [5, 20]], [[0, 9 * MIB]], [[-1, 5]], [["0", 5]], [[0, 5.5]])),
    *({"identity": fields} for fields in ({"size": "1"}, {"etag": 1}, {"digests": {"rot13": "a"}}, {"digests": []})),
    *({"seams": [seam]} for seam in ([0, 1 << 40, "a"], [5, 5, "a"], [0, 5, None])),
    {"link": None},
    {"mirrors": {"link": [{}, [[5, 1]], True]}},
    {"mirrors": []},
]


def test_nonsense_under_a_right_crc_counts_as_damage():
    sound = (ROOT / "tests/formats/checkpoint-v1.towline").read_bytes()
    record = checkpoint._record(sound.strip())
    assert [change for change in NONSENSE if checkpoint.decode(checkpoint._line(record | change))] == []
    assert checkpoint.decode(sound + checkpoint._line(["a.bin", 1, 1, None])).finished
    assert checkpoint.decode(sound + checkpoint._line(["../a.bin", 1, 1, None])) is None


async def test_a_newer_checkpoint_is_left_alone(origin, fetch, folder):
    (folder / "a.bin.part").write_bytes(b"bytes")
    (folder / "a.bin.part.towline").write_bytes(checkpoint._line({"version": checkpoint.VERSION + 1}))
    file = origin.serve("a.bin", 1000)
    assert_whole(await fetch(file.url), file.content)
    assert (folder / "a.bin.part").read_bytes() == b"bytes"


async def test_the_checkpoint_holds_no_secret(origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    await fetch_some(queue, file.url.replace("//", "//me:hunter2@") + "?token=sesame", folder, MIB)
    text = (folder / "a.bin.part.towline").read_text()
    assert not any(secret in text for secret in ("hunter2", "sesame", "127.0.0.1"))


async def test_a_file_too_large_for_the_disk_fails_at_once(origin, fetch, folder):
    file = origin.serve("a.bin", Content(shutil.disk_usage(folder).total + 1), SLOW)
    item = await fetch(file.url)
    assert (item.status, item.error_kind, len(file.exchanges)) == ("failed", "disk_full", 1)
    assert "is free" in item.error and names(folder) == []


def fail_writes(monkeypatch, code, after):
    real, budget = partfile._write_all, [after]

    def write(fd, offset, data):
        budget[0] -= len(data)
        if budget[0] < 0:
            raise OSError(code, os.strerror(code))
        real(fd, offset, data)

    monkeypatch.setattr(partfile, "_write_all", write)
    return lambda: monkeypatch.setattr(partfile, "_write_all", real)


@pytest.mark.parametrize(("code", "kind"), [(errno.ENOSPC, "disk_full"), (errno.EROFS, "permission_denied")])
async def test_a_disk_that_fails_midway_keeps_the_bytes(code, kind, origin, new_queue, folder, monkeypatch):
    file, queue = origin.serve("a.bin", SIZE, f.rate(4 * MIB)), await new_queue()
    mend = fail_writes(monkeypatch, code, after=5 * MIB)
    [item] = await queue.add([Request(Link.parse(file.url))], folder)
    await queue.drained()
    assert (item.status, item.error_kind) == ("failed", kind) and item.bytes_held > 4 * MIB
    mend()
    assert await read_to_finish(queue, item, file, folder) < 5 * MIB


async def test_bytes_whose_flush_failed_are_never_claimed(origin, new_queue, folder, monkeypatch):
    real, failures = files.flush, [OSError(errno.ENOSPC, "No space left on device")]

    def flush(fd):
        if failures:
            raise failures.pop()
        real(fd)

    monkeypatch.setattr(files, "flush", flush)
    queue = await new_queue()
    [item] = await queue.add([Request(Link.parse(origin.serve("a.bin", SIZE, f.rate(100 * KIB)).url))], folder)
    await queue.drained()
    assert (item.error_kind, item.bytes_held) == ("disk_full", 0)


async def test_a_vanished_folder_is_waited_for_and_never_made_again(origin, new_queue, folder, tmp_path):
    clock = ManualClock()
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue(clock=clock)
    [item] = await queue.add([Request(Link.parse(file.url), connections=6)], folder)
    await until(lambda: item.held)
    folder.rename(tmp_path / "unplugged")
    for _ in range(20):
        await until(lambda: item.status == "waiting_retry" and not queue.scheduler.attempts)
        assert item.error_kind == "destination_unavailable" and not folder.exists()
        due = item.retry_at
        clock.advance(2)
        await until(lambda due=due: item.retry_at != due)
    await until(lambda: item.status == "waiting_retry" and not queue.scheduler.attempts)
    assert item.bytes_held and len(file.exchanges) < 20
    (tmp_path / "unplugged").rename(folder)
    file.faults[:] = [f.rate(4 * MIB)]
    file.exchanges.clear()
    clock.advance(2)
    await queue.drained()
    assert_whole(item, file.content, folder)
    assert file.bytes_sent < SIZE


async def test_an_empty_mount_point_is_not_a_deleted_part(origin, new_queue, folder, tmp_path):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue(clock=ManualClock())
    [item] = await queue.add([Request(Link.parse(file.url), connections=6)], folder)
    await until(lambda: item.held)
    unplugged = folder.rename(tmp_path / "unplugged")
    folder.mkdir()
    await until(lambda: item.status == "waiting_retry")
    assert (item.error_kind, names(folder)) == ("destination_unavailable", [])
    [(start, end), *_] = item.held
    assert (unplugged / "a.bin.part").read_bytes()[start:end] == file.content.read(start, end)


async def test_without_sparse_files_writes_stay_near_the_end(origin, fetch, folder, monkeypatch):
    real, leaps = partfile._write_all, []

    def write(fd, offset, data):
        leaps.append(offset - os.fstat(fd).st_size)
        real(fd, offset, data)

    monkeypatch.setattr(files, "make_sparse", lambda fd: False)
    monkeypatch.setattr(partfile, "_write_all", write)
    file = origin.serve("a.bin", 128 * MIB, f.rate(32 * MIB))
    assert_whole(await fetch(file.url, connections=4), file.content, folder)
    assert origin.most_at_once > 1 and max(leaps) <= 16 * MIB


async def test_without_hard_links_the_rename_still_replaces_nothing(origin, fetch, folder, monkeypatch):
    def no_links(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", no_links)
    small = origin.serve("small.bin", 1000)
    assert_whole(await fetch(small.url), small.content, folder)
    (folder / "small.bin").unlink()
    for name in "ab":
        (folder / name).write_text(name)
    with pytest.raises(FileExistsError):
        files.rename_new(folder / "a", folder / "b")
    files.rename_new(folder / "a", folder / "c")
    assert [(folder / name).read_text() for name in names(folder)] == ["b", "a"]


async def test_two_that_want_one_file_do_not_share_its_part(origin, fetch, folder):
    file = origin.serve("a.bin", SIZE, SLOW)
    first = asyncio.create_task(fetch(file.url, connections=8))
    await until(lambda: "a.bin.part.towline" in names(folder))
    second = await fetch(file.url)
    assert (second.status, second.error_kind) == ("failed", "file_locked")
    assert_whole(await first, file.content, folder)


@pytest.mark.skipif(os.name == "nt", reason="no named pipes in folders")
@pytest.mark.parametrize("pipe", ["a.bin.part", "a.bin.part.towline"])
async def test_a_pipe_under_a_working_name_is_passed_by(pipe, origin, fetch, folder):
    os.mkfifo(folder / pipe)
    file = origin.serve("a.bin", MIB)
    assert_whole(await fetch(file.url), file.content)
    assert (folder / pipe).is_fifo() and len(names(folder)) == 2


async def test_a_file_taken_over_from_a_killed_run_loses_its_hidden_name(new_queue, folder):
    queue, link = await new_queue(), Link.parse("http://127.0.0.1:1/a.bin")
    (folder / "a.bin").write_bytes(b"whole")

    def adopt(items):
        os.link(folder / "a.bin", folder / smallfile.hidden_name(items[0].key))
        queue.adopt_file(items[0], str(folder / "a.bin"), 5, None, None)

    queue.catalog.on_arrival = adopt
    await queue.add([Request(link)], folder, paused=True)
    assert names(folder) == ["a.bin"]


async def test_a_disk_too_full_for_a_checkpoint_is_left_clean(origin, fetch, folder, monkeypatch):
    def no_room(path, record):
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(checkpoint, "create", no_room)
    assert ((await fetch(origin.serve("a.bin", MIB).url)).error_kind, names(folder)) == ("disk_full", [])
