"""Bytes of two versions never end up in one file, and bytes of the same version are never thrown away."""

import pytest

from tests.origin import Content
from tests.origin import faults as f
from tests.origin.content import Literal
from tests.support import assert_whole, fetch_some, read_to_finish
from towline.checksums import Checksum
from towline.units import KIB, MIB

SIZE = 8 * MIB
SLOW = f.rate(512 * KIB)
DATE = "Tue, 14 Nov 2023 22:13:20 GMT"
VALIDATORS = {
    "both": {},
    "only an ETag": {"Last-Modified": None},
    "only a date": {"ETag": None},
    "none": {"ETag": None, "Last-Modified": None},
    "a date that does not change": {"ETag": None, "Last-Modified": DATE},
    "an ETag that does not change": {"ETag": '"same"', "Last-Modified": DATE},
}


async def resumed(queue, item):
    queue.resume(item)
    await queue.drained()
    return item


def edited(content, offset):
    data = bytearray(content.read())
    data[offset] ^= 0xFF
    return Literal(bytes(data), seed=2)


@pytest.mark.parametrize("validators", VALIDATORS)
@pytest.mark.parametrize("new_size", [SIZE, SIZE + 5000, MIB])
async def test_a_file_replaced_during_a_pause_starts_over(validators, new_size, origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, f.headers(VALIDATORS[validators]), SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, 2 * MIB)
    file.content = Content(new_size, seed=2)
    file.faults.pop()
    assert_whole(await resumed(queue, item), file.content, folder)


@pytest.mark.parametrize("validators", VALIDATORS)
@pytest.mark.parametrize("old_requests", [1, 5])
async def test_a_file_replaced_between_requests_is_never_mixed(validators, old_requests, origin, fetch, folder):
    new = Content(SIZE, seed=2)
    faults = f.rate(4 * MIB), f.cut_after(MIB), f.after(old_requests, f.version(new))
    assert_whole(await fetch(origin.serve("a.bin", SIZE, f.headers(VALIDATORS[validators]), *faults).url), new, folder)


@pytest.mark.parametrize("validators", ["both", "only an ETag", "only a date"])
async def test_equal_samples_do_not_overrule_validators(validators, origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, f.headers(VALIDATORS[validators]), SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, 2 * MIB)
    file.content = edited(file.content, item.held[0][1] - 2 * KIB)
    file.faults.pop()
    assert_whole(await resumed(queue, item), file.content, folder)


async def test_without_validators_an_edited_header_is_noticed(origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, f.no_validators, SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, 2 * MIB)
    file.content = edited(file.content, 100)
    file.faults.pop()
    assert_whole(await resumed(queue, item), file.content, folder)


async def test_without_validators_another_name_is_another_version(origin, new_queue, folder):
    def named(name):
        return f.headers({"Content-Disposition": f"attachment; filename={name}"})

    file, queue = origin.serve("latest", SIZE, f.no_validators, named("v1.bin"), SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, 2 * MIB)
    file.content = edited(file.content, item.held[0][1] - 2 * KIB)
    file.faults[1:] = [named("v2.bin")]
    assert_whole(await resumed(queue, item), file.content, folder)
    assert item.name == "v2.bin"


@pytest.mark.parametrize("validators", ["both", "none", "a date that does not change"])
async def test_one_stale_server_among_several_spoils_nothing(validators, origin, fetch, folder):
    old, new = Content(SIZE, seed=1), Content(SIZE, seed=2)
    faults = f.headers(VALIDATORS[validators]), f.rate(16 * MIB), f.sometimes(0.3, f.version(old), seed=5)
    item = await fetch(origin.serve("a.bin", new, *faults).url)
    assert_whole(item, old if old.is_in(item.path) else new, folder)


