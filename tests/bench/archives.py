"""From links to unpacked files, and extraction alone, against aria2, sha256sum and 7-Zip.

Towline flushes what it unpacks, so the peers' times end with a flush too.
"""

import asyncio
import hashlib
import os
import random
import shutil
import subprocess
import time
from statistics import median

from tests.bench.clients import ARIA2_TUNED, TOWLINE, scratch, table
from tests.origin.nginx import nginx
from tests.support import need
from towline.postprocess import extraction, staging
from towline.postprocess.extractor.order import Order
from towline.postprocess.tools import find_seven_zip
from towline.units import GIB, MIB

_ARCHIVES = 8
# One connection to each of the files that Towline fetches at once, and the same line for aria2.
_CONNECTIONS = 3


def _write_source(folder, size, count=1):
    """Bytes that shrink by a quarter, so that unpacking them takes real work."""
    folder.mkdir()
    dice, letters = random.Random(folder.name), bytes(48 + byte % 64 for byte in range(256))
    for number in range(count):
        with (folder / f"{number}.txt").open("wb") as file:
            for start in range(0, size // count, MIB):
                file.write(dice.randbytes(min(MIB, size // count - start)).translate(letters))


def _pack(source, archive, *switches):
    subprocess.run([need("7zz"), "a", "-bso0", "-bsp0", *switches, archive, source], check=True)


def _timed(*commands, cwd, env=None):
    os.sync()
    began = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def _seven_zip(archive):
    return [need("7zz"), "x", "-bso0", "-bsp0", archive]


def _flush():
    return ["sync", "--file-system", "."]


def _check(folder, sources):
    for source in sources:
        subprocess.run(["diff", "-rq", source, folder / source.name], check=True)


async def _unpack(archive, folder):
    work, tool = staging.new_path(str(folder), "bench"), find_seven_zip(need("7zz"))
    os.sync()
    began = time.perf_counter()
    extractors = extraction.Extractors()
    await extractors.extract(Order([str(archive)], [archive.name], 0, work, [], *tool, 64 * GIB), lambda _: None)
    await extractors.close()
    staging.place(work, "unpacked")
    staging.clear(work)
    return time.perf_counter() - began


def alone_report(rounds, size=512 * MIB):
    cases = [
        ("7z, one file", "a.7z", 1, "-mx1"),
        ("zip, one file", "b.zip", 1, "-mx1"),
        ("zip, stored", "c.zip", 1, "-mx0"),
        ("zip, many files", "d.zip", size // 32_768, "-mx1"),
    ]
    rows = []
    for title, name, count, level in cases:
        with scratch() as work:
            _write_source(source := work / "source", size, count)
            _pack(source, work / name, level)
            ours, theirs = [], []
            for number in range(rounds):
                (folder := work / f"ours {number}").mkdir()
                ours.append(asyncio.run(_unpack(work / name, folder)))
                _check(folder, [source])
                (folder := work / f"theirs {number}").mkdir()
                theirs.append(_timed(_seven_zip(work / name), _flush(), cwd=folder))
        ratio = median(a / b for a, b in zip(ours, theirs, strict=True))
        rows.append([title, f"{median(ours):.2f} s", f"{median(theirs):.2f} s", f"{ratio:.2f}"])
    return table([f"{size // MIB} MiB unpacked", "Towline", "7-Zip", "Ratio"], rows)


def _make_package(work, size):
    """Return the sources, the archives, and the seconds that 7-Zip takes for them all."""
    (www := work / "www").mkdir()
    sources = [work / f"source{number}" for number in range(_ARCHIVES)]
    archives = [www / f"{source.name}.7z" for source in sources]
    for source, archive in zip(sources, archives, strict=True):
        _write_source(source, size)
        _pack(source, archive, "-mx1", "-mmt1")
    sums = (f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n" for archive in archives)
    (www / "SHA256SUMS").write_text("".join(sums))
    with scratch() as folder:
        return sources, archives, _timed(*map(_seven_zip, archives), cwd=folder)


def package_report(rounds, size=64 * MIB):
    with scratch() as work:
        sources, archives, unpacking = _make_package(work, size)
        rate = round(sum(archive.stat().st_size for archive in archives) / unpacking / _CONNECTIONS)
        with nginx(work / "nginx", f"limit_rate {rate};") as server:
            shutil.move(work / "www", server.home / "www")
            urls = [server.url(name) for name in [*(archive.name for archive in archives), "SHA256SUMS"]]
            get = [TOWLINE, "get", "-q", "-x1", *urls]
            aria2 = ["aria2c", "--no-conf", "-q", *ARIA2_TUNED, "-x1", "-s1", f"-j{_CONNECTIONS}", "-Z", *urls]
            unpack = [_seven_zip(archive.name) for archive in archives]
            ways = {
                "Towline": [[*get, "--extract"]],
                "aria2, sha256sum, 7-Zip": [aria2, ["sha256sum", "-c", "SHA256SUMS"], *unpack, _flush()],
                "Towline, download only": [get],
            }
            seconds, downloads = {name: [] for name in ways}, {name: [] for name in ways}
            for _ in range(rounds):
                for name, commands in ways.items():
                    with scratch() as folder:
                        env = {"PATH": os.environ["PATH"], "HOME": str(work), "TOWLINE_HOME": str(work / "home")}
                        seconds[name].append(_timed(*commands, cwd=folder, env=env))
                        ended = max((folder / archive.name).stat().st_mtime for archive in archives)
                        downloads[name].append(seconds[name][-1] - (time.time() - ended))
                        _check(folder, [] if "only" in name else sources)
    peers = median(seconds["aria2, sha256sum, 7-Zip"])
    rows = [
        [name, f"{median(downloads[name]):.2f} s", f"{median(times):.2f} s", f"{peers / median(times):.2f}x"]
        for name, times in seconds.items()
    ]
    title = f"{_ARCHIVES} archives of {size // MIB} MiB, which 7-Zip unpacks in {unpacking:.1f} s"
    return table([title, "Downloaded", "Done", "Against the peers"], rows)


def report(rounds):
    return f"{package_report(rounds)}\n\n{alone_report(rounds)}"
