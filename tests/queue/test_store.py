import contextlib
import json
import sqlite3

import pytest

from tests.origin import faults
from tests.queue.harness import requests
from towline.checksums import Checksum
from towline.links import Link
from towline.options import Options
from towline.pipeline import Engine
from towline.queue import arranging, records
from towline.queue.model import Mode, Priority, Request
from towline.queue.queue import Queue
from towline.queue.store import Store, StoreError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "queue.db"


@contextlib.asynccontextmanager
async def opened(path):
    async with contextlib.aclosing(Engine(Options())) as engine, Queue(engine, Store(path)) as queue:
        yield queue


def on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.glob("queue.db*"))


def with_secrets(url):
    return Request(Link.parse(url.replace("//", "//me:SECRET@") + "?token=SECRET", {"Cookie": "SECRET" * 2000}))


async def fill(path, folder, count=3):
    async with opened(path) as queue:
        await queue.add([Request(Link(f"http://127.0.0.1:9/{n}")) for n in range(count)], folder, paused=True)


async def test_everything_survives_a_restart(path, folder):
    def everything(catalog):
        packages = catalog.package_order()
        return list(map(records.encode, [catalog.state, *packages, *catalog.items_of(packages)]))

    async with opened(path) as queue:
        queue.set_mode(Mode.PAUSED)
        wanted = [
            with_secrets("http://127.0.0.1:9/a"),
            Request(Link("http://127.0.0.1:9/b"), "b", Checksum("md5", "0")),
        ]
        first, second = await queue.add(wanted, folder)
        [last] = await queue.add(wanted[:1], folder)
        await queue.remove([last])
        queue.skip(first)
        arranging.move_items(queue, [second], "top")
        arranging.set_priority(queue, queue.catalog.packages[1], Priority.LOW)
        before = everything(queue.catalog)
    async with opened(path) as queue:
        assert everything(queue.catalog) == before
        assert queue.catalog.items[first.id].link == wanted[0].link
        assert (await queue.add(wanted[:1], folder))[0].id > last.id
    assert path.stat().st_mode & 0o077 == 0


async def test_credentials_leave_the_files_on_removal(new_queue, path, folder):
    queue = await new_queue(Store(path))
    [item] = await queue.add([with_secrets("http://127.0.0.1:9/a")], folder, paused=True)
    assert b"SECRET" in on_disk(path)
    await queue.remove([item])
    await queue.catalog.saved()
    assert b"SECRET" not in on_disk(path)


async def test_credentials_stay_for_retry_and_go_when_the_package_succeeds(new_queue, origin, path, folder):
    good, bad = origin.serve("a", 10), origin.serve("b", 10, faults.answer(404))
    queue = await new_queue(Store(path))
    _, failed = await queue.add([with_secrets(good.url), with_secrets(bad.url)], folder)
    await queue.drained()
    assert failed.status == "failed" and b"SECRET" in on_disk(path)
    bad.faults.clear()
    queue.retry(failed)
    await queue.drained()
    await queue.catalog.saved()
    assert "SECRET" in bad.exchanges[-1].request.headers["Cookie"]
    assert b"SECRET" not in on_disk(path) and b"bWU6U0VDUkVU" not in on_disk(path)


def execute(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


DAMAGE = {
    "garbage": lambda path: path.write_bytes(b"not a database" * 500),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "bad record": lambda path: execute(path, "UPDATE items SET record = '{' WHERE id = 2"),
    "missing table": lambda path: execute(path, "DROP TABLE packages"),
    "missing package": lambda path: execute(path, "DELETE FROM packages"),
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_database_is_set_aside_and_never_overwritten(path, folder, damage):
    kept = {}
    for _ in range(2):
        await fill(path, folder, 500)
        DAMAGE[damage](path)
        damaged = path.read_bytes()
        async with opened(path) as queue:
            assert not queue.catalog.items
            kept[queue.catalog.store.set_aside] = damaged
    assert len(kept) == 2 and all(file.read_bytes() == data for file, data in kept.items())


async def test_a_newer_database_is_refused_untouched(path, folder):
    await fill(path, folder)
    execute(path, "PRAGMA user_version = 99")
    before = on_disk(path)
    with pytest.raises(StoreError, match="newer Towline"):
        Store(path).open()
    assert on_disk(path) == before


async def test_an_unknown_status_is_shown_and_left_alone(path, folder):
    await fill(path, folder, 1)
    [[record]] = execute(path, "SELECT record FROM items")
    record = json.dumps(json.loads(record) | {"status": "seeding", "peers": 3})
    execute(path, "UPDATE items SET record = ?", record)
    async with opened(path) as queue:
        [item] = queue.catalog.items.values()
        queue.resume(item)
        queue.limit_speed(item, 5)
        await queue.remove([item])
        assert item.status == "unavailable"
    assert execute(path, "SELECT record FROM items") == [(record,)]


async def test_an_add_that_cannot_be_saved_is_refused_and_the_next_one_works(new_queue, origin, path, folder):
    store = Store(path)
    queue = await new_queue(store)
    store._db.execute("PRAGMA query_only = ON")
    with pytest.raises(StoreError, match="cannot be saved"):
        await queue.add(requests(origin.serve("a", 1)), folder)
    assert not queue.catalog.items and not origin.files["a"].exchanges
    store._db.execute("PRAGMA query_only = OFF")
    await queue.add(requests(origin.serve("b", 1)), folder, paused=True)
    assert len(execute(path, "SELECT * FROM items")) == 1
