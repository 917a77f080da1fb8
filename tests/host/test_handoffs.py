import pytest

from tests.host.harness import Refused
from tests.origin import faults
from tests.queue.harness import LARGE, hurry, settle, slow
from tests.support import names, until
from towline.queue.handoffs import DECISION_SECONDS


async def prepare(client, file, token="t", **fields):
    click = {"url": file.url, "headers": {"Cookie": "a=b"}, "name": file.name, "size": file.content.size}
    return await client.call("prepare", token=token, **click | fields)


async def click(host, client, file):
    await prepare(client, file, file.name)
    [id] = (await client.call("commit", token=file.name))["ids"]
    return host.queue.catalog.items[int(id)]


async def test_a_prepared_click_is_hidden_and_its_response_becomes_the_download(host, client, origin, folder):
    file = origin.serve("a.bin", 200_000, faults.after(1, faults.answer(403)))
    await prepare(client, file)
    assert await client.items() == [] and "a.bin" not in names(folder)
    await client.call("commit", token="t")
    await client.call("commit", token="t")
    await host.queue.drained()
    assert names(folder) == ["a.bin"] and file.content.is_in(folder / "a.bin")
    assert [exchange.request.headers["Cookie"] for exchange in file.exchanges] == ["a=b"]


async def test_forgetting_leaves_nothing(client, origin, folder):
    await prepare(client, slow(origin, "a.bin"))
    await client.call("forget", token="t")
    await client.call("forget", token="t")
    assert (await client.call("commit", token="t"))["ids"] == []
    assert await client.items() == [] and names(folder) == []


@pytest.mark.parametrize(
    ("fault", "saw"),
    [
        (faults.answer(403), {}),
        (faults.no_ranges, {}),
        (faults.page(), {}),
        (faults.both(), {"size": 5}),
        (faults.both(), {"content_type": "video/mp4"}),
        (faults.both(), {"proxy": "127.0.0.1:3128"}),
    ],
    ids=["refused", "no ranges", "login page", "other size", "other type", "browser's proxy"],
)
async def test_on_any_doubt_the_browser_keeps_its_download(client, origin, folder, fault, saw):
    with pytest.raises(Refused, match="declined"):
        await prepare(client, origin.serve("a.bin", LARGE, fault), **saw)
    assert await client.items() == [] and names(folder) == []


@pytest.mark.parametrize("decision", ["commit", "forget"])
@pytest.mark.parametrize("mishap", ["daemon restarts", "browser leaves", "browser is silent"])
async def test_an_undecided_click_shows_as_paused_until_it_is_settled(host, client, origin, folder, mishap, decision):
    file = origin.serve("a.bin", LARGE)
    await prepare(client, file)
    if mishap == "daemon restarts":
        client = await host.restart()
    elif mishap == "browser leaves":
        client.writer.close()
        await until(lambda: not host.daemon._sessions)
        client = await host.connect()
    else:
        host.clock.advance(DECISION_SECONDS)
    assert await client.column("status") == ["paused"]
    await client.call(decision, token="t")
    await host.queue.drained()
    assert names(folder) == (["a.bin"] if decision == "commit" else [])
    assert decision == "forget" or file.content.is_in(folder / "a.bin")


async def test_a_click_beyond_the_limit_runs_on_one_connection_until_a_slot_is_free(host, client, origin):
    await client.call("set_settings", values={"parallel_downloads": 1})
    await client.add(slow(origin, "first"), slow(origin, "in line"), connections=1)
    await until(lambda: host.queue.catalog.counts["downloading"])
    file = origin.serve("click", 64 << 20, faults.rate(1 << 20))
    item = await click(host, client, file)
    await until(lambda: host.queue.progress(item).bytes_done > 500_000)
    assert len(file.exchanges) == 1
    await client.call("pause", items=["1"])
    await until(lambda: len(file.exchanges) > 1)
    assert await client.column("status") == ["paused", "queued", "downloading"]


async def test_a_setting_makes_clicks_wait_but_first_in_line(host, client, origin):
    await client.call("set_settings", values={"parallel_downloads": 1, "clicks_wait": True})
    await client.add(slow(origin, "first"), slow(origin, "in line"), connections=1)
    await until(lambda: host.queue.catalog.counts["downloading"])
    item = await click(host, client, slow(origin, "click"))
    await settle()
    assert item.status == "queued"
    await client.call("pause", items=["1"])
    await until(lambda: item.status == "downloading")
    assert not origin.files["in line"].exchanges


async def test_a_click_runs_though_the_queue_is_paused_or_it_is_a_duplicate(host, client, origin, folder):
    file = origin.serve("a.bin", 1000)
    await client.add(file)
    await host.queue.drained()
    await client.call("set_mode", mode="paused")
    item = await click(host, client, file)
    await until(lambda: item.status == "completed")
    long = slow(origin, "b.bin")
    item = await click(host, client, long)
    await client.call("set_mode", mode="stopped")
    await host.queue.drained()
    assert item.status == "queued"
    hurry(long)
    await client.call("set_mode", mode="running")
    await host.queue.drained()
    assert names(folder) == ["a (1).bin", "a.bin", "b.bin"]
