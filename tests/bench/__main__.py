"""The benchmark. It prints Markdown, and takes over an hour in all. It runs on Linux only."""

import argparse
import compileall
from pathlib import Path

from tests.bench import (
    archives,
    click,
    daemon,
    interfaces,
    line,
    local,
    media,
    mirrors,
    pages,
    protocols,
    scale,
    scenarios,
    soak,
)
from tests.bench.clients import table
from tests.support import ROOT


def _seconds_table(figures):
    return table(["What", "Time"], [[name.replace("_", " "), f"{value:.3f} s"] for name, value in figures.items()])


def _scale_table():
    rows = {}
    for row in scale.measure():
        rows.setdefault(row.what, []).append(f"{row.value:.3g} {row.unit}")
    return table(
        ["What", *(f"{size:,} links" for size in scale.SIZES)], [[what, *cells] for what, cells in rows.items()]
    )


def main():
    parser = argparse.ArgumentParser(prog="run.py bench", description=__doc__)
    parts = {
        "scenarios": lambda rounds: scenarios.report(rounds, arguments.chart),
        "nginx": local.nginx_report,
        "checksum": local.checksum_report,
        "memory": local.memory_report,
        "manners": local.manners_report,
        "line": line.report,
        "protocols": protocols.report,
        "mirrors": mirrors.report,
        "media": media.report,
        "archives": archives.report,
        "interfaces": interfaces.report,
        "limits": daemon.limits_report,
        "response": daemon.response_report,
        "click": lambda _: _seconds_table(click.measure()),
        "pages": lambda _: _seconds_table(pages.measure()),
        "scale": lambda _: _scale_table(),
        "soak": soak.report,
    }
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these, of: {', '.join(parts)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="write the scenarios' chart to this SVG file")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for folder in ("engine", "host"):
        compileall.compile_dir(ROOT / folder, quiet=1)
    for name in arguments.parts or parts:
        print(f"## {name}\n\n{parts[name](arguments.rounds)}\n", flush=True)


main()
