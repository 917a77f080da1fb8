"""The child's work, called in this process: every format with and without 7-Zip."""

import hashlib
import os
import re
import stat
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.postprocess.archives import FILES, flipped, rar5, seven, sliced, tarred, tree, zipped
from tests.support import ROOT, need
from towline.errors import DownloadError
from towline.postprocess import staging
from towline.postprocess.extractor import sink, unpacking
from towline.postprocess.extractor.order import Order
from towline.postprocess.kinds import volume_of
from towline.postprocess.tools import find_seven_zip
from towline.postprocess.volumes import gather
from towline.system import files

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SAMPLES = ROOT.parent / "shared/data/rar"
both = pytest.mark.parametrize("tool", [None, "7zz"], ids=["plain", "7-Zip"])


@pytest.fixture
def unpack(folder, tmp_path):
    def run(volumes, tool, *passwords, max_size=1 << 30):
        for name, data in volumes.items():
            (folder / name).write_bytes(data)
        found = find_seven_zip(need(tool)) if tool else (None, False)
        work = staging.new_path(str(tmp_path), "key")
        os.mkdir(work)
        run.root = tmp_path / work / "files"
        known = {volume_of(name): str(folder / name) for name in volumes}
        run.left_out = unpacking.unpack(Order(*gather(known), work, list(passwords), *found, max_size), lambda _: None)
        return tree(run.root)

    return run


def failure(unpack, *arguments, **options):
    with pytest.raises(DownloadError) as caught:
        unpack(*arguments, **options)
    return f"{caught.value.kind}: {caught.value}"


@pytest.fixture
def made_by(tmp_path):
    """The volumes that a real program makes of FILES."""

    def make(program, *arguments):
        for name, data in FILES.items():
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "source" / name).write_bytes(data)
        (tmp_path / "made").mkdir()
        subprocess.run([need(program), *arguments, "a.txt", "sub"], cwd=tmp_path / "source", check=True)
        return tree(tmp_path / "made")

    return make


MAKERS = {
    "zip": zipped,
    "zip.001": lambda: sliced(zipped()),
    "7z": seven,
    "7z.001": lambda: sliced(seven()),
    "tar.gz": lambda: tarred(compression="gz"),
    "tar.gz.001": lambda: sliced(tarred(compression="gz")),
    "tar.bz2": lambda: tarred(compression="bz2"),
    "tar.xz": lambda: tarred(compression="xz"),
    "tar.zst": lambda: {
        "a.tar.zst": zstd.compress(tarred()["a.tar"], options={zstd.CompressionParameter.checksum_flag: 1})
    },
}


@both
@pytest.mark.parametrize("kind", MAKERS)
def test_each_format_unpacks_and_shows_its_damage(unpack, tool, kind):
    volumes = MAKERS[kind]()
    assert unpack(volumes, tool, "not needed") == FILES
    first, last = min(volumes), max(volumes)
    assert failure(unpack, volumes | {first: flipped(volumes[first])}, tool).startswith("archive_corrupt")
    assert failure(unpack, volumes | {last: volumes[last][:-2000]}, tool).startswith("archive_corrupt")


@both
def test_a_tar_that_is_cut_between_members_and_a_misnamed_archive(unpack, tool):
    whole = tarred({"a": b"1" * 512, "b": b"2"})["a.tar"]
    assert unpack({"a.tar": whole}, tool) == {"a": b"1" * 512, "b": b"2"}
    assert failure(unpack, {"a.tar": whole[:1024]}, tool).startswith("archive_corrupt")
    assert unpack(zipped(name="b.rar"), tool) == FILES
    assert failure(unpack, {"c.zip": b"<html>Sorry</html>"}, tool).startswith("archive_corrupt")


@both
def test_padding_and_a_stub_are_no_damage(unpack, tool):
    padded = tarred(compression="gz")["a.tar.gz"] + bytes(5000)
    assert unpack({"a.tar.gz": padded}, tool) == FILES
    wrong_crc = padded[:-5008] + bytes(4) + padded[-5004:]
    assert failure(unpack, {"a.tar.gz": wrong_crc}, tool).startswith("archive_corrupt")
    assert unpack({"b.zip": b"#!/bin/sh\n" + zipped()["a.zip"]}, tool) == FILES


@both
def test_a_zip_may_list_its_top_folder_and_end_a_folder_with_a_backslash(unpack, tmp_path, tool):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, data in {"/": "", "d\\": "", "d\\a": "1"}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    assert unpack({"a.zip": (tmp_path / "a.zip").read_bytes()}, tool) == {"d/a": b"1"}


@both
def test_a_cut_zip_is_not_taken_for_the_zip_inside_it(unpack, tmp_path, tool):
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as archive:
        archive.writestr("inner.zip", zipped({"inner": b"1"})["a.zip"])
        archive.writestr("other", "2")
    assert failure(unpack, {"a.zip": (tmp_path / "outer.zip").read_bytes()[:-30]}, tool).startswith("archive_corrupt")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs GNU tar")
