"""Manifests and extraction through the queue, with the real child process."""

import asyncio
import cProfile
import hashlib
import os
import pstats
import random
import shutil
import sys
import time
from dataclasses import replace

import psutil
import pytest

from tests.origin import faults
from tests.origin.content import Literal
from tests.postprocess.archives import FILES, flipped, rar5, running, sfv, sliced, tarred, tree, zipped
from tests.queue.harness import Gate, requests, statuses
from tests.support import names, need, until
from towline.checksums import Checksum
from towline.links import Link
from towline.postprocess import extraction, staging, tools
from towline.postprocess.state import Unpacking
from towline.providers.state import Resolution
from towline.queue import arranging, discarding, intake
from towline.queue.finishing import checks, unpacker
from towline.queue.model import Mode, Request
from towline.queue.status import Status
from towline.queue.store import Store

SET = sliced(zipped())
LOCKED = sliced(zipped(password="secret"))


def once_corrupt(data):
    return faults.on([1], faults.version(Literal(flipped(data))))


@pytest.fixture
def add(origin, folder):
    async def run(queue, volumes, faulty=None, query="", **options):
        files = [origin.serve(name, data, *(faulty or {}).get(name, ())) for name, data in volumes.items()]
        wanted = [Request(Link.parse(file.url + query)) for file in files]
        place = intake.find_place(queue.catalog, wanted, folder, options.pop("package", None), own_subfolder=False)
        paused = options.pop("paused", False)
        return await queue.add_at(replace(place, **options), wanted, paused=paused)

    return run


@pytest.fixture
def asked(origin):
    return lambda: [len(file.exchanges) for file in origin.files.values()]


async def test_a_manifest_goes_first_and_the_transfers_verify(new_queue, add, folder, monkeypatch):
    queue, data = await new_queue(parallel_downloads=1), {"a.bin": FILES["a.txt"], "B.bin": bytes(400_000)}
    gate = Gate()
    monkeypatch.setattr(checks, "read_checksum", None)
    volumes = {"first": b"1", **data, "a.sfv": sfv(data).lower()}
    first, a, b, manifest = await add(queue, volumes, {"B.bin": [once_corrupt(data["B.bin"])], "first": [gate]})
    await until(lambda: manifest.status == "completed")
    gate.open()
    await queue.drained()
    assert tree(folder) == volumes and b.retries == 1
    assert [first.verified, a.verified, b.verified] == [None, "crc32, against a.sfv", "crc32, against a.sfv"]


@pytest.mark.parametrize("stays_bad", [False, True])
async def test_a_late_manifest_reopens_a_bad_file(new_queue, add, folder, asked, stays_bad):
    queue, gate, good = await new_queue(), Gate(), FILES["a.txt"]
    sums = "".join(f"{hashlib.sha256(good).hexdigest()}  {name}\n" for name in "ab").encode()
    volumes = {"a": good, "b": flipped(good) if stays_bad else good, "SHA256SUMS": sums}
    a, b, _ = await add(queue, volumes, {"b": [once_corrupt(good)], "SHA256SUMS": [gate]}, query="?token=1")
    await until(lambda: statuses([a, b]) == ["completed"] * 2)
    gate.open()
    await queue.drained()
    assert a.verified == "sha256, against SHA256SUMS"
    if stays_bad:
        assert (b.status, b.error_kind, asked()) == ("failed", "file_corrupt", [1, 3, 1])
        assert [name for name in names(folder) if "b" in name] == [os.path.basename(b.corrupt_copy)]
    else:
        assert tree(folder) == volumes and b.verified == a.verified and asked() == [1, 2, 1]
        assert (queue.tally.last_run.files, queue.tally.last_run.failures) == (3, 0)


