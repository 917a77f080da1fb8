import time

import pytest

from tests.origin import faults
from tests.queue.harness import LARGE, Gate, hurry, requests, settle, slow, statuses
from tests.support import ManualClock, names, until
from towline.errors import InvalidInput
from towline.links import Link
from towline.options import Options
from towline.queue import arranging, timetable
from towline.queue.model import Mode, Priority, Request
from towline.queue.store import Store


def local(day, hour, minute=0):
    """Day 0 is a Monday."""
    return time.mktime((2027, 1, 4 + day, hour, minute, 0, 0, 0, -1))


def order_of_requests(origin):
    return [file.name for file in sorted(origin.files.values(), key=lambda file: file.exchanges[0].at)]


async def test_three_run_at_once_and_the_rest_wait_in_line(new_queue, origin, folder):
    gates = [Gate() for _ in range(5)]
    files = [origin.serve(f"{number}.bin", LARGE, gate) for number, gate in enumerate(gates)]
    queue = await new_queue()
    items = await queue.add(requests(*files), folder)
    await until(lambda: all(file.exchanges for file in files[:3]))
    assert statuses(items) == ["resolving"] * 3 + ["queued"] * 2
    gates[1].open()
    await until(lambda: files[3].exchanges)
    assert statuses(items) == ["resolving", "completed", "resolving", "resolving", "queued"]
    queue.pause(items[0])
    await until(lambda: files[4].exchanges)


async def test_a_run_of_small_files_goes_wide_within_the_hosts_budget(new_queue, origin, folder):
    gate = Gate()
    quick = [origin.serve(f"quick{number}", 100) for number in range(6)]
    held = [origin.serve(f"held{number}", 100, gate) for number in range(40)]
    queue = await new_queue(clock=ManualClock(), connections_per_host=8)
    items = await queue.add(requests(*quick, *held), folder)
    await until(lambda: sum(bool(file.exchanges) for file in held) == 8)
    await settle()
    assert sum(bool(file.exchanges) for file in held) == 8
    gate.open()
    await queue.drained()
    assert set(statuses(items)) == {"completed"}


async def test_order_is_priority_then_package_then_item(new_queue, origin, folder):
    queue = await new_queue(parallel_downloads=1)
    queue.set_mode(Mode.PAUSED)
    items = {}
    for package in "abcd":
        files = [origin.serve(f"{package}{number}", 10) for number in (1, 2)]
        items |= {item.name: item for item in await queue.add(requests(*files), folder, package=package)}
    a, b, c, d = queue.catalog.package_order()
    arranging.set_priority(queue, a, Priority.LOW)
    arranging.set_priority(queue, d, Priority.HIGH)
    arranging.move_packages(queue, [c], b)
    arranging.move_items(queue, [items["b2"]], "top")
    arranging.move_items(queue, [items["a1"]], items["c2"])
    queue.set_mode(Mode.RUNNING)
    await queue.drained()
    assert order_of_requests(origin) == ["d1", "d2", "c1", "a1", "c2", "b2", "b1", "a2"]


async def test_order_survives_any_number_of_moves_into_one_gap(new_queue, origin, folder):
    queue = await new_queue()
    items = await queue.add(requests(*(origin.serve(str(n), 1) for n in range(4))), folder, package="p", paused=True)
    for _ in range(200):
        arranging.move_items(queue, [items[1]], items[3])
        items[1], items[2] = items[2], items[1]
        assert queue.catalog.items_of(queue.catalog.package_order()) == items
    arranging.move_items(queue, [items[0]], "bottom")
    newcomer = await queue.add(requests(origin.serve("new", 1)), folder, package="p", paused=True)
    assert queue.catalog.items_of(queue.catalog.package_order()) == [*items[1:], items[0], *newcomer]


async def test_a_disabled_package_keeps_its_bytes_and_lets_the_queue_drain(new_queue, origin, folder):
    file, queue = slow(origin, "a.bin"), await new_queue()
    [item] = await queue.add(requests(file, connections=1), folder)
    await until(lambda: queue.progress(item).bytes_done)
    package = queue.catalog.packages[item.package_id]
    arranging.set_enabled(queue, package, False)
    await queue.drained()
    assert item.status == "queued" and item.bytes_held
    hurry(file)
    arranging.set_enabled(queue, package, True)
    await queue.drained()
    assert file.content.is_in(item.path)


async def test_stop_and_start_at_once_never_leave_two_attempts(new_queue, origin, folder):
    file, queue = slow(origin, "a.bin"), await new_queue()
    [item] = await queue.add(requests(file, connections=1), folder)
    for _ in range(10):
        await until(lambda: item.status == "downloading")
        first = queue.scheduler.attempts[item.id]
        queue.set_mode(Mode.STOPPED)
        queue.set_mode(Mode.RUNNING)
        await until(lambda first=first: queue.scheduler.attempts.get(item.id) not in (first, None))
        assert first.task.done()
    hurry(file)
    queue.set_mode(Mode.PAUSED)
    queue.set_mode(Mode.RUNNING)
    await queue.drained()
    assert file.content.is_in(item.path) and names(folder) == ["a.bin"]