def test_a_tar_unpacks_as_tar_would_have_it(unpack, tmp_path):
    (source := tmp_path / "d").mkdir()
    for name in ("a", "unit\\x2dname", "twice"):
        (source / name).write_text("old")
    os.link(source / "twice", source / "twin")
    subprocess.run([need("tar"), "-cGf", "a.tar", "-V", "label", "d"], cwd=tmp_path, check=True)
    (source / "a").write_text("new")
    subprocess.run(["tar", "-rf", "a.tar", "./d/a", "d/twice", "d/twice"], cwd=tmp_path, check=True)
    found = unpack({"a.tar": (tmp_path / "a.tar").read_bytes()}, None)
    assert found == {f"d/{name}": data for name, data in tree(source).items()} and not unpack.left_out


@both
@pytest.mark.parametrize("options", [[], ["-fz"], ["-P", "secret"]], ids=["plain", "zip64", "zipcrypto"])
def test_split_zips(unpack, made_by, folder, tool, options):
    volumes = made_by("zip", "-qr", "-s", "64k", *options, "../made/a.zip")
    assert len(volumes) == 3 and unpack(volumes, tool, "wrong", "secret") == FILES
    (folder / "a.z02").unlink()
    del volumes["a.z02"]
    assert failure(unpack, volumes, tool, "secret").startswith("volume_missing")


@both
@pytest.mark.parametrize("make", [zipped, seven])
def test_a_missing_last_slice_is_not_damage(unpack, tool, make):
    volumes = sliced(make())
    del volumes[max(volumes)]
    assert failure(unpack, volumes, tool).startswith("volume_missing")


@both
@pytest.mark.parametrize("make", [zipped, seven])
def test_a_stray_volume_beyond_the_sets_end_is_left_alone(unpack, tool, make, folder):
    volumes = sliced(make())
    (folder / max(volumes).replace(".003", ".007")).write_bytes(b"of an older archive")
    assert unpack(volumes, tool) == FILES


def test_a_gap_before_a_volume_in_the_folder_is_named(unpack, folder):
    volumes = sliced(zipped(), 4)
    (folder / "a.zip.004").write_bytes(volumes.pop("a.zip.004"))
    del volumes["a.zip.003"]
    assert failure(unpack, volumes, None) == "volume_missing: a.zip.003 is missing."


@both
def test_passwords_and_damage_are_told_apart_where_they_can_be(unpack, tool):
    aes = zipped(password="gehéim")
    assert unpack(aes, tool, "wrong", "gehéim") == FILES
    assert failure(unpack, aes, tool) == "wrong_password: The archive needs a password."
    assert failure(unpack, aes, tool, "wrong") == "wrong_password: No known password opens the archive."
    assert failure(unpack, {"a.zip": flipped(aes["a.zip"])}, tool, "gehéim").startswith("archive_corrupt")


@both
@pytest.mark.parametrize("hidden_names", [False, True])
def test_7z_passwords(unpack, made_by, tool, hidden_names):
    volumes = made_by("7zz", "a", "-bso0", "-psecret", *["-mhe"] * hidden_names, "../made/a.7z")
    assert unpack(volumes, tool, "wrong", "secret") == FILES
    assert failure(unpack, volumes, tool).startswith("wrong_password")
    assert ("or it is damaged" in failure(unpack, volumes, tool, "wrong")) != hidden_names
    assert failure(unpack, {"a.7z": flipped(volumes["a.7z"])}, tool, "secret").startswith("archive_corrupt")


def test_what_only_7zip_reads_says_what_to_install(unpack, made_by):
    for volumes in (made_by("7zz", "a", "-bso0", "-mm=Deflate64", "../made/a.zip"), rar5(FILES, "b.rar")):
        assert re.match("extractor_missing: .* install 7-Zip", failure(unpack, volumes, None))
        assert unpack(volumes, "7zz") == FILES


@both
@pytest.mark.parametrize("name", ["../up", "a/../../up", "..\\up", "ABSOLUTE", "C:/up", "d/" * 70 + "f"])
def test_paths_that_lead_outside_are_refused(unpack, tmp_path, tool, name):
    members = {"fine": b"1", name.replace("ABSOLUTE", str(tmp_path / "up")): b"2"}
    for volumes in (zipped(members), tarred(members, "gz"), *([rar5(members)] if tool and "\\" not in name else [])):
        assert failure(unpack, volumes, tool).startswith("unsafe_archive")
    assert not list(tmp_path.rglob("up"))


@both
def test_links_are_left_out_and_nothing_goes_through_them(unpack, tmp_path, tool):
    (outside := tmp_path / "outside").mkdir()
    members = {"a": b"1", "link": (tarfile.SYMTYPE, str(outside)), "link/b": b"2", "twin": (tarfile.LNKTYPE, "a")}
    members |= {"pipe": (tarfile.FIFOTYPE, ""), "other": (tarfile.LNKTYPE, "nowhere")}
    expected = {"a": b"1", "link/b": b"2", "twin": b"1"}
    assert unpack(tarred(members), tool) == expected and unpack.left_out == 3
    with zipfile.ZipFile(tmp_path / "links.zip", "w") as archive:
        (link := zipfile.ZipInfo("link")).external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, str(outside))
        archive.writestr("link/b", "2")
    assert unpack({"b.zip": (tmp_path / "links.zip").read_bytes()}, tool) == {"link/b": b"2"}
    if tool:
        members = {"a": b"1", "link": (1, str(outside), 9), "twin": (4, "a", 1), "copy": (5, "a", 1), "b": b"2"}
        assert (
            unpack(rar5(members), tool) == {"a": b"1", "twin": b"1", "copy": b"1", "b": b"2"} and unpack.left_out == 1
        )
        assert failure(unpack, rar5(members | {"link/b": b"2"}), tool).startswith("unsafe_archive")
    assert not list(outside.iterdir())


