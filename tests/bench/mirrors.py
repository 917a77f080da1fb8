"""Several shaped origins as mirrors of one file, against one of them alone, and against aria2 on the same mirrors."""

import contextlib
import hashlib
import sys
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from tests.bench.clients import ARIA2_TUNED, TOWLINE, download, scratch, summary, table
from tests.bench.shaped import Shape, content_of, shaped_origin
from towline.units import KIB, MIB

PIECE = 1 * MIB
PEER_PATIENCE = 12
IN_TOTAL, EACH_CONNECTION = Shape(link=12 * MIB), Shape(cap=(384 * KIB,))


class Case(NamedTuple):
    shapes: list[Shape]
    """The first is the link itself."""
    alone: int = 0
    """Which of them the mirrors together are compared with."""
    corrupt: int | None = None
    """Which of them has other bytes. The clients then get a Metalink with piece hashes."""


CASES = {
    "three of 12 MiB/s in total": Case([IN_TOTAL] * 3),
    "three of 384 KiB/s a connection": Case([EACH_CONNECTION] * 3),
    "three of 3 MiB/s a connection, 4 at most": Case([Shape(cap=(3 * MIB,), most_at_once=4)] * 3),
    "three of 12 MiB/s, near": Case([replace(IN_TOTAL, round_trip=0)] * 3),
    "0.1, 6 and 30 MiB/s": Case([Shape(link=rate * MIB) for rate in (0.1, 6, 30)], alone=2),
    "a silent one, then three": Case([Shape(round_trip=600), *[IN_TOTAL] * 3], alone=1),
    "a corrupt one, then three": Case([IN_TOTAL] * 4, alone=1, corrupt=0),
}


def _metalink(name, content, urls):
    pieces = (content.read(start, min(start + PIECE, content.size)) for start in range(0, content.size, PIECE))
    hashes = "".join(f"<hash>{hashlib.sha1(piece).hexdigest()}</hash>" for piece in pieces)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>'
        f'<metalink xmlns="urn:ietf:params:xml:ns:metalink"><file name="{name}"><size>{content.size}</size>'
        f'<hash type="sha-256">{content.digest().hexdigest()}</hash>'
        f'<pieces type="sha-1" length="{PIECE}">{hashes}</pieces>'
        f"{''.join(f'<url>{url}</url>' for url in urls)}</file></metalink>"
    )


def one_run(client, case, size):
    """The run, and how much more than the file the servers sent."""
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(shaped_origin(shape)) for shape in case.shapes]
        urls = [server.url(size, 2 if index == case.corrupt else 1) for index, server in enumerate(servers)]
        right = urls[case.alone]
        ours = [right] if client == "towline alone" else [urls[0], *(f"--mirror={url}" for url in urls[1:])]
        if case.corrupt is not None and client != "towline alone":
            listing = stack.enter_context(scratch()) / "list.meta4"
            listing.write_text(_metalink(right.rpartition("/")[2], content_of(right), urls))
            ours = urls = [listing]
        peer = ["aria2c", "--no-conf", "-q", *ARIA2_TUNED, f"-s{16 * len(servers)}", *urls]
        command = peer if client == "aria2" else [TOWLINE, "get", "-q", *ours]
        patience = PEER_PATIENCE if client == "aria2" else 60
        run = download(client, {right: content_of(right)}, timeout=patience, command=command)
        answering = [server for server, shape in zip(servers, case.shapes, strict=True) if shape.round_trip < 1]
        return run, sum(server.stats()["sent"] for server in answering) / size - 1


def report(rounds, size=240 * MIB, only=tuple(CASES)):
    rows, alone_by_shape = [], {}
    for name in only:
        case = CASES[name]

        def measure(client, case=case, name=name):
            runs, extras = zip(*(one_run(client, case, size) for _ in range(rounds)), strict=True)
            print(f"{name}, {client}: {summary(runs)}", file=sys.stderr)
            return runs, max(extras)

        if (shape := case.shapes[case.alone]) not in alone_by_shape:
            alone_by_shape[shape], _ = measure("towline alone")
        alone, (ours, extra), (peer, _) = alone_by_shape[shape], measure("towline"), measure("aria2")
        gain = median(run.seconds for run in alone) / median(run.seconds for run in ours)
        cpu = median(run.cpu for run in ours)
        rows.append([name, *map(summary, (alone, ours, peer)), f"{gain:.2f}x", f"{cpu:.2f} s", f"{extra:.1%}"])
    header = [f"Mirrors of {size // MIB} MiB", "towline alone", "towline", "aria2", "Gain", "CPU", "Extra bytes"]
    return table(header, rows)
