"""What a browser accepts and a strict client would refuse, on both event loops, with and without TLS."""

import asyncio
import gzip
import hashlib
import ssl
import subprocess
import sys
import zlib

import brotli
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from tests.origin import Content
from tests.origin import faults as f
from tests.origin.content import Literal
from tests.support import assert_whole, names
from towline.sources.http.decoding import zstd
from towline.sources.http.head import MalformedResponse, take_head
from towline.units import KIB, MIB

BODY = Content(3000).read()
ZIPPED = gzip.compress(BODY, mtime=0)
OK, LENGTH = b"HTTP/1.1 200 OK\r\n", b"Content-Length: 3000\r\n"
CHUNKS = b"3e8\r\n%b\r\n7D0\r\n%b\r\n0\r\n\r\n" % (BODY[:1000], BODY[1000:])

ODD = {
    "length and chunked": OK + b"Content-Length: 17\r\nTransfer-Encoding: chunked\r\n\r\n" + CHUNKS,
    "chunked twice": OK + b"Transfer-Encoding: chunked\r\nTransfer-Encoding: Chunked\r\n\r\n" + CHUNKS,
    "chunk extensions and trailers": OK
    + b"Transfer-Encoding: chunked\r\n\r\nbb8;a=b\r\n%b\r\n0\r\nX: y\r\n\r\n" % BODY,
    "spaces after a chunk's size": OK + b"Transfer-Encoding: chunked\r\n\r\nbb8  \r\n%b\r\n0\r\n\r\n" % BODY,
    "junk after the last chunk": OK + b"Transfer-Encoding: chunked\r\n\r\n" + CHUNKS + b"junk",
    "identity transfer coding": OK + b"Transfer-Encoding: identity\r\n" + LENGTH + b"\r\n" + BODY,
    "gzip as a transfer coding": OK
    + b"Transfer-Encoding: gzip, chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(ZIPPED), ZIPPED),
    "length twice": OK + LENGTH + LENGTH + b"\r\n" + BODY,
    "length as a list": OK + b"Content-Length: 3000, 3000\r\n\r\n" + BODY,
    "length that is no number": OK + b"Content-Length: -1\r\n\r\n" + BODY,
    "junk after the body": OK + LENGTH + b"\r\n" + BODY + b"\r\n<!-- 0.2 s -->",
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 3000\n\n" + BODY,
    "no reason phrase": b"HTTP/1.1 200\r\n" + LENGTH + b"\r\n" + BODY,
    "lower case": b"http/1.1 200 ok\r\ncontent-length: 3000\r\n\r\n" + BODY,
    "HTTP/1.0": b"HTTP/1.0 200 OK\r\n\r\n" + BODY,
    "blank lines first": b"\r\n\r\n" + OK + LENGTH + b"\r\n" + BODY,
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n"
    + OK
    + LENGTH
    + b"\r\n"
    + BODY,
    "folded header": OK + b"X-Note: one\r\n\ttwo\r\n" + LENGTH + b"\r\n" + BODY,
    "spaces in header names": OK + b"X Note: a\r\nContent-Length : 3000\r\n\r\n" + BODY,
    "a line without a colon": OK + b"warning\r\n" + LENGTH + b"\r\n" + BODY,
    "odd bytes": OK + b'ETag: "\xe4\x01\x7f"\r\nSet-Cookie: \xff=\x80; ;=\r\n' + LENGTH + b"\r\n" + BODY,
    "a huge header": OK + b"Content-Security-Policy: " + b"x" * 100_000 + b"\r\n" + LENGTH + b"\r\n" + BODY,
    "many headers": OK + b"X-Note: a\r\n" * 1000 + LENGTH + b"\r\n" + BODY,
    "an unknown coding": OK + b"Content-Encoding: UTF-8\r\n" + LENGTH + b"\r\n" + BODY,
    "gzip that is not": OK + b"Content-Encoding: gzip\r\n" + LENGTH + b"\r\n" + BODY,
}


@pytest.mark.parametrize("oddity", ODD)
async def test_an_odd_response_is_read_as_a_browser_reads_it(oddity, origin, fetch, folder):
    file = origin.serve("a.bin", BODY, f.raw(ODD[oddity]))
    assert_whole(await fetch(file.url), file.content, folder)
    assert len(file.exchanges) == 1


@pytest.mark.parametrize(
    "response",
    [
        OK + LENGTH + b"Content-Length: 2000\r\n\r\n" + BODY,
        b"SSH-2.0-OpenSSH_9.2\r\n",
        OK + b"X: " + b"x" * 300_000,
        OK + LENGTH,
        OK + b"Transfer-Encoding: chunked\r\n\r\n" + CHUNKS[:-5],
        OK + b"Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\nnonsense\r\n",
        b"HTTP/1.1 204 No Content\r\n\r\n",
        b"HTTP/1.1 302 Found\r\nContent-Length: 0\r\n\r\n",
        b"HTTP/1.1 302 Found\r\nLocation: file:///etc/passwd\r\nContent-Length: 0\r\n\r\n",
    ],
    ids=range(9),
)
async def test_a_response_that_holds_no_whole_file_fails(response, origin, fetch, folder):
    item = await fetch(origin.serve("a.bin", 1, f.raw(response)).url)
    assert item.status == "failed" and "unexpected" not in item.error and "a.bin" not in names(folder)