@both
def test_limits_hold_on_the_bytes_written(unpack, monkeypatch, tool):
    zeros = {"a": bytes(3_000_000), "b": b""}
    for make in (zipped, seven, lambda members: tarred(members, "gz")):
        assert "max_unpacked_size" in failure(unpack, make(zeros), tool, max_size=2_000_000)
    # Whatever the list of members says.
    monkeypatch.setattr(sink.Sink, "expect", lambda *_: None)
    for make in (zipped, seven):
        assert "max_unpacked_size" in failure(unpack, make(zeros), tool, max_size=2_000_000)
        assert sum(map(len, tree(unpack.root).values())) <= 2_000_000
    monkeypatch.setattr(sink, "MAX_MEMBERS", 2)
    assert "more than 2 members" in failure(unpack, tarred(), tool)


@both
def test_files_are_marked_flushed_and_keep_time_and_mode(unpack, tmp_path, monkeypatch, tool):
    marked, flushed = [], []
    monkeypatch.setattr(files, "mark_as_downloaded", marked.append)
    monkeypatch.setattr(os, "fsync", lambda fd: flushed.append(os.fstat(fd).st_ino))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        (script := zipfile.ZipInfo("run", (2020, 6, 15, 12, 0, 0))).external_attr = (stat.S_IFREG | 0o4755) << 16
        archive.comment = script.comment = b"\n----------\nPath = other\nSize = 5\n"
        archive.writestr(script, "#!")
    assert unpack({"a.zip": (tmp_path / "a.zip").read_bytes()}, tool) == {"run": b"#!"}
    found = (unpack.root / "run").stat()
    assert marked == [str(unpack.root / "run")] and found.st_ino in flushed
    assert found.st_mode & 0o4100 == 0o100 and abs(found.st_mtime - 1_592_222_400) < 86_400


@pytest.mark.skipif(not SAMPLES.exists(), reason="the RAR samples are not here")
def test_the_rar_samples(unpack, folder):
    rows = re.findall(r"^\| `(\S+)` \| `(.+)` \| \d+ \| `(\w{64})` \|", (SAMPLES / "README.md").read_text(), re.M)
    samples = {path.name: path.read_bytes() for path in SAMPLES.glob("*.rar")}
    with tarfile.open(SAMPLES / "rar3-old-volumes.tar.xz") as packed:
        samples |= {os.path.basename(m.name): packed.extractfile(m).read() for m in packed if m.isfile()}
    firsts = {first for first, _, _ in rows}
    assert len(firsts) == 12
    for first in firsts:
        volumes = {name: data for name, data in samples.items() if volume_of(name).key == volume_of(first).key}
        found = unpack(volumes, "7zz", "wrong", "password")
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in found.items()}
        assert hashes == {name: digest for archive, name, digest in rows if archive == first}
        if len(volumes) > 1:
            (folder / (last := max(volumes, key=lambda name: volume_of(name).number))).unlink()
            del volumes[last]
            assert failure(unpack, volumes, "7zz").startswith("volume_missing")
    for name in ("rar5-crc.rar", "seektest.rar", "rar5-psw.rar"):
        assert failure(unpack, {name: flipped(samples[name])}, "7zz", "password").startswith("archive_corrupt")
    assert failure(unpack, {"cut.rar": samples["rar5-crc.rar"][:1500]}, "7zz").startswith("archive_corrupt")
    for name in (name for name in samples if "psw" in name or "encrypted" in name):
        message = failure(unpack, {name: samples[name]}, "7zz", "wrong")
        assert message.startswith("wrong_password") and ("damaged" in message) == ("solid" in name)


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({"new": b"", "dir/x": b""}, ["dir/x", "new"]),
        ({"mine": b"", "new": b""}, ["a/mine", "a/new"]),
        ({"own.d/x": b""}, ["own.d (1)/x"]),
        ({"link/x": b""}, ["link (1)/x"]),
        ({".profile": b""}, ["a/.profile"]),
    ],
)
def test_placing_replaces_and_enters_nothing(folder, tmp_path, members, expected):
    (folder / "mine").write_text("mine")
    (folder / "own.d").mkdir()
    (folder / "link").symlink_to(tmp_path / "nowhere")
    work = staging.new_path(str(folder), "key")
    for name in members:
        (folder / work / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / work / "files" / name).touch()
    staging.place(work, "a")
    staging.clear(work)
    assert sorted(tree(folder, but=["link"])) == sorted([*expected, "mine"]) and (folder / "mine").read_text() == "mine"
