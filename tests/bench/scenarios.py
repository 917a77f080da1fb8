"""Seven kinds of server on the shaped origin. Each round has other sizes, rates and seeds."""

import math
import random
import sys
from collections import defaultdict
from dataclasses import replace
from statistics import geometric_mean, median

from tests.bench.clients import download, summary, table
from tests.bench.shaped import Shape, content_of, shaped_origin
from towline.units import KIB, MIB

SCENARIOS = {
    "capped": (192 * MIB, Shape(cap=(2 * MIB,))),
    "uneven": (192 * MIB, Shape(cap=tuple(rate * MIB for rate in (0.1, 0.5, 2, 4, 8)))),
    "stalls": (192 * MIB, Shape(cap=(4 * MIB,), stall_chance=1 / 6)),
    "drops": (192 * MIB, Shape(cap=(4 * MIB,), cut_between=(0.5 * MIB, 4 * MIB))),
    "limit4": (64 * MIB, Shape(cap=(4 * MIB,), most_at_once=4)),
    "far": (12 * MIB, Shape(cap=(MIB,), round_trip=0.12)),
    "small": (None, Shape()),
}
SERVER_BOUND = ("capped", "uneven", "stalls", "drops")
OURS = ("towline", "towline -x16")
PATIENCE = {"towline": 30, "towline -x16": 30, "aria2": 15}
"""Seconds before a run is stopped. The other peers get 8, which is more than the best one needs."""
PEERS = ("aria2", "axel", "curl", "chromium")


def vary(name, seed):
    """The file sizes and the shape. Round 0 is the scenario as it is listed."""
    size, shape = SCENARIOS[name]
    dice = random.Random(f"{name}{seed}")
    larger, faster = (dice.uniform(0.8, 1.4), dice.uniform(0.8, 1.2)) if seed else (1, 1)
    sizes = [int(size * larger)] if size else [dice.randint(8 * KIB, 120 * KIB) for _ in range(int(1000 * larger))]
    return sizes, replace(shape, cap=tuple(rate * faster for rate in shape.cap), seed=seed)


def physical_limit(sizes, shape):
    """With 32 connections, each as fast as any can be, and no time to start."""
    connections = min(32, shape.most_at_once)
    sending = sum(sizes) / min(shape.link, connections * max(shape.cap))
    return 3 * shape.round_trip + max(sending, (len(sizes) / connections - 1) * shape.round_trip)


def one_run(client, sizes, shape):
    with shaped_origin(shape) as server:
        urls = [server.url(size, index) for index, size in enumerate(sizes)]
        run = download(client, {url: content_of(url) for url in urls}, timeout=PATIENCE.get(client, 8))
        return run, server.stats()


def measure(rounds, only=(), clients=(*OURS, *PEERS)):
    """Each scenario's runs by client, and its row of the table."""
    results, rows = {}, []
    for name in only or SCENARIOS:
        runs, limits, extra, most_open = defaultdict(list), [], 0, 0
        for seed in range(rounds):
            sizes, shape = vary(name, seed)
            limits.append(physical_limit(sizes, shape))
            for client in clients:
                gave_up = runs[client] and runs[client][0].problem
                run, stats = (runs[client][0], None) if gave_up else one_run(client, sizes, shape)
                runs[client].append(run)
                print(f"{name} {seed} {client}: {summary([run])}", file=sys.stderr)
                if client == "towline":
                    extra, most_open = max(extra, stats["sent"] / sum(sizes) - 1), max(most_open, stats["most_open"])
        results[name], ours = runs, runs["towline"]
        best = [min(runs[peer][seed].seconds for peer in PEERS if peer in runs) for seed in range(rounds)]
        rows.append(
            [
                name,
                *(summary(runs[client]) for client in clients),
                f"{median(limits):.2f} s",
                f"{median(run.seconds / (1.1 * peer + 0.25) for run, peer in zip(ours, best, strict=True)):.2f}",
                f"{median(run.cpu for run in ours):.2f} s",
                f"{max(run.megabytes for run in ours):.0f} MB",
                f"{extra:.1%}",
                most_open,
            ]
        )
    return results, rows


def gain_over_aria2(runs, client):
    """An aria2 run that did not finish counts as the time it was given."""
    return median(
        min(peer.seconds, PATIENCE["aria2"]) / ours.seconds
        for ours, peer in zip(runs[client], runs["aria2"], strict=True)
    )


def report(rounds, chart=None):
    results, rows = measure(rounds)
    header = ["Scenario", *OURS, *PEERS, "Limit", "Of allowed", "CPU", "Memory", "Extra bytes", "Most open"]
    lines = [table(header, rows), ""]
    for client in OURS:
        gains = [gain_over_aria2(results[name], client) for name in SERVER_BOUND]
        each = ", ".join(f"{name} {gain:.2f}x" for name, gain in zip(SERVER_BOUND, gains, strict=True))
        lines.append(f"- `{client}` against aria2: {each}; geometric mean **{geometric_mean(gains):.2f}x**.")
    if chart:
        chart.write_text(_chart(results))
    return "\n".join(lines)


def _chart(results):
    colours = {"towline": "#0d9488", "towline -x16": "#5eead4", "aria2": "#64748b", "axel": "#cbd5e1"}
    parts, y = [], 44
    for index, (client, colour) in enumerate(colours.items()):
        x = 80 + 130 * index
        parts.append(
            f'<rect x="{x}" y="14" width="11" height="11" fill="{colour}"/><text x="{x + 16}" y="24">{client}</text>'
        )
    for name, runs in results.items():
        parts.append(f'<text x="70" y="{y + 30}" text-anchor="end" font-weight="600">{name}</text>')
        for client, colour in colours.items():
            seconds = median(run.seconds for run in runs[client])
            width = 0 if seconds == math.inf else 34 * seconds
            parts.append(f'<rect x="80" y="{y}" width="{width:.0f}" height="11" fill="{colour}"/>')
            parts.append(f'<text x="{84 + width:.0f}" y="{y + 10}" font-size="10">{summary(runs[client])}</text>')
            y += 13
        y += 12
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 {y}" font-family="sans-serif" font-size="12">'
    return "\n".join([frame, f'<rect width="660" height="{y}" fill="#fff"/>', *parts, "</svg>\n"])