async def test_a_file_overwritten_under_an_open_connection(origin, fetch, folder):
    old, new = Content(MIB, seed=1), Content(MIB, seed=2)
    torn = Literal(old.read(0, MIB // 2) + new.read(MIB // 2))
    file = origin.serve("a.bin", new, f.on([1], f.both(f.version(torn), f.rate(600 * KIB))))
    assert_whole(await fetch(file.url, connections=1), new, folder)


@pytest.mark.parametrize(
    "later",
    [
        {},
        {"ETag": '"another node"'},
        {"ETag": 'W/"v1"'},
        {"ETag": None},
        {"Last-Modified": DATE},
        {"ETag": None, "Last-Modified": None},
    ],
    ids=str,
)
async def test_the_same_file_resumes(later, origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, 4 * MIB)
    file.faults[:] = [f.headers(later), f.rate(4 * MIB)]
    assert await read_to_finish(queue, item, file, folder) < 5 * MIB


async def test_a_resume_looks_for_its_version_on_other_connections(origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, 4 * MIB)
    stale = set()

    def on_a_stale_server(exchange):
        if len(stale) < 2:
            stale.add(exchange.request.transport)
        return exchange.request.transport in stale

    file.faults[:] = [f.rate(4 * MIB), f.when(on_a_stale_server, f.version(Content(SIZE, seed=2)))]
    assert await read_to_finish(queue, item, file, folder) < 6 * MIB


async def test_a_known_checksum_settles_validators_that_disagree(origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    checksum = Checksum("sha256", file.content.digest().hexdigest())
    item = await fetch_some(queue, file.url, folder, 4 * MIB, checksum=checksum)
    file.faults[:] = [f.headers({"ETag": '"moved"', "Last-Modified": DATE}), f.rate(4 * MIB)]
    assert await read_to_finish(queue, item, file, folder) < 5 * MIB


async def test_a_file_that_differs_on_every_request_comes_from_one_response(origin, fetch, folder):
    file = origin.serve("a.bin", 4 * MIB, f.rate(16 * MIB), lambda e: f.version(Content(4 * MIB, e.number))(e))
    item = await fetch(file.url)
    whole = [exchange.content for exchange in file.exchanges if exchange.sent == 4 * MIB]
    assert item.status == "completed" and any(content.is_in(item.path) for content in whole)


async def test_ranges_lost_during_a_pause_finish_as_one_stream(origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, 2 * MIB)
    file.faults[:] = [f.ignore_range]
    assert_whole(await resumed(queue, item), file.content, folder)


async def test_small_ranges_resume_too(origin, new_queue, folder):
    too_large = f.when(lambda e: not e.asked or not e.asked[1] or e.asked[1] - e.asked[0] > MIB, f.answer(403))
    file, queue = origin.serve("a.bin", 8 * SIZE, too_large, f.rate(2 * MIB)), await new_queue()
    item = await fetch_some(queue, file.url, folder, 8 * MIB, connections=8)
    file.faults.pop()
    file.exchanges.clear()
    assert_whole(await resumed(queue, item), file.content, folder)
    assert file.bytes_sent < 60 * MIB


EXPIRED = f.version(Literal(b"Link expired"))
NOTICES = {
    "words of the file's own type": [EXPIRED, f.no_ranges, f.no_validators],
    "a static text": [EXPIRED, f.headers({"Content-Type": "text/plain"})],
    "a picture": [f.version(Content(5000)), f.headers({"Content-Type": "image/png"})],
    "a storage service's 400": [f.answer(400, b"<Error><Code>ExpiredToken</Code></Error>")],
}


@pytest.mark.parametrize("notice", NOTICES)
async def test_a_notice_in_the_files_place_costs_no_bytes(notice, origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, MIB)
    file.faults[:] = NOTICES[notice]
    held = item.bytes_held
    assert ((await resumed(queue, item)).status, item.bytes_held) == ("waiting_link", held)


@pytest.mark.parametrize(
    ("body", "fault"), [(b"A short file", f.no_ranges), (b"", f.answer(416, b"", {"Content-Range": "bytes */0"}))]
)
async def test_a_file_that_became_tiny_is_a_new_version(body, fault, origin, new_queue, folder):
    file, queue = origin.serve("a.bin", SIZE, SLOW), await new_queue()
    item = await fetch_some(queue, file.url, folder, MIB)
    file.faults[:] = [f.version(Literal(body)), fault]
    assert_whole(await resumed(queue, item), Literal(body), folder)


async def test_one_stream_takes_no_ranges_from_a_server_that_always_says_206(origin, fetch, folder):
    good = Content(2 * MIB)

    def always_partial(exchange):
        exchange.range = exchange.range or (0, None)

    wrong_ranges = f.mid_file(f.version(Content(2 * MIB, seed=9)))
    faults = f.rate(8 * MIB), always_partial, wrong_ranges, f.headers(VALIDATORS["an ETag that does not change"])
    assert_whole(await fetch(origin.serve("a.bin", good, *faults).url), good, folder)
