"""Through the daemon and the command line: speed limits, response times, and an idle daemon."""

import contextlib
import json
import os
import subprocess
import time
from statistics import median

from tests.bench.clients import TOWLINE, scratch, table
from tests.bench.shaped import Shape, shaped_origin
from tests.conftest import daemons
from towline.units import GIB, MIB, format_size


@contextlib.contextmanager
def _own_daemon():
    with scratch() as work:

        def towline(*arguments):
            env = os.environ | {"TOWLINE_HOME": str(work / "home")}
            return subprocess.run([TOWLINE, *map(str, arguments)], env=env, check=True, capture_output=True).stdout

        try:
            yield towline, work
        finally:
            towline("stop")


def _speeds(towline):
    def look():
        return [item["bytes_done"] for item in json.loads(towline("list", "--json"))], time.perf_counter()

    time.sleep(2)
    before, began = look()
    time.sleep(6)
    after, ended = look()
    return [(late - early) / (ended - began) for early, late in zip(before, after, strict=True)]


def limits_report(_rounds):
    steps = [
        ("6M in all", [["6M"]], [2, 2, 2]),
        ("changed to 1500K", [["1500K"]], [500 / 1024] * 3),
        ("30M in all, the first 2M", [["30M"], ["2M", 1]], [2, 14, 14]),
    ]
    rows = []
    with (
        _own_daemon() as (towline, work),
        shaped_origin(Shape()) as open_host,
        shaped_origin(Shape(cap=(MIB,))) as capped_host,
    ):
        towline("limit", "6M")
        towline("add", open_host.url(GIB, 1), open_host.url(GIB, 2), capped_host.url(GIB), "-d", work / "files")
        for name, commands, fair in steps:
            for command in commands:
                towline("limit", *command)
            speeds = _speeds(towline)
            error = sum(speeds) / (sum(fair) * MIB) - 1
            rows.append([name, *(f"{format_size(speed)}/s" for speed in speeds), f"{error:+.1%}"])
    return table(
        ["Limit, set while running", "First", "Second", "Third (1 MiB/s a connection)", "Error of the sum"], rows
    )


def response_report(_rounds):
    def typical(towline, *arguments):
        times = []
        for _ in range(15):
            began = time.perf_counter()
            towline(*arguments)
            times.append(time.perf_counter() - began)
        return f"{median(times) * 1000:.0f} ms"

    with _own_daemon() as (towline, work):
        towline("list")
        rows = [[f"`towline {argument}`", typical(towline, argument)] for argument in ("list", "--help")]
        [daemon], idle_since = daemons(work / "home"), time.perf_counter()
        towline("list")
        time.sleep(3)
        before = sum(daemon.cpu_times()[:2])
        time.sleep(40)
        rows.append(["Idle daemon, CPU in 40 s", f"{sum(daemon.cpu_times()[:2]) - before:.2f} s"])
        while daemons(work / "home") and time.perf_counter() - idle_since < 90:
            time.sleep(0.5)
        rows.append(["Idle daemon exits after", f"{time.perf_counter() - idle_since:.0f} s"])
    return table(["What", "Time"], rows)