@given(st.sampled_from(list(ODD.values())), st.integers(0, 200), st.binary(max_size=6))
def test_a_head_is_read_or_refused_whatever_it_holds(response, offset, noise):
    received = bytearray(response[:offset] + noise + response[offset:])
    try:
        head = take_head(received)
    except MalformedResponse:
        return
    assert head is None or (head.status >= 200 and not (head.chunked and head.length is not None))


TEXT = b"".join(b"line %d\n" % number for number in range(200_000))
PACKED = {
    "gzip": gzip.compress(TEXT, 1),
    "x-gzip": gzip.compress(TEXT[:1000]) + gzip.compress(TEXT[1000:], 1) + b"\0\0",
    "deflate": zlib.compress(TEXT, 1),
    "Deflate": zlib.compress(TEXT, 1, wbits=-15),
    "br": brotli.compress(TEXT, quality=1),
    "zstd": zstd.compress(TEXT[:1000]) + zstd.compress(TEXT[1000:]),
    "gzip, br": brotli.compress(gzip.compress(TEXT, 1), quality=1),
}


@pytest.mark.parametrize("coding", PACKED)
@pytest.mark.parametrize("faults", [[], [f.no_ranges, f.chunked]], ids=["ranges", "chunked"])
async def test_unasked_compression_is_undone(coding, faults, origin, fetch, folder):
    file = origin.serve("a.txt", PACKED[coding], f.headers({"Content-Encoding": coding}), *faults)
    assert_whole(await fetch(file.url), Literal(TEXT), folder)
    assert {exchange.request.headers["Accept-Encoding"] for exchange in file.exchanges} == {"identity"}


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
async def test_compressed_bytes_that_end_early_are_not_a_file(coding, origin, fetch, folder):
    file = origin.serve("a.txt", PACKED[coding][:-20], f.no_ranges, f.headers({"Content-Encoding": coding}))
    assert (await fetch(file.url)).error_kind == "file_truncated" and "a.txt" not in names(folder)


@pytest.mark.parametrize("sent", [PACKED["gzip"], gzip.compress(PACKED["gzip"], 1)], ids=["labelled", "packed twice"])
async def test_a_tar_gz_keeps_its_own_gzip_bytes(sent, origin, fetch, folder):
    file = origin.serve("a.tar.gz", sent, f.headers({"Content-Encoding": "gzip"}))
    assert_whole(await fetch(file.url), Literal(PACKED["gzip"]), folder)


@pytest.mark.parametrize(("path", "name"), [("a.tar.gz", None), ("get.php", "a.tar.gz")])
async def test_gzip_bytes_are_kept_wherever_the_name_comes_from(path, name, origin, fetch, folder):
    stored = origin.serve("blobs/17", ZIPPED, f.headers({"Content-Encoding": "gzip"}))
    item = await fetch(origin.serve(path, 1, f.redirect(stored.url)).url, name=name)
    assert_whole(item, stored.content, folder)


async def test_backslashes_in_a_redirect_are_slashes(origin, fetch, folder):
    file = origin.serve("files/a.bin", 10)
    assert_whole(await fetch(origin.serve("get", 1, f.redirect("\\files\\a.bin")).url), file.content, folder)


SLOW_READER = """
import asyncio, hashlib, sys, uvloop
from towline.options import Options
from towline.sources.http.client import HttpClient

async def main():
    client = HttpClient(Options())
    for size in (5000, 70_000, 2_000_000):
        for url in sys.argv[2:]:
            wire, digest, view = await client.get(url, {}, 10), hashlib.sha256(), memoryview(bytearray(size))
            await asyncio.sleep(0.03)
            while count := await wire.readinto(view):
                digest.update(view[:count])
                await asyncio.sleep(0.0002)
            print(digest.hexdigest())
    await client.close()

(uvloop if sys.argv[1] == "uvloop" else asyncio).run(main())
"""


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
async def test_a_slow_reader_loses_nothing_when_a_tls_server_closes(loop, new_origin, tmp_path, monkeypatch):
    """Both loops' TLS layers would drop their unread bytes, and without a length nobody could tell."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    origin, closing = await new_origin(ssl=context), f.headers({"Connection": "close"})
    served = [
        origin.serve(f"{size}-{index}", size, *faults)
        for size in (140 * KIB, 300 * KIB + 7, MIB)
        for index, faults in enumerate([[f.no_length], [closing], [closing, f.chunked]])
    ]
    command = [sys.executable, "-c", SLOW_READER, loop, *(file.url for file in served)]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert done.stdout.split() == [hashlib.sha256(file.content.read()).hexdigest() for file in served] * 3, done.stderr
