"""Where the machine is the limit: nginx to disk, checksums, and memory."""

import os
import sys
import time
from collections import defaultdict
from statistics import median

from tests.bench.clients import download, scratch, summary, table
from tests.bench.shaped import Shape, content_of, shaped_origin
from tests.origin import Content
from tests.origin.nginx import nginx
from towline.transfer.partfile import PartFile
from towline.transfer.writer import Buffers
from towline.units import GIB, MIB, format_size

CLIENTS = ("towline", "aria2", "curl", "axel", "chromium")
SLOW_DISK = """
import sys, time
from towline.transfer import partfile
from towline_host.cli.main import main
write = partfile._write_all
partfile._write_all = lambda fd, offset, data: (time.sleep(len(data) / (20 << 20)), write(fd, offset, data))
main()
"""


def _disk_seconds(size):
    """Direct writes from memory, with no network and no start."""
    with scratch() as work:
        os.sync()
        began, part, buffer = time.perf_counter(), PartFile.lock(work / "x"), Buffers().take(large=True)
        buffer[:] = Content(len(buffer)).read()
        part.reserve(size)
        for offset in range(0, size, len(buffer)):
            part.write(offset, buffer, direct=True)
        part.flush()
        part.close()
        return time.perf_counter() - began


def nginx_report(rounds):
    rows = []
    with scratch() as work, nginx(work / "nginx") as server:
        content = Content(2 * GIB)
        server.put("big.bin", content)
        for scheme in ("http", "https"):
            runs, disk, extra = defaultdict(list), [], 0
            for _ in range(rounds):
                for client in CLIENTS:
                    server.take_bytes_sent()
                    files = {server.url("big.bin", scheme): content}
                    runs[client].append(download(client, files, timeout=60, flush=True, authority=server.authority))
                    print(f"nginx {scheme} {client}: {summary(runs[client][-1:])}", file=sys.stderr)
                    extra = max(extra, server.take_bytes_sent() / content.size - 1) if client == "towline" else extra
                disk.append(_disk_seconds(content.size))
            ours = runs["towline"]
            seconds = {client: median(run.seconds for run in runs[client]) for client in CLIENTS}
            rows.append(
                [
                    scheme.upper(),
                    *(summary(runs[client]) for client in CLIENTS),
                    f"{median(disk):.2f} s",
                    *(f"{seconds[peer] / seconds['towline']:.2f}x" for peer in ("aria2", "curl")),
                    f"{median(run.cpu for run in ours):.2f} s",
                    f"{max(run.megabytes for run in ours):.0f} MB",
                    f"{extra:.1%}",
                ]
            )
    return table(
        ["2 GiB", *CLIENTS, "Disk alone", "Against aria2", "Against curl", "CPU", "Memory", "Extra bytes"], rows
    )


def _shaped_run(client, size, shape, **options):
    with shaped_origin(shape) as server:
        url = server.url(size)
        command = [*options.pop("command"), url] if "command" in options else None
        return download(client, {url: content_of(url)}, timeout=600, command=command, **options), server.stats()


def checksum_report(rounds):
    rows, size = [], 768 * MIB
    checked = f"towline --checksum sha256={content_of(f'{size}-1.bin').digest().hexdigest()}"
    for name, shape in (("a full line", Shape()), ("32 capped connections", Shape(cap=(3.125 * MIB,)))):
        pairs = [[_shaped_run(client, size, shape)[0] for client in ("towline", checked)] for _ in range(rounds)]
        ratio = median(hashed.seconds / plain.seconds for plain, hashed in pairs)
        rows.append([name, *map(summary, zip(*pairs, strict=True)), f"{ratio:.3f}"])
    return table(["768 MiB at 100 MiB/s", "Plain", "With `--checksum sha256`", "Ratio"], rows)


def memory_report(_rounds):
    def capped(rate):
        return Shape(cap=(rate,), link=1e12)

    cases = [
        ("32 connections", 200 * MIB, capped(12 * MIB), {}),
        ("32 connections", 20 * GIB, capped(12 * MIB), {}),
        (
            "32 connections, disk slowed to 20 MiB/s",
            200 * MIB,
            capped(12 * MIB),
            {"command": [sys.executable, "-c", SLOW_DISK, "get", "-q"]},
        ),
    ]
    rows = []
    for name, size, shape, options in cases:
        run, stats = _shaped_run("towline", size, shape, **options)
        rows.append([f"{format_size(size)}, {name}", summary([run]), stats["most_open"], f"{run.megabytes:.0f} MB"])
    with scratch() as work, nginx(work / "nginx", "limit_rate 4m;") as server:
        content = Content(512 * MIB)
        server.put("a.bin", content)
        run = download("towline", {server.url("a.bin", "https"): content}, timeout=200, authority=server.authority)
        rows.append(["512.0 MiB, nginx with TLS, 4 MiB/s a connection", summary([run]), "", f"{run.megabytes:.0f} MB"])
    return table(["Download", "Time", "Most open", "Peak memory"], rows)


def manners_report(_rounds):
    rows = []
    for rate, size in ((100 * MIB, GIB), (5 * MIB, 60 * MIB)):
        run, stats = _shaped_run("towline", size, Shape(link=rate))
        timeline = stats["timeline"]
        crowded = max((index for index, (open_now, *_) in enumerate(timeline[:-4]) if open_now > 8), default=0) + 1
        opened = timeline[-1][2] - timeline[crowded][2]
        used = size / rate / run.seconds
        rows.append(
            [f"{format_size(rate)}/s", f"{crowded / 4:.1f} s", opened, f"{used:.0%}", f"{stats['sent'] / size - 1:.1%}"]
        )
    return table(["Full line", "8 or fewer after", "Connections opened after that", "Line used", "Extra bytes"], rows)