@pytest.mark.parametrize("query", ["", "?token=1"])
async def test_a_pasted_checksum_reopens_a_file_unless_its_link_is_gone(new_queue, add, folder, query):
    queue, good = await new_queue(), FILES["a.txt"]
    [item] = await add(queue, {"a": good}, {"a": [once_corrupt(good)]}, query)
    await queue.drained()
    queue.set_checksum(item, Checksum.parse(hashlib.md5(good).hexdigest()))
    await queue.drained()
    if query:
        assert item.status == "failed" and "add it again" in item.error and names(folder) == ["a.corrupt"]
    else:
        assert item.verified == "md5, as given" and tree(folder) == {"a": good}


@pytest.mark.parametrize("case", ["failed", "link erased", "wrong again", "another run"])
async def test_a_corrected_checksum_is_tried_on_the_kept_copy(new_queue, origin, folder, asked, case):
    queue, good = await new_queue(), FILES["a.txt"]
    right, wrong = (Checksum.parse(hashlib.md5(data).hexdigest()) for data in (good, b"typo"))
    link = Link.parse(origin.serve("a", good).url + "?token=1")
    [item] = await queue.add([Request(link, checksum=None if case == "link erased" else wrong)], folder)
    if case == "link erased":
        await queue.drained()
        queue.set_checksum(item, wrong)
    await queue.drained()
    assert item.status == "failed" and tree(folder) == {"a.corrupt": good}
    [before] = asked()
    if case == "another run":
        queue = await new_queue(somebody_waiting=True)
        [item] = await queue.add([Request(link, checksum=right)], folder)
    else:
        queue.set_checksum(item, Checksum.parse("0" * 32) if case == "wrong again" else right)
    await queue.drained()
    if case == "wrong again":
        assert item.status == "failed" and asked()[0] > before and "a" not in names(folder)
    else:
        assert (item.status, item.verified, item.error) == ("completed", "md5, as given", None)
        assert tree(folder) == {"a": good} and asked() == [before]


@pytest.mark.parametrize("broken", ["check", "unpacking"])
async def test_a_step_that_breaks_off_is_not_started_again_without_end(new_queue, add, monkeypatch, broken):
    monkeypatch.setattr(checks, "read_checksum", None)
    monkeypatch.setattr(unpacker, "decide", None)
    monkeypatch.setattr(unpacker, "gather", None)
    queue = await new_queue()
    [item] = await add(queue, zipped(), extract=broken == "unpacking")
    if broken == "check":
        await queue.drained()
        queue.set_checksum(item, Checksum.parse("0" * 32))
    await asyncio.wait_for(queue.drained(), 20)
    assert "unexpected TypeError" in item.error and not item.verified


async def test_one_child_unpacks_many_archives_and_then_ends(new_queue, add, folder, monkeypatch):
    children, start = [], extraction._start

    async def counted():
        children.append(await start())
        return children[-1]

    monkeypatch.setattr(extraction, "_start", counted)
    queue = await new_queue(parallel_extractions=1)
    archives = {f"{n}.zip": zipped({n: b"1"})["a.zip"] for n in "abc"}
    items = await add(queue, archives, package="p")
    await queue.drained()
    await add(queue, {"d": b""}, package="p", extract=True)
    await queue.drained()
    assert all(item.unpacking.state == "done" for item in items) and {*"abc"} <= {*names(folder)}
    [child] = children
    await until(lambda: child.returncode is not None)


async def test_a_gap_shows_once_the_last_unnamed_link_is_ruled_out(new_queue, add):
    queue = await new_queue()
    first, _, unnamed = await add(queue, {"a.7z.001": b"1", "a.7z.003": b"3", "get": b""}, paused=True)
    assert first.warning is None
    queue.resume(unnamed)
    await queue.drained()
    assert "a.7z.002 is missing" in first.warning


