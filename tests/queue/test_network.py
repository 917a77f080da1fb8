"""Waiting for the network, on loopback with made-up addresses. `in_namespace.py` has the real thing."""

import socket
import ssl
import subprocess
import sys
from dataclasses import replace

import pytest
import trustme

from tests.origin import faults
from tests.queue.harness import requests, settle, statuses
from tests.support import ROOT, ManualClock, need, until
from towline.links import Link
from towline.queue.model import Request
from towline.queue.outages import PROBE_SECONDS
from towline.queue.store import Store
from towline.system import network


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture(autouse=True)
def addresses(monkeypatch):
    own = {"192.0.2.7"}
    monkeypatch.setattr(network, "addresses", lambda interface="": frozenset(own))
    return own


@pytest.fixture
def absent():
    """A port that refuses connections, and that no other test can take until it is closed."""
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        yield sock


def links(sock, count=1):
    return [Request(Link(f"http://127.0.0.1:{sock.getsockname()[1]}/{number}")) for number in range(count)]


async def come_back(sock, new_origin, count=1):
    port = sock.getsockname()[1]
    sock.close()
    origin = await new_origin(port=port)
    return [origin.serve(str(number), 1000) for number in range(count)]


async def exhaust(item, clock):
    await until(lambda: item.status == "waiting_retry")
    await settle()
    clock.advance(301)
    await until(lambda: item.status in ("waiting_network", "failed"))
    await settle()


async def test_after_five_minutes_it_waits_and_a_quiet_probe_brings_it_back(
    new_queue, new_origin, absent, folder, clock
):
    queue = await new_queue(clock=clock, retry_limit=1)
    [item] = await queue.add(links(absent), folder)
    await exhaust(item, clock)
    seen = []
    queue.catalog.listeners.add(lambda item: seen.append(item.status))
    for _ in range(3):
        clock.advance(PROBE_SECONDS)
        await until(lambda: any(not handle.cancelled() for _, handle, _ in clock._timers))
    assert item.status == "waiting_network" and seen == [] and queue.catalog.busy
    [file] = await come_back(absent, new_origin)
    clock.advance(PROBE_SECONDS)
    await queue.drained()
    assert file.content.is_in(item.path) and len(file.exchanges) == 1


async def test_a_change_of_address_ends_waits_and_back_offs(new_queue, new_origin, absent, folder, clock, addresses):
    other = await new_origin()
    queue = await new_queue(clock=clock)
    [waiting] = await queue.add(links(absent), folder)
    await exhaust(waiting, clock)
    busy = other.serve("busy", 10, faults.on([1], faults.answer(503)))
    limited = other.serve("limited", 10, faults.answer(429, extra={"Retry-After": "600"}))
    [backing_off] = await queue.add(requests(busy), folder)
    await until(lambda: backing_off.status == "waiting_retry")
    [told_to_rest] = await (resting := await new_queue(clock=clock)).add(requests(limited), folder)
    await until(lambda: told_to_rest.status == "waiting_retry")
    await resting.network.look()
    await come_back(absent, new_origin)
    addresses.add("192.0.2.8")
    queue.network.notice(False)
    await resting.network.look()
    await queue.drained()
    assert statuses([waiting, backing_off, told_to_rest]) == ["completed", "completed", "waiting_retry"]


async def test_waiting_items_can_be_retried_paused_and_switched_off(new_queue, absent, folder, clock, tmp_path):
    queue = await new_queue(Store(tmp_path / "queue.db"), clock=clock)
    items = await queue.add(links(absent, 3), folder)
    await until(lambda: statuses(items) == ["waiting_retry"] * 3)
    await exhaust(items[0], clock)
    await until(lambda: statuses(items) == ["waiting_network"] * 3)
    await queue.catalog.saved()
    restarted = await new_queue(Store(tmp_path / "queue.db"), clock=clock)
    assert statuses(restarted.catalog.items.values()) == ["queued"] * 3
    queue.retry(items[0])
    queue.pause(items[1])
    await until(lambda: items[0].status == "waiting_retry")
    queue.apply(replace(queue.engine.options, wait_for_network=False))
    assert statuses(items) == ["waiting_retry", "paused", "failed"]
    await exhaust(items[0], clock)
    assert items[0].status == "failed" and "switched off" in items[0].error


async def test_loopback_works_on_a_machine_without_addresses(new_queue, origin, absent, folder, clock, addresses):
    addresses.clear()
    queue = await new_queue(clock=clock)
    await queue.network.look()
    items = await queue.add(requests(origin.serve("a", 10), origin.serve("b", 1, faults.answer(404))), folder)
    items += await queue.add(links(absent), folder)
    await until(lambda: statuses(items) == ["completed", "failed", "waiting_retry"])
    assert queue.network.offline


@pytest.fixture
async def certificates(new_origin, tmp_path, monkeypatch):
    """Servers that show a portal's certificate, and a function that gives one its real certificate."""
    real, portal = trustme.CA(), trustme.CA()
    real.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    contexts = [ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) for _ in range(3)]
    for context in contexts:
        portal.issue_cert("127.0.0.1").configure_cert(context)
    files = [(await new_origin(ssl=context)).serve("a", 10) for context in contexts]
    return files, lambda index: real.issue_cert("127.0.0.1").configure_cert(contexts[index])


@pytest.mark.skipif(sys.platform != "linux", reason="SSL_CERT_FILE")
async def test_a_refused_certificate_after_a_change_is_a_portal_until_another_host_works(
    new_queue, certificates, folder, clock, addresses
):
    (first, second, _), mend = certificates
    queue = await new_queue(clock=clock)
    await queue.network.look()
    addresses.add("192.0.2.8")
    items = await queue.add(requests(first, second), folder)
    await until(lambda: statuses(items) == ["waiting_network"] * 2)
    await settle()
    mend(0)
    clock.advance(PROBE_SECONDS)
    await queue.drained()
    assert statuses(items) == ["completed", "failed"]


@pytest.mark.skipif(sys.platform != "linux", reason="SSL_CERT_FILE")
async def test_refused_certificates_on_several_hosts_are_a_portal(new_queue, certificates, folder, clock):
    files, mend = certificates
    queue = await new_queue(clock=clock)
    items = await queue.add(requests(files[0]), folder)
    await queue.drained()
    assert statuses(items) == ["failed"]
    items += await queue.add(requests(*files[1:]), folder)
    await until(lambda: statuses(items) == ["waiting_network"] * 3)
    await settle()
    for index in range(3):
        mend(index)
    clock.advance(PROBE_SECONDS)
    await queue.drained()
    assert statuses(items) == ["completed"] * 3


async def test_a_remote_socks_proxy_is_refused_rather_than_leave_the_interface(fetch, origin):
    item = await fetch(origin.serve("a", 1).url, interface="tun0", proxy="socks5://proxy.invalid:1080")
    assert item.status == "failed" and "cannot be kept to tun0" in item.error


@pytest.mark.skipif(sys.platform != "linux", reason="network namespaces")
def test_in_a_network_namespace():
    need("ip")
    namespace = [need("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*namespace, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make namespaces")
    command = [
        *namespace,
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "tests/queue/in_namespace.py",
    ]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0 and "skipped" not in result.stdout, result.stdout + result.stderr
