"""Real TCP: nginx in another network namespace, behind a tc rate limit and a delay. It needs root.

The client has a namespace of its own too. A relay between two TUN devices adds the delay, so netem is not needed.
"""

import collections
import fcntl
import os
import select
import struct
import subprocess
import sys
import threading
import time
from multiprocessing import Process

from tests.bench.clients import download, scratch, summary, table
from tests.origin import Content
from tests.origin.nginx import nginx
from towline.units import MIB

CLIENT, SERVER = "192.0.2.1", "192.0.2.2"
ROUND_TRIP = 0.04
CASES = {
    "100 Mbit/s": ("open", 120 * MIB, [(0, 100)]),
    "100, then 20 after 4 s, then 200 after 9 s": ("open", 160 * MIB, [(0, 100), (4, 20), (9, 200)]),
    "20, then 200 after 6 s; 1 MiB/s a connection": ("capped", 200 * MIB, [(0, 20), (6, 200)]),
}


def sh(command):
    subprocess.run(command.split(), check=True)


def _tun(name):
    set_interface, tun_without_header = 0x400454CA, 0x1001
    fd = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(fd, set_interface, struct.pack("16sH", name.encode(), tun_without_header))
    return fd


def _relay(near, far):
    held = collections.deque()
    while True:
        wait = max(0, held[0][0] - time.monotonic()) if held else None
        for fd in select.select([near, far], [], [], wait)[0]:
            held.append((time.monotonic() + ROUND_TRIP / 2, far if fd == near else near, os.read(fd, 9000)))
        while held and held[0][0] <= time.monotonic():
            os.write(*held.popleft()[1:])


def _inside(far_side, rounds):
    near, far = _tun("near"), _tun("far")
    sh(f"ip link set far netns {far_side}")
    for where, device, own, peer in (("", "near", CLIENT, SERVER), (f"-n {far_side}", "far", SERVER, CLIENT)):
        sh(f"ip {where} addr add {own} peer {peer} dev {device}")
        sh(f"ip {where} link set {device} mtu 4000 txqueuelen 5000 up")
    sh("ip link set lo up")
    Process(target=_relay, args=(near, far), daemon=True).start()

    def set_rate(megabits):
        sh(f"tc -n {far_side} qdisc replace dev far root tbf rate {megabits}mbit burst 64k latency 60ms")

    def timed(client, files, schedule):
        set_rate(schedule[0][1])
        timers = [threading.Timer(after, set_rate, [megabits]) for after, megabits in schedule[1:]]
        for timer in timers:
            timer.start()
        run = download(client, files, timeout=90)
        for timer in timers:
            timer.cancel()
        return run

    rows, extra = [], "location /capped/ { limit_rate 1m; }"
    with scratch() as work, nginx(work / "nginx", extra, SERVER, ["ip", "netns", "exec", far_side]) as server:
        for name, (folder, size, schedule) in CASES.items():
            server.put(f"{folder}/a.bin", Content(size))
            os.sync()
            files, runs = {server.url(f"{folder}/a.bin"): Content(size)}, collections.defaultdict(list)
            for _ in range(rounds):
                for client in ("towline", "aria2"):
                    runs[client].append(timed(client, files, schedule))
            rows.append([name, f"{size // MIB} MiB", *map(summary, runs.values())])
    print(table([f"Line, {ROUND_TRIP * 1000:.0f} ms round trip", "File", "towline", "aria2"], rows))


def report(rounds):
    if os.geteuid():
        return "Not run: network namespaces need root."
    near_side, far_side = (f"towline-bench-{os.getpid()}-{side}" for side in ("client", "server"))
    try:
        sh(f"ip netns add {near_side}")
        sh(f"ip netns add {far_side}")
        command = ["ip", "netns", "exec", near_side, sys.executable, "-m", "tests.bench.line", far_side, str(rounds)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    finally:
        for name in (near_side, far_side):
            subprocess.run(["ip", "netns", "del", name])


if __name__ == "__main__":
    _inside(sys.argv[1], int(sys.argv[2]))
