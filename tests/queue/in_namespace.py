"""Real outages. `test_network.py` runs this file in an empty network namespace; with -s it prints recovery times.

The server sits in a second namespace, behind two links: `vpn`, which is preferred, and `plain`.
"""

import contextlib
import ctypes
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.origin import faults, origin_in_thread
from tests.queue.harness import hurry, requests, settle, statuses
from tests.support import ManualClock, need, until
from towline.units import MIB

SERVER = "198.18.0.1"
NETWORKS = {"vpn": "198.18.1", "plain": "198.18.2"}
_CLONE_NEWNET = 0x40000000


def ip(*commands):
    subprocess.run([need("ip"), "-batch", "-"], input="\n".join(commands), text=True, check=True)


def connect(link, host=2):
    network, metric = NETWORKS[link], 1 + list(NETWORKS).index(link)
    ip(f"address add {network}.{host}/24 dev {link}", f"route add {SERVER} via {network}.1 metric {metric}")


def disconnect(link):
    ip(f"address flush dev {link}")


@pytest.fixture
def remote():
    if any(stats.isup for name, stats in psutil.net_if_stats().items() if name != "lo"):
        pytest.skip("this is not an empty namespace")

    def unshare():
        assert ctypes.CDLL(None).unshare(_CLONE_NEWNET) == 0
        return threading.get_native_id()

    # A network namespace belongs to a thread, and is inherited by what that starts.
    with ThreadPoolExecutor(1) as far_side, contextlib.ExitStack() as stack:
        thread = far_side.submit(unshare).result()
        ip("link set lo up")
        far_side.submit(ip, "link set lo up", f"address add {SERVER}/32 dev lo").result()
        for link, network in NETWORKS.items():
            ip(f"link add name {link} type veth peer name {link} netns {thread}", f"link set {link} up")
            stack.callback(ip, f"link delete {link}")
            far_side.submit(ip, f"address add {network}.1/24 dev {link}", f"link set {link} up").result()
        yield far_side.submit(stack.enter_context, origin_in_thread(SERVER)).result()


async def under_way(queue, remote, folder, connections=1):
    file = remote.serve("a.bin", 32 * MIB, faults.rate(MIB))
    [item] = await queue.add(requests(file, connections=connections), folder)
    await until(lambda: item.bytes_held > MIB)
    return file, item


async def goes_on(queue, file, item, what, change):
    """The clock stands still, so only a notice of the change can do this."""
    before, began = len(file.exchanges), time.monotonic()
    hurry(file)
    change()
    await until(lambda: any(exchange.sent > 65536 for exchange in file.exchanges[before:]), timeout=8)
    print(f"\n{what}: went on after {time.monotonic() - began:.2f} s")
    await queue.drained()
    assert file.content.is_in(item.path)
    assert all(start > 0 or end <= 65536 for start, end in [e.asked for e in file.exchanges[before:]])


@pytest.mark.parametrize("connections", [1, 4])
async def test_the_address_goes_and_comes_back(new_queue, remote, origin, folder, connections):
    connect("plain")
    queue = await new_queue(clock=ManualClock(), parallel_downloads=1)
    file, item = await under_way(queue, remote, folder, connections)
    behind = await queue.add(requests(*(remote.serve(str(n), 10) for n in range(20))), folder)
    began = time.monotonic()
    disconnect("plain")
    await until(lambda: item.status == "waiting_network", timeout=8)
    print(f"\nwaiting_network after {time.monotonic() - began:.2f} s")
    await until(lambda: set(statuses(behind)) == {"waiting_network"})
    [local] = await queue.add(requests(origin.serve("local", 10)), folder)
    await until(lambda: local.status == "completed")
    await goes_on(queue, file, item, "address back", lambda: connect("plain"))
    assert set(statuses(behind)) == {"completed"}


async def test_the_machine_joins_another_network(new_queue, remote, folder):
    connect("plain")
    queue = await new_queue(clock=ManualClock())
    file, item = await under_way(queue, remote, folder)
    await goes_on(queue, file, item, "new address", lambda: (disconnect("plain"), connect("plain", 3)))


async def test_the_cable_is_plugged_in_after_the_link_was_added(new_queue, remote, folder):
    queue, file = await new_queue(clock=ManualClock()), remote.serve("a.bin", 1000)
    [item] = await queue.add(requests(file), folder)
    await until(lambda: item.status == "waiting_network")
    connect("plain")
    await until(lambda: item.status == "completed", timeout=8)
    assert file.content.is_in(item.path)


async def test_a_dropped_vpn_means_waiting_and_not_leaking(new_queue, remote, folder):
    connect("vpn")
    connect("plain")
    queue = await new_queue(clock=ManualClock(), interface="vpn")
    file, item = await under_way(queue, remote, folder)
    disconnect("vpn")
    await until(lambda: item.status == "waiting_network", timeout=8)
    socket.create_connection((SERVER, int(remote.base.rpartition(":")[2])), 5).close()  # The other way is open.
    queue.retry(item)
    await until(lambda: item.status == "waiting_network" and "vpn is not connected" in item.error)
    await goes_on(queue, file, item, "interface back", lambda: connect("vpn"))
    assert {address for address, _ in remote.peers} == {f"{NETWORKS['vpn']}.2"}


async def test_the_interface_is_used_even_where_routes_prefer_another(new_queue, remote, folder):
    connect("vpn")
    connect("plain")
    queue = await new_queue(interface="plain")
    [item] = await queue.add(requests(remote.serve("a.bin", 1000)), folder)
    await until(lambda: item.status == "completed")
    await settle()
    assert {address for address, _ in remote.peers} == {f"{NETWORKS['plain']}.2"}
