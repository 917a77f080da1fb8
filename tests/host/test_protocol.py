import asyncio
import re

import pytest

from tests.host.harness import NOWHERE, Refused
from tests.origin import faults
from tests.queue.harness import slow
from tests.support import ROOT, until
from towline_host import protocol
from towline_host.daemon import feed, views
from towline_host.daemon.server import IDLE_SECONDS
from towline_host.daemon.session import MAX_REQUEST

BAD_MESSAGES = {
    "not json": (b"{", "malformed"),
    "empty": (b"", "malformed"),
    "not utf-8": (b"\xff\xfe", "malformed"),
    "not an object": (b"[]", "malformed"),
    "too deep": (b"[" * 100_000, "malformed"),
    "oversized": (MAX_REQUEST + 1, "too_large"),
    "unknown op": ({"id": 1, "op": "explode"}, "unknown_op"),
    "no op": ({"id": 1}, "unknown_op"),
    "no id": ({"op": "overview"}, "invalid"),
    "wrong type": ({"id": 1, "op": "pause", "items": 3}, "invalid"),
    "unknown field": ({"id": 1, "op": "overview", "verbose": True}, "invalid"),
    "no such item": ({"id": 1, "op": "pause", "items": ["²"]}, "not_found"),
    "no such package": ({"id": 1, "op": "edit_package", "package": "x"}, "not_found"),
    "bad link": ({"id": 1, "op": "add", "links": [{"url": "file:///x"}]}, "invalid"),
    "half a character": ({"id": 1, "op": "history", "text": "\ud800"}, "invalid"),
    "relative folder": ({"id": 1, "op": "add", "links": [{"url": NOWHERE}], "directory": "x"}, "invalid"),
    "other version": ({"id": 1, "op": "hello", "protocol": 99}, "version_mismatch"),
}


@pytest.mark.parametrize("name", BAD_MESSAGES)
async def test_a_bad_message_gets_a_typed_error_and_harms_nothing(client, name):
    message, code = BAD_MESSAGES[name]
    client.send(b" " * message if isinstance(message, int) else message)
    assert (await client.receive())["error"]["code"] == code
    assert await client.items() == []


async def test_hello_comes_first(host):
    with pytest.raises(Refused, match="no_handshake"):
        await (await host.connect(hello=False)).call("overview")


async def test_no_frame_reaches_the_limit_however_long_the_answer(client):
    links = [f"{NOWHERE}/{'é' * 100}{number}/{'x' * 2000}" for number in range(1500)]
    assert (await client.add(*links, paused=True))["count"] == 1500
    again = await client.add(*links, *["ftp://" + "é" * 300] * 5000)
    assert (again["count"], again["duplicate_count"], again["rejected_count"]) == (0, 1500, 5000)
    assert len(await client.items()) == 1500
    text, offset = "", 0
    while offset is not None:
        page = await client.call("export", offset=offset)
        text, offset = text + page["text"], page["next"]
    assert (await client.call("clear", everything=True))["count"] == 1500
    assert (await client.call("import", text=text))["count"] == 1500


async def test_a_client_that_never_reads_holds_up_nobody(host, client, origin):
    await client.add(*(f"{NOWHERE}/{number}/{'x' * 1000}" for number in range(3000)), paused=True)
    deaf = await host.connect()
    deaf.writer.transport.pause_reading()
    deaf.send({"id": 1, "op": "subscribe"})
    file = origin.serve("a.bin", 5 << 20)
    await client.add(file)
    for _ in range(3):
        await client.call("skip", packages=["1"])
        await client.call("limit", items=["1"], speed_limit=5)
    await host.queue.drained()
    assert file.content.is_in((await client.items())[-1]["path"])
    assert max(session._writer.transport.get_write_buffer_size() for session in host.daemon._sessions) < 1 << 20


async def test_progress_updates_touch_only_what_is_active(host, client, origin, monkeypatch):
    await client.add(*(f"{NOWHERE}/{number}" for number in range(1000)), paused=True, package="p")
    [id] = (await client.add(slow(origin, "a.bin"), package="p", connections=1))["ids"]
    await client.call("subscribe", overview=True)
    await client.event("overview")
    viewed, view = set(), views.item_view
    monkeypatch.setattr(views, "item_view", lambda item, queue: viewed.add(str(item.id)) or view(item, queue))
    while not (figures := (await client.event("packages"))["packages"][0]["figures"])["speed"]:
        pass
    assert viewed == {id}
    assert figures["counts"] == {"paused": 1000, "downloading": 1} and figures["seconds_left"] > 0


async def test_a_packages_speed_fades_when_nothing_else_changes(host, client, origin):
    async def speed():
        return (await client.event("packages"))["packages"][0]["figures"]["speed"]

    gone = origin.serve("b", 1, faults.answer(503))
    await client.add(origin.serve("a", 999), gone)
    await until(lambda: [item.status for item in host.queue.catalog.items.values()] == ["completed", "waiting_retry"])
    await client.call("set_mode", mode="paused")
    await client.call("subscribe", overview=True)
    assert await speed() > 0
    host.clock.advance(4)
    while await speed():
        pass


async def test_subscribers_hear_of_removals_and_of_the_drain(client, origin):
    await client.call("subscribe", overview=True)
    [id] = (await client.add(origin.serve("a", 123)))["ids"]
    summary = (await client.event("drained"))["summary"]
    assert (summary["files"], summary["bytes"], summary["failures"]) == (1, 123, 0)
    await client.call("clear")
    while not (removed := (await client.event("changes"))["removed"]):
        pass
    assert removed == [id] and (await client.event("packages"))["removed"] == ["1"]


async def test_a_subscription_can_leave_out_older_items_and_hears_of_the_end_at_once(client, origin, monkeypatch):
    monkeypatch.setattr(feed, "_BATCH_SECONDS", 3600)
    old, new = (await client.add(origin.serve("old", 1), origin.serve("new", 1), paused=True))["ids"]
    await client.call("subscribe", since=new)
    assert [item["id"] for item in (await client.event("snapshot"))["items"]] == [new]
    await client.call("resume", items=[old, new])
    while True:
        [item] = (await client.event("changes"))["items"]
        if item["status"] == "completed":
            break
    assert item["id"] == new


@pytest.mark.parametrize("reason", ["client", "download", "watch folder", "hours"])
async def test_the_daemon_exits_after_an_idle_minute_and_not_before(host, client, origin, tmp_path, reason):
    setting = {"watch folder": {"watch_folder": str(tmp_path / "in")}, "hours": {"run_windows": "mon 01:00-01:01"}}
    await client.call("set_settings", values=setting.get(reason, {}))
    if reason in ("download", "hours"):
        await client.add(slow(origin, "a.bin"), connections=1)
    if reason != "client":
        client.writer.close()
        await until(lambda: not host.daemon._sessions)
    host.clock.advance(10 * IDLE_SECONDS)
    other = await host.connect()
    await other.call("set_mode", mode="paused")
    await other.call("set_settings", values={"watch_folder": None})
    for each in (client, other):
        each.writer.close()
    await until(lambda: not host.daemon._sessions)
    host.clock.advance(IDLE_SECONDS - 1)
    await asyncio.sleep(0.05)
    assert not host.task.done()
    host.clock.advance(1)
    await until(host.task.done)
    assert not (host.home / "daemon.sock").exists()


def test_the_manual_names_every_operation_and_event():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/protocol.md").read_text()))
    assert {*protocol.OPERATIONS, *(event.model_fields["event"].default for event in protocol.EVENTS)} <= named
