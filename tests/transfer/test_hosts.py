"""Connection limits are found, obeyed and shared."""

import asyncio

import pytest

import towline
from tests.origin import faults as f
from tests.support import ManualClock, assert_whole, until
from towline.links import Link
from towline.options import Options
from towline.queue.model import Request
from towline.units import KIB, MIB

REFUSALS = {
    "403": f.answer(403),
    "429": f.answer(429, b"", {"Retry-After": "60"}),
    "503": f.answer(503),
    "reset": f.reset,
}


def refused(*files):
    return sum(exchange.body is not None or exchange.raw is not None for file in files for exchange in file.exchanges)


async def download_all(queue, files, folder):
    items = await queue.add([Request(Link.parse(file.url)) for file in files], folder)
    await queue.drained()
    for item, file in zip(items, files, strict=True):
        assert_whole(item, file.content)


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize("most", [1, 2, 4])
async def test_a_refused_extra_connection_is_a_limit_not_a_failure(refusal, most, origin, new_queue, folder):
    file = origin.serve("a.bin", most * 6 * MIB, f.rate(6 * MIB), f.connection_limit(most, REFUSALS[refusal]))
    # With this clock no retry would ever come.
    await download_all(await new_queue(clock=ManualClock()), [file], folder)
    assert origin.most_at_once == most
    assert refused(file) <= 64


async def test_the_limit_is_one_for_all_files_and_is_remembered(origin, new_queue, folder):
    faults = f.rate(8 * MIB), f.connection_limit(2, f.answer(503))
    files = [origin.serve(f"{number}.bin", 3 * MIB, *faults) for number in range(4)]
    queue = await new_queue(clock=ManualClock())
    await download_all(queue, files[:3], folder)
    await download_all(queue, files[3:], folder)
    assert refused(files[3]) <= 1


async def test_a_forbidden_file_does_not_narrow_its_neighbours(origin, new_queue, folder):
    good, bad = origin.serve("good.bin", 24 * MIB, f.rate(512 * KIB)), origin.serve("bad.bin", 1, f.answer(403))
    queue = await new_queue()
    await queue.add([Request(Link.parse(good.url))], folder)
    await until(lambda: len(origin.sending) > 20)
    [item] = await queue.add([Request(Link.parse(bad.url))], folder)
    await until(lambda: item.status == "failed")
    assert queue.engine.commons.hosts[origin.base].limit == 32


@pytest.mark.parametrize("refusal", ["403", "503"])
async def test_a_dead_link_does_not_keep_a_neighbour_at_one_connection(refusal, origin, new_queue, folder):
    start = asyncio.Event()
    good = origin.serve("good.bin", 24 * MIB, lambda exchange: start.wait(), f.rate(64 * KIB))
    bad = origin.serve("bad.bin", 1, REFUSALS[refusal])
    queue = await new_queue(clock=ManualClock())
    await queue.add([Request(Link.parse(good.url))], folder)
    await until(lambda: good.exchanges)
    [item] = await queue.add([Request(Link.parse(bad.url))], folder)
    await until(lambda: item.activity)
    assert queue.engine.commons.hosts[origin.base].limit == 32
    start.set()
    await until(lambda: item.status == "waiting_retry" and len(origin.sending) > 20)


async def test_files_without_ranges_find_a_limit_that_is_told_by_403(origin, new_queue, folder):
    faults = f.no_ranges, f.rate(4 * MIB), f.connection_limit(1, REFUSALS["403"])
    files = [origin.serve(f"{number}.bin", 400 * KIB, *faults) for number in range(6)]
    await download_all(await new_queue(), files, folder)
    assert refused(*files) < 20


async def test_one_busy_answer_does_not_hold_a_file_behind_its_neighbour(origin, new_queue, folder):
    long, short = origin.serve("long.bin", MIB, f.rate(KIB)), origin.serve("short.bin", 10, f.on([1], f.answer(503)))
    queue = await new_queue(clock=ManualClock())
    await queue.add([Request(Link.parse(long.url), connections=1)], folder)
    await until(lambda: origin.sending)
    [item] = await queue.add([Request(Link.parse(short.url))], folder)
    await until(lambda: item.status == "completed")


async def test_all_downloads_together_use_at_most_32_connections(origin, new_queue, folder):
    files = [origin.serve(f"{number}.bin", 12 * MIB, f.rate(MIB)) for number in range(3)]
    await download_all(await new_queue(), files, folder)
    assert 24 <= origin.most_at_once <= 32


async def test_overlapping_library_calls_share_the_budget(origin, folder):
    files = [origin.serve(f"{number}.bin", 12 * MIB, f.rate(MIB)) for number in range(3)]
    paths = await asyncio.gather(*(towline.download(file.url, folder) for file in files))
    assert all(file.content.is_in(path) for file, path in zip(files, paths, strict=True))
    assert origin.most_at_once <= 32


async def test_many_library_calls_to_a_stuck_host_cost_little_and_hold_up_no_other(new_origin, folder):
    stuck, other, released = await new_origin(), await new_origin(), asyncio.Event()
    files = [stuck.serve(f"{number}.bin", KIB, lambda _: released.wait()) for number in range(200)]
    options, tasks_before = Options(connections=4, connections_per_host=2), len(asyncio.all_tasks())
    calls = asyncio.gather(*(towline.download(file.url, folder, options=options) for file in files))
    free = other.serve("free.bin", KIB)
    assert free.content.is_in(await towline.download(free.url, folder, options=options))
    assert len(asyncio.all_tasks()) - tasks_before < len(files) + 50
    released.set()
    assert all(file.content.is_in(path) for file, path in zip(files, await calls, strict=True))


async def test_the_overall_limit_spans_hosts(new_origin, new_queue, folder):
    origins = [await new_origin() for _ in range(3)]
    at_once = []

    def count(exchange):
        at_once.append(1 + sum(len(origin.sending) for origin in origins))

    files = [origin.serve("a.bin", 4 * MIB, f.rate(2 * MIB), count) for origin in origins]
    await download_all(await new_queue(connections=7), files, folder)
    assert 5 <= max(at_once) <= 7


async def test_small_files_reuse_connections(origin, new_queue, folder):
    files = [origin.serve(f"{number}.bin", 20 * KIB + number) for number in range(200)]
    await download_all(await new_queue(), files, folder)
    assert len(origin.peers) <= 32


async def test_a_link_that_expires_for_good_is_finished_by_an_open_connection(origin, new_queue, folder):
    """The browser would have finished it on its one connection."""
    file, queue = origin.serve("a.bin", 16 * MIB, f.rate(2 * MIB), f.on([1], f.rate(3 * MIB))), await new_queue()
    [item] = await queue.add([Request(Link.parse(file.url), connections=8)], folder)
    await until(lambda: sum(part.active and part.position > part.start for part in queue.progress(item).segments) == 8)
    file.faults += [f.delay(0.1), f.answer(403)]  # So that requests are pending whenever it comes to a gap.
    for exchange in list(origin.sending):
        if exchange.number in (3, 6):
            exchange.request.transport.abort()
    await queue.drained()
    assert_whole(item, file.content, folder)