async def test_a_drained_queue_gives_one_summary_and_totals_last(new_queue, origin, folder, tmp_path):
    files = [origin.serve("a", 1000), origin.serve("b", 500), origin.serve("c", 1, faults.answer(404))]
    queue, summaries = await new_queue(Store(tmp_path / "queue.db")), set()
    queue.catalog.state_listeners.add(lambda: summaries.add(queue.tally.last_run))
    await queue.add(requests(*files), folder)
    await queue.drained()
    [summary] = summaries
    assert (summary.files, summary.bytes, summary.failures) == (2, 1500, 1)
    await queue.add(requests(origin.serve("d", 7)), folder)
    await queue.drained()
    assert (queue.tally.last_run.files, queue.tally.last_run.bytes) == (1, 7)
    await queue.catalog.saved()
    state = (await new_queue(Store(tmp_path / "queue.db"))).catalog.state
    assert (state.files, state.bytes) == (3, 1507)


async def test_speed_and_time_left_add_up_by_package_and_in_all(new_queue, origin, folder):
    queue = await new_queue()
    one = await queue.add(requests(slow(origin, "a"), slow(origin, "b"), connections=1), folder)
    items = one + await queue.add(requests(slow(origin, "c"), connections=1), folder)
    await until(lambda: all(queue.progress(item).speed for item in items))
    for package, members in ((queue.catalog.packages[one[0].package_id], one), (None, items)):
        joint, parts = queue.joint_progress(package), [queue.progress(item) for item in members]
        assert joint.bytes_done == sum(part.bytes_done for part in parts)
        assert joint.speed == pytest.approx(sum(part.speed for part in parts))
        assert joint.seconds_left == pytest.approx((len(members) * LARGE - joint.bytes_done) / joint.speed)


async def test_the_queue_keeps_to_its_hours(new_queue, origin, folder):
    clock, file = ManualClock(), slow(origin, "a.bin")
    clock.time = local(0, 22, 59)
    queue = await new_queue(
        clock=clock,
        run_windows=(timetable.parse_window("23:00-07:00", limited=False),),
        limit_windows=(timetable.parse_window("06:00-08:00 5M", limited=True),),
    )
    [item] = await queue.add(requests(file, connections=1), folder)
    await settle()
    assert not file.exchanges and queue.catalog.busy
    clock.advance(61)
    await until(lambda: queue.progress(item).bytes_done)
    assert queue.engine.commons.speed_limit.rate == 0
    clock.advance(7 * 3600)
    assert queue.engine.commons.speed_limit.rate == 5 << 20
    clock.advance(3600)
    await until(lambda: not queue.scheduler.attempts)
    assert item.status == "queued" and item.bytes_held


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("23:00-07:00", [(0, 23), (3, 6, 59)], [(0, 22, 59), (3, 7)]),
        ("fri 22:00-2:00", [(4, 22), (5, 1)], [(4, 1), (5, 22)]),
        ("Sat, Sunday 00:00 - 24:00", [(5, 0), (6, 23, 59)], [(0, 0), (4, 23, 59)]),
        ("fri-mon 09:00-17:00", [(6, 9), (0, 16)], [(1, 10), (6, 17)]),
    ],
)
def test_windows(text, inside, outside):
    options = Options(run_windows=(timetable.parse_window(text, limited=False),))
    assert all(timetable.may_run(options, local(*moment)) for moment in inside)
    assert not any(timetable.may_run(options, local(*moment)) for moment in outside)


@pytest.mark.parametrize("text", ["night", "25:00-03:00", "9:00-9:00", "someday 01:00-02:00", "01:00-02:00 1M"])
def test_bad_windows_are_refused(text):
    with pytest.raises(InvalidInput):
        timetable.parse_window(text, limited=False)


async def test_an_item_says_that_it_waits_for_a_free_connection(new_queue, origin, folder):
    queue, first = await new_queue(), slow(origin, "first")
    [running] = await queue.add(requests(first, connections=1), folder)
    await until(lambda: running.status == "downloading")
    [item] = await queue.add(requests(origin.serve("second", 1000, faults.on([1], faults.answer(403)))), folder)
    await until(lambda: "free connection" in (item.activity or ""))
    queue.pause(running)
    await queue.drained()
    assert (item.status, item.activity) == ("completed", None)


@pytest.mark.parametrize(("package", "called"), [(None, "real.bin"), ("get", "get")])
async def test_a_package_follows_its_only_file_unless_the_user_named_it(package, called, new_queue, origin, folder):
    file = origin.serve("get", 10, faults.headers({"Content-Disposition": "attachment; filename=real.bin"}))
    queue = await new_queue()
    [item] = await queue.add([Request(Link.parse(file.url))], folder, package=package)
    await queue.drained()
    assert (item.name, queue.catalog.packages[item.package_id].name) == ("real.bin", called)
