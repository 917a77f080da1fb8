"""How the daemon and the command line hold up with a long queue. Usage: python -m tests.bench.scale [LINKS...]"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.origin import faults, origin_in_thread
from towline_host import endpoint
from towline_host.cli.client import Client

SIZES = (10_000, 100_000)
_PAUSES = 20
_WATCH_SECONDS = 3


class Row(NamedTuple):
    what: str
    links: int
    value: float
    unit: str
    target: float | None

    @property
    def met(self):
        return self.target is None or self.value < self.target


class _Client(Client):
    largest_frame = 0

    def _receive(self):
        payload = endpoint.receive(self._channel)
        self.largest_frame = max(self.largest_frame, len(payload))
        return json.loads(payload)


def measure(sizes=SIZES):
    with origin_in_thread() as origin:
        return [row for links in sizes for row in _measure(links, origin)]


def _measure(links, origin):
    with tempfile.TemporaryDirectory() as scratch:
        home, listing = Path(scratch, "home"), Path(scratch, "links.txt")
        # Three slow files at the front keep the slots taken, and the rest queued.
        urls = [origin.serve(f"slow{n}.bin", 1 << 26, faults.rate(100_000)).url for n in range(3)]
        urls += [origin.url(f"files/2027/holiday-{n:06}.jpg?token={n:032x}") for n in range(links - len(urls))]
        listing.write_text("\n".join(urls))

        def timed(*arguments):
            began = time.perf_counter()
            command = [sys.executable, "-m", "towline_host", *map(str, arguments)]
            result = subprocess.run(command, env=os.environ | {"TOWLINE_HOME": str(home)}, capture_output=True)
            assert result.returncode == 0, result.stderr
            return time.perf_counter() - began, result.stdout

        try:
            timed("status")
            adding, _ = timed("add", "-x1", "-i", listing, "-d", Path(scratch, "files"))
            listing_seconds, printed = timed("list", "--json")
            assert len(json.loads(printed)) == links
            pause, watching, largest_frame = _while_subscribed(home)
            memory = _daemon(home).memory_info().rss
            timed("stop")
            starting, _ = timed("status")
        finally:
            timed("stop")
    scale = max(1, links / 10_000)
    return [
        Row("add -i, saved to disk", links, adding, "s", 2 * scale),
        Row("list --json", links, listing_seconds, "s", scale),
        Row("daemon start, to the answer of `status`", links, starting, "s", scale),
        Row("pause answered, slowest of 20", links, 1000 * pause, "ms", 50 * scale),
        Row("daemon memory after all of these", links, memory / 1e6, "MB", 150 * scale),
        Row("daemon CPU with 3 downloads and a subscriber", links, 100 * watching, "%", None),
        Row("largest frame", links, largest_frame / 1024, "KiB", 1024),
    ]


def _daemon(home):
    wanted = ["towline_host.daemon", str(home)]
    return next(p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [])[-2:] == wanted)


def _while_subscribed(home):
    client, daemon = _Client(endpoint.connect(str(home))), _daemon(home)
    client.call("subscribe", overview=True)
    while client.next_event()["event"] != "overview":
        pass
    began, cpu = time.perf_counter(), sum(daemon.cpu_times()[:2])
    while time.perf_counter() - began < _WATCH_SECONDS:
        client.next_event()
    watching = (sum(daemon.cpu_times()[:2]) - cpu) / (time.perf_counter() - began)
    pauses = []
    for number in range(_PAUSES):
        began = time.perf_counter()
        client.call("pause", items=[str(100 + number)])
        pauses.append(time.perf_counter() - began)
    client.call("set_mode", mode="paused")
    client.call("pause", items="all")
    client.call("resume", items="all")
    client.call("export")
    client.call("set_mode", mode="running")
    return max(pauses), watching, client.largest_frame


if __name__ == "__main__":
    rows = measure([int(size) for size in sys.argv[1:]] or SIZES)
    for row in rows:
        target = "" if row.target is None else f"under {row.target:g} {row.unit}{'' if row.met else ': MISSED'}"
        print(f"{row.links:>7}  {row.what:<46}{row.value:>8.2f} {row.unit:<4} {target}")
    sys.exit(not all(row.met for row in rows))
