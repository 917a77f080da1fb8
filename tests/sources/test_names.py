"""File names: from headers as browsers read them, and valid on every system."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathvalidate import validate_filename

from tests.origin import faults as f
from tests.support import ROOT
from towline.sources.http.disposition import stated_name
from towline.transfer.names import numbered, safe_name

BROWSER_CASES = ROOT.parent / "shared/data/content-disposition.json"


@pytest.mark.skipif(not BROWSER_CASES.exists(), reason="the table of what browsers save is not beside this checkout")
async def test_names_are_those_that_browsers_save(origin, fetch, folder):
    table = json.loads(BROWSER_CASES.read_text())
    cases, saved = table["cases"] + table["no_filename"], {}
    for case in cases:
        head = b"HTTP/1.1 200 OK\r\nContent-Disposition: %b\r\n" % case["header"].encode("latin-1")
        item = await fetch(origin.serve("from-url.bin", 1, f.raw(head + b"Content-Length: 1\r\n\r\nx")).url)
        saved[case["id"]] = item.name
        (folder / item.name).unlink()
    assert len(saved) == 48 and saved == {case["id"]: case["filename"] or "from-url.bin" for case in cases}


@pytest.mark.parametrize(
    ("header", "name"),
    [
        (b'attachment; filename="a.tgz";', "a.tgz"),
        (b"attachment; filename=%E4%B8%AD%E6%96%87.zip", "中文.zip"),
        (b"attachment; filename*=UTF-8''a.7z; filename=\"a.7z\"", "a.7z"),
        (b'attachment; filename="=?UTF8?B?5Lit5paHLnppcA==?="', "中文.zip"),
        (b"attachment; filename=\xd6\xd0.zip", "ÖÐ.zip"),
        (b'attachment; filename="100%.txt"', "100%.txt"),
        (b"attachment; filename*=nonsense''a%FF; filename=b.txt", "b.txt"),
        (b'attachment; filename=""', None),
    ],
)
def test_reported_headers(header, name):
    assert stated_name(header.decode("latin-1")) == name


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("a%20b%C3%A4.zip?x=1", "a bä.zip"),
        ("..%2F..%2Fup.bin", "up.bin"),
        ("dir/", "download"),
        ("a.part.towline", "a.part_towline"),
        ("nul.txt", "nul_.txt"),
    ],
)
async def test_names_from_links(path, name, origin, fetch):
    origin.files = type("Any", (dict,), {"get": lambda self, _: self["file"]})()
    origin.serve("file", 10)
    assert (await fetch(origin.url(path))).name == name


async def test_a_storage_id_does_not_replace_the_links_name(origin, fetch):
    origin.serve("blobs/9f2c", 10)
    assert (await fetch(origin.serve("model.gguf", 0, f.redirect("/blobs/9f2c")).url)).name == "model.gguf"


PIECES = [
    "filename",
    "*",
    "=",
    ";",
    '"',
    "\\",
    "/",
    "..",
    " ",
    "UTF-8''",
    "%00",
    "%ff",
    "=?utf-8?B?",
    "?=",
    "CON",
    "é",
    "\x1b",
]


@given(
    st.one_of(st.text(max_size=300), st.lists(st.sampled_from(PIECES), max_size=12).map("".join)), st.integers(0, 999)
)
def test_any_name_becomes_valid_everywhere(text, number):
    header = ("attachment; filename=" + text).encode().decode("latin-1")
    for name in (safe_name(text), safe_name(stated_name(header) or "")):
        validate_filename(numbered(name, number), platform="universal", fs_encoding="utf-8")
        assert not name.startswith(".") and "/" not in name and "\\" not in name
        assert safe_name(name) == name


def test_a_name_fits_the_encoding_of_a_legacy_locale(monkeypatch):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "iso8859-1")
    assert safe_name("café 写真.zip") == "café __.zip"
