import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.checksums import Checksum
from towline.postprocess.kinds import is_manifest, volume_of
from towline.postprocess.manifests import Manifest

MD5, SHA = hashlib.md5(b"").hexdigest(), hashlib.sha256(b"").hexdigest()
NAME = "my file (1).bin"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("manifest", "line", "checksum"),
    [
        ("a.SFV", f"{NAME} 0A1B2C3D", "crc32=0a1b2c3d"),
        ("a.sfv", f"CD1\\{NAME.upper()}\t0a1b2c3d  ", "crc32=0a1b2c3d"),
        ("a.md5", f"{MD5.upper()} *{NAME}", MD5),
        ("SHA256SUMS", f"{SHA}  ./dir/{NAME}", SHA),
        ("SHA256SUMS", f"\\{SHA}  dir\\\\{NAME}", SHA),
        ("CHECKSUM", f"MD5 ({NAME}) = {MD5}\r\nSHA256 ({NAME}) = {SHA}", SHA),
        ("a.sha256", f"SHA2-256({NAME})= {SHA}", SHA),
        ("SHASUMS256.txt", f"{SHA}  other\0{SHA}  {NAME}\0", SHA),
        ("sha256.txt", f"{SHA}  {NAME}", SHA),
        ("release-md5.txt", f"{MD5}  {NAME}", MD5),
        (f"{NAME}.sha256", SHA, SHA),
        (f"{NAME}.md5.txt", f"{MD5}  -", MD5),
    ],
)
def test_the_forms_of_a_line(manifest, line, checksum, encoding):
    text = f"; café {NAME} FFFFFFFF\r\n\r\n# a comment\r\n{line}\r\n"
    assert is_manifest(manifest)
    assert Manifest(manifest, text.encode(encoding)).checksum_for(NAME) == Checksum.parse(checksum)


def test_files_of_one_name_are_told_apart_or_not_verified():
    manifest = Manifest("a.sfv", b"cd1/a 00000001\ncd2/a 00000002\nb 00000003\nB 00000004\n")
    assert (
        manifest.checksum_for("a", ["CD2"]).value == manifest.checksum_for("a", [], ["pub", "cd2"]).value == "00000002"
    )
    assert manifest.checksum_for("B").value == "00000004"
    assert (
        manifest.checksum_for("a") is manifest.checksum_for("a", ["cd3"]) is manifest.checksum_for("b", ["x"]) is None
    )


@given(st.binary(max_size=60) | st.lists(st.sampled_from([MD5, "MD5 (", ") = ", " ", "\\", "\n", "a"])).map("".join))
def test_no_bytes_break_the_parser(data):
    manifest = Manifest("a.md5", data.encode() if isinstance(data, str) else data)
    assert manifest.checksum_for("a") in (None, *(Checksum.parse(MD5 * n) for n in range(1, 5)))


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        ("a.part01.rar A.Part04.RAR", "a.part02.rar a.part03.rar"),
        ("a.r01 a.r00", "a.rar"),
        ("a.rar a.r01", "a.r00"),
        ("a.z02", "a.z01 a.zip"),
        ("a.7z.001 a.7z.003", "a.7z.002"),
        ("a.tar.gz", ""),
    ],
)
def test_gaps_in_volume_numbers(names, missing):
    first, *_ = volumes = list(map(volume_of, names.split()))
    assert len({volume.key for volume in volumes}) == 1
    gaps = first.series.gaps({volume.number for volume in volumes})
    assert [first.series.name(number, first.digits) for number in gaps] == missing.split()


def test_what_merely_is_an_archive_inside_is_none():
    assert not any(volume_of(f"a.{extension}") for extension in ["iso", "docx", "jar", "whl", "pt", "gz", "001"])