@pytest.mark.parametrize(
    "name", [lambda n: f"a.7z.{n + 1:03}", lambda n: f"{n // 2}.7z.00{n % 2 * 2 + 1}"], ids=["one set", "gaps"]
)
async def test_work_on_many_volumes_grows_with_their_number(new_queue, origin, folder, name):
    async def calls(count):
        queue, profile = await new_queue(), cProfile.Profile()
        wanted = [Request(Link.parse(base + name(n))) for n in range(count)]
        with profile:
            items = await queue.add(wanted, folder, paused=True)
            [other] = await queue.add(wanted[:1], folder, paused=True)
            arranging.move_items(queue, items[count // 2 :], "top", queue.catalog.packages[other.package_id])
            await queue.remove(items)
            await queue.drained()
        return pstats.Stats(profile).total_calls

    base = origin.serve("a", b"").url.removesuffix("a")
    assert await calls(400) < 5 * await calls(100)


async def test_a_package_of_one_follows_its_files_name(new_queue, add):
    queue, named = await new_queue(), faults.headers({"Content-Disposition": "attachment; filename=x.mp4"})
    await add(queue, {"watch": b"1"}, {"watch": [named]})
    await add(queue, {"other": b"1"}, {"other": [named]}, package="mine")
    await queue.drained()
    assert [package.name for package in queue.catalog.package_order()] == [queue.catalog.items[1].name, "mine"]
    assert queue.catalog.items[1].name.endswith(".mp4")


async def test_a_set_with_a_corrupt_volume_never_looks_finished_early(new_queue, add, folder, asked):
    queue, gate, finished = await new_queue(archive_cleanup="delete"), Gate(), []
    faulty = {"a.zip.002": [once_corrupt(LOCKED["a.zip.002"])], "a.sfv": [gate]}
    items = await add(queue, LOCKED | {"a.sfv": sfv(LOCKED)}, faulty, "?token=1", password="secret")
    package = queue.catalog.packages[1]
    queue.catalog.listeners.add(lambda _: set(statuses(items)) == {"completed"} and finished.append(tree(folder)))
    await until(lambda: items[0].activity == "Waiting for the package's checksums")
    gate.open()
    await queue.drained()
    assert finished[0] == tree(folder) == FILES | {"a.sfv": sfv(LOCKED)} and asked() == [1, 2, 1, 1]
    assert package.password is None and "token=1" not in items[0].link.url
    assert {(item.activity, item.error, item.unpacking.folder) for item in items[:3]} == {(None, None, str(folder))}


@pytest.mark.parametrize("case", ["once", "always", "at the source"])
async def test_a_corrupt_archive_is_downloaded_again_once(new_queue, add, folder, asked, case):
    queue, bad = await new_queue(archive_cleanup="delete"), SET | {"a.zip.002": flipped(SET["a.zip.002"])}
    volumes = {"once": SET, "always": bad, "at the source": bad | {"a.sfv": sfv(bad)}}[case]
    items = await add(queue, volumes, {"a.zip.002": [once_corrupt(SET["a.zip.002"])]})
    await queue.drained()
    assert asked() == ([1] * 4 if case == "at the source" else [2] * 3)
    assert tree(folder) == (FILES if case == "once" else volumes)
    assert {item.error_kind for item in items[:3]} == {None if case == "once" else "archive_corrupt"}


async def test_a_password_goes_on_without_downloading_again(new_queue, add, folder, asked):
    queue = await new_queue(archive_cleanup="delete")
    items = await add(queue, LOCKED, password="wrong")
    for password in ("also wrong", "secret"):
        await queue.drained()
        assert all(item.wants_password for item in items) and tree(folder) == LOCKED
        queue.give_password(items[1], password)
    await queue.drained()
    assert statuses(items) == ["completed"] * 3 and tree(folder) == FILES and asked() == [1] * 3
    assert not any(item.error for item in items)


async def test_what_is_unpacked_by_default(new_queue, add, origin, folder):
    queue, one = await new_queue(), lambda name: zipped({f"in {name}": b""}, name=name)
    await add(queue, one("plain.zip") | {"alone.part2.rar": b"1"})
    await add(queue, {"text.part1.rar": b"1", "text.part2.rar": b"2"})
    await add(queue, one("asked.zip") | one("a.docx") | {"game.z64": b"1"}, extract=True)
    hosted = requests(origin.serve("hosted.zip", one("hosted.zip")["hosted.zip"]), resolution=Resolution("Real-Debrid"))
    await queue.add(hosted, folder)
    await queue.drained()
    assert [name for name in names(folder) if name.startswith("in ")] == ["in asked.zip", "in hosted.zip"]
    assert set(statuses(queue.catalog.items.values())) == {"completed"}


async def test_a_gap_is_pointed_out_at_once_and_can_be_filled(new_queue, add, folder, asked):
    queue = await new_queue()
    items = await add(queue, {name: SET[name] for name in ("a.zip.001", "a.zip.003")}, package="p")
    assert items[0].warning == "It cannot be unpacked: a.zip.002 is missing from the package." and asked() == [0, 0]
    await queue.drained()
    assert {item.error_kind for item in items} == {"volume_missing"}
    await add(queue, {"a.zip.002": SET["a.zip.002"]}, package="p")
    await queue.drained()
    assert tree(folder) == SET | FILES and asked() == [1] * 3
    assert {(item.status, item.warning, item.error) for item in items} == {("completed", None, None)}


async def test_volumes_that_are_named_late_renamed_or_cleared(new_queue, add, folder, asked):
    queue, gate = await new_queue(), Gate()
    (folder / "a.zip.002").write_text("another download's")
    named = {name[-1]: [faults.headers({"Content-Disposition": f"attachment; filename={name}"})] for name in SET}
    named["3"].append(gate)
    items = await add(queue, {name[-1]: data for name, data in SET.items()}, named)
    await until(lambda: items[0].activity == "Waiting for the rest of the package")
    gate.open()
    await queue.drained()
    assert FILES.items() <= tree(folder).items() and items[1].name == "a (1).zip.002" and asked() == [1] * 3

    other, gate = sliced(zipped({"other": bytes(99)}, name="b.zip")), Gate()
    first, second, last = await add(queue, other, {"b.zip.003": [gate]})
    await until(lambda: statuses([first, second]) == ["completed"] * 2)
    await queue.remove([first, second])
    gate.open()
    await queue.drained()
    assert last.status == "completed" and (folder / "other").exists()


async def test_without_7zip_rar_is_announced_kept_and_unpacked_later(new_queue, add, folder, asked, monkeypatch):
    need("7zz")
    queue, volumes = await new_queue(archive_cleanup="delete"), rar5(FILES)
    with monkeypatch.context() as patch:
        patch.setattr(tools, "_candidates", lambda _: [])
        [item] = await add(queue, volumes, extract=True, paused=True)
        assert "install 7-Zip" in item.warning
        queue.resume(item)
        await queue.drained()
    assert item.error_kind == "extractor_missing" and tree(folder) == volumes
    queue.retry(item)
    await queue.drained()
    assert tree(folder) == FILES and asked() == [1] and item.warning is None


async def test_an_archive_is_kept_if_it_is_unsafe_or_not_all_of_it_came_out(new_queue, add, folder, asked):
    queue = await new_queue(archive_cleanup="delete")
    volumes = zipped({"../up": b""}) | tarred({"a": b"", "link": (b"2", "a")})
    unsafe, linked = await add(queue, volumes, extract=True)
    await queue.drained()
    assert unsafe.error_kind == "unsafe_archive" and "Links" in linked.warning
    assert tree(folder) == volumes | {"a": b""} and asked() == [1, 1]


@pytest.mark.parametrize("how", ["pause", "cancel", "queue pause", "remove"])
async def test_extraction_takes_no_slot_and_can_be_aborted(new_queue, add, folder, asked, stuck, how):
    queue = await new_queue(parallel_downloads=1, parallel_extractions=1, seven_zip=str(stuck))
    volumes = zipped() | zipped({"b": b""}, name="b.zip") | {"c.bin": b"1"}
    a, b, c = items = await add(queue, volumes, extract=True)
    await until(lambda: running(stuck) and c.status == "completed")
    assert (a.activity, b.activity) == ("Unpacking: 0%", "Waiting to unpack") and queue.catalog.busy
    holds = []
    queue.scheduler.heartbeat.awake.hold = lambda: holds.append(True)
    await until(lambda: not queue.scheduler.attempts)
    queue.scheduler.heartbeat.beat(time.time() + 11)
    assert holds
    if how == "queue pause":
        queue.set_mode(Mode.PAUSED)
    elif how == "pause":
        queue.pause(b)
        queue.pause(a)
    else:
        await (queue.remove(items) if how == "remove" else discarding.cancel(queue, items))
    await queue.drained()
    await until(lambda: not running(stuck))
    assert names(folder) == sorted(volumes) and a.activity is None
    if how != "remove":
        stuck.with_name("hold").unlink()
        queue.set_mode(Mode.RUNNING)
        queue.resume(a)
        queue.resume(b)
        await queue.drained()
        assert tree(folder) == volumes | FILES | {"b": b""} and asked() == [1] * 3


@pytest.mark.parametrize("crashes", [1, 2])
async def test_a_crash_is_tried_again_once(new_queue, add, folder, stuck, crashes):
    queue = await new_queue(seven_zip=str(stuck))
    [item] = await add(queue, zipped(), extract=True)
    for crash in range(crashes):
        tool = (await until(lambda: running(stuck)))[0]
        child = next(parent for parent in tool.parents() if parent.cmdline()[0] == sys.executable)
        assert child.nice() > psutil.Process().nice()
        child.kill()
        await until(lambda tool=tool: tool not in running(stuck))
        if crash == crashes - 1:
            stuck.with_name("hold").unlink()
    await queue.drained()
    assert item.error_kind == (None if crashes == 1 else "extractor_crash")
    assert names(folder) == (["a.txt", "a.zip", "sub"] if crashes == 1 else ["a.zip"])


async def test_three_kills_are_the_last_and_leave_no_litter(new_queue, add, folder, tmp_path):
    queue = await new_queue(Store(tmp_path / "queue.db"))
    [item] = await add(queue, zipped())
    await queue.drained()
    (litter := folder / staging.new_path(str(folder), item.key)).mkdir()
    await queue.finisher.close()
    item.status, item.unpacking = Status.EXTRACTING, Unpacking("extracting", attempts=3, staging=str(litter))
    queue.catalog.changed(item)
    await queue.catalog.saved()
    shutil.copytree(tmp_path, tmp_path / "copy", ignore=lambda _, found: [n for n in found if "queue.db" not in n])

    queue = await new_queue(Store(tmp_path / "copy/queue.db"))
    await queue.drained()
    assert "Giving up after 3" in queue.catalog.items[1].error and names(folder) == ["a.zip"]


async def test_a_silent_child_is_ended(new_queue, add, stuck, monkeypatch):
    monkeypatch.setattr(extraction, "SILENCE_SECONDS", 0.2)
    queue = await new_queue(seven_zip=str(stuck))
    [item] = await add(queue, zipped(), extract=True)
    await queue.drained()
    assert "no progress" in item.error
    await until(lambda: not running(stuck))


@pytest.mark.parametrize("seed", range(3))
async def test_any_storm_of_operations_ends_unpacked_once(new_queue, add, folder, tmp_path, seed, caplog):
    dice, queue = random.Random(seed), await new_queue(Store(tmp_path / "queue.db"))
    items = await add(queue, SET | {"a.sfv": sfv(SET)}, {"a.zip.001": [once_corrupt(SET["a.zip.001"])]})
    for _ in range(60):
        if dice.random() < 0.2:
            queue.set_mode(dice.choice([Mode.PAUSED, Mode.RUNNING, Mode.RUNNING]))
        dice.choice([queue.pause, queue.skip, queue.retry, *[queue.resume] * 5])(dice.choice(items))
        await asyncio.sleep(dice.choice([0, 0, 0.002, 0.03]))
    queue.set_mode(Mode.RUNNING)
    for item in items:
        queue.resume(item)
    await queue.drained()
    assert tree(folder) == SET | FILES | {"a.sfv": sfv(SET)} and statuses(items) == ["completed"] * 4
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
