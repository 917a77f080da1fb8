"""Checksums given by the user or stated by the server, and pages in place of files."""

import base64
import gzip
import hashlib

import pytest

from tests.origin import Content
from tests.origin import faults as f
from tests.origin.content import Literal
from tests.support import assert_whole, names
from towline.units import MIB

GOOD, BAD = Content(3 * MIB), Content(3 * MIB, seed=2)


def b64(algorithm):
    return base64.b64encode(GOOD.digest(algorithm).digest()).decode()


@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha256", "sha512"])
async def test_a_given_checksum_is_checked(algorithm, origin, fetch, folder):
    file = origin.serve("a.bin", GOOD, f.rate(4 * MIB))
    item = await fetch(file.url, checksum=f"{algorithm.upper()}={GOOD.digest(algorithm).hexdigest().upper()}")
    assert_whole(item, GOOD, folder)
    assert algorithm in item.verified


async def test_a_large_file_with_a_checksum_is_fetched_from_the_front(origin, fetch, folder):
    file = origin.serve("a.bin", 256 * MIB, f.rate(8 * MIB), f.sometimes(0.1, f.cut_after(MIB)))
    assert_whole(await fetch(file.url, checksum=file.content.digest().hexdigest()), file.content, folder)
    assert max(exchange.asked[0] for exchange in file.exchanges[:24]) < 128 * MIB


async def test_a_file_that_fails_its_checksum_is_kept_under_a_marked_name(origin, fetch, folder):
    item = await fetch(origin.serve("a.bin", BAD).url, checksum=GOOD.digest().hexdigest())
    assert (item.status, item.error_kind) == ("failed", "file_corrupt")
    assert names(folder) == ["a.bin.corrupt"] and BAD.is_in(folder / "a.bin.corrupt")
    assert "a.bin.corrupt" in item.error


async def test_the_marked_copy_goes_when_its_replacement_verifies(origin, fetch, folder):
    file = origin.serve("a.bin", GOOD, f.on([1], f.version(BAD)))
    assert_whole(await fetch(file.url, checksum=GOOD.digest().hexdigest(), connections=1), GOOD, folder)


STATED = [
    {"Repr-Digest": f"unknown=:AA==:, sha-256=:{b64('sha256')}:"},
    {"Repr-Digest": f"sha-512=:{b64('sha512')}:"},
    {"Digest": f"SHA-256={b64('sha256')}"},
    {"Digest": f"MD5={b64('md5')},SHA={b64('sha1')}"},
    {"x-goog-hash": f"crc32c=n03x6A==, md5={b64('md5')}"},
    {"x-ms-blob-content-md5": b64("md5")},
]


@pytest.mark.parametrize("header", STATED, ids=lambda header: next(iter(header)))
async def test_a_digest_that_the_server_states_is_checked(header, origin, fetch, folder):
    assert (await fetch(origin.serve("good.bin", GOOD, f.headers(header)).url)).verified
    item = await fetch(origin.serve("bad.bin", BAD, f.headers(header)).url)
    assert item.error_kind == "file_corrupt" and "bad.bin" not in names(folder)


async def test_content_md5_counts_only_for_a_whole_body(origin, fetch):
    stated = f.headers({"Content-MD5": b64("md5")})
    assert (await fetch(origin.serve("whole.bin", BAD, f.no_ranges, stated).url)).error_kind == "file_corrupt"
    assert_whole(await fetch(origin.serve("ranged.bin", BAD, stated).url), BAD)


@pytest.mark.parametrize(
    "header",
    [
        {"ETag": f'"{hashlib.md5(b"other").hexdigest()}"'},
        {"Content-Digest": f"sha-256=:{b64('sha256')}:"},
        {"Digest": f"SHA-256={GOOD.digest().hexdigest()}"},
        {"Repr-Digest": "sha-256=:not base64 é:"},
        {"x-goog-hash": f"md5={b64('md5')}", "x-goog-stored-content-encoding": "gzip"},
    ],
    ids=lambda header: next(iter(header)),
)
async def test_nothing_is_guessed(header, origin, fetch):
    item = await fetch(origin.serve("a.bin", BAD, f.headers(header)).url)
    assert_whole(item, BAD)
    assert item.verified is None


HTML = {"Content-Type": "text/html; charset=utf-8"}


@pytest.mark.parametrize(
    ("name", "body", "headers"),
    [
        ("a.rar", f.PAGE, HTML),
        ("a.rar", f.PAGE, {}),
        ("a.zip", b"\xef\xbb\xbf\r\n  <HTML><body>no</body>", {}),
        ("a.iso", b"Too many downloads, come back later", HTML),
        ("a.mp4", b'{"error": "expired"}', {"Content-Type": "application/json"}),
        ("a.zip", b"Link expired", {"Content-Type": "text/plain"}),
        ("a.zip", b'{"title": "expired"}', {"Content-Type": "application/problem+json"}),
        ("a.zip", b"<!-- node 3 -->\n" + f.PAGE, {}),
        ("a.zip", f.PAGE.decode().encode("utf-16"), HTML),
        ("a.zip", b"", HTML),
        ("a.tar.gz", gzip.compress(f.PAGE, mtime=0), HTML | {"Content-Encoding": "gzip"}),
        ("a.parquet", b"Link expired", HTML),
        ("a.csv", f.PAGE, HTML),
        ("download.php", b"<script>location = '/login'</script>", HTML),
        ("share/123", f.PAGE, HTML),
        ("get", f.PAGE, {"Content-Disposition": "attachment; filename=a.7z"}),
    ],
)
async def test_a_page_never_gets_the_files_name(name, body, headers, origin, fetch, folder):
    item = await fetch(origin.serve(name, body, f.headers(headers)).url)
    assert (item.status, item.error_kind, names(folder)) == ("failed", "not_a_file", [])


async def test_a_redirect_to_a_login_page_is_not_the_file(origin, fetch, folder):
    origin.serve("login.html", f.PAGE, f.headers(HTML))
    item = await fetch(origin.serve("a.zip", 1, f.redirect("/login.html")).url)
    assert (item.error_kind, names(folder)) == ("not_a_file", [])


@pytest.mark.parametrize(
    ("path", "body", "headers", "saved"),
    [
        ("page.html", f.PAGE, HTML, "page.html"),
        ("", f.PAGE, HTML, "index.html"),
        ("report", f.PAGE, HTML | {"Content-Disposition": "attachment; filename=r.htm"}, "r.htm"),
        ("README.md", b"<html> is a tag", {"Content-Type": "text/plain"}, "README.md"),
        ("export.csv", b"a,b\n1,2\n", HTML, "export.csv"),
        ("a.zip", b"PK\x03\x04<html>", HTML, "a.zip"),
        ("a.bin", b"plain text", {}, "a.bin"),
        ("a.zip", b"", {}, "a.zip"),
        ("a.html.gz", gzip.compress(f.PAGE, mtime=0), HTML | {"Content-Encoding": "gzip"}, "a.html.gz"),
        ("a.tar.gz", gzip.compress(bytes(512), mtime=0), HTML | {"Content-Encoding": "gzip"}, "a.tar.gz"),
    ],
)
async def test_what_only_looks_like_a_page_is_saved(path, body, headers, saved, origin, fetch, folder):
    assert_whole(await fetch(origin.serve(path, body, f.headers(headers)).url), Literal(body))
    assert names(folder) == [saved]
