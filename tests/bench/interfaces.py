"""Each feature through each interface, on a small and a large input, beside the best peer.

The servers are on loopback and unshaped, so what shows is the cost of each interface. Sizes are drawn anew each round.
"""

import contextlib
import json
import os
import random
import subprocess
import sys
import zipfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from tests.bench.clients import ARIA2_TUNED, TOWLINE, run_process, scratch, summary, table
from tests.bench.media import make_stream
from tests.media.streams import probe
from tests.origin import Content
from tests.origin.nginx import nginx
from tests.origin.sshd import sshd
from tests.origin.vsftpd import vsftpd
from tests.support import need
from towline.units import KIB, MIB

INTERFACES = ("library", "get", "add --wait, cold", "add --wait")
_LIBRARY = """
import asyncio, json, sys, towline
async def main(urls, keywords):
    await asyncio.gather(*(towline.download(url, **keywords) for url in urls))
asyncio.run(main(open(sys.argv[1]).read().split(), json.loads(sys.argv[2])))
"""
_YT_DLP = f"{Path(sys.executable).with_name('yt-dlp')} -q --no-warnings --ignore-config -N 32 -a ../links"
_ARIA2 = f"aria2c --no-conf -q {' '.join(ARIA2_TUNED)} --ca-certificate=$SSL_CERT_FILE -i ../links"
_CURL = "xargs -s 1000000 -a ../links curl -q -sSf --no-progress-meter --remote-name-all"
_PLAIN_PEERS = {"aria2": _ARIA2, "curl": f"{_CURL} -Z --parallel-max 32 --parallel-immediate"}


@dataclass
class Case:
    urls: list[str]
    is_right: Callable[[Path], bool]
    peers: dict[str, str] = field(default_factory=lambda: _PLAIN_PEERS)
    """Shell commands, which find the links in ../links."""
    flags: tuple[str, ...] = ()
    keywords: dict | None = field(default_factory=dict)
    """For the library, or None where it lacks the feature."""


def _holds(contents):
    return lambda folder: all(content.is_in(folder / name) for name, content in contents.items())


class Cases:
    def __init__(self, stack, work):
        self._web = stack.enter_context(nginx(work / "nginx"))
        self._mirror = stack.enter_context(nginx(work / "mirror"))
        self._ftp = stack.enter_context(vsftpd(work / "ftp"))
        self._ssh = stack.enter_context(sshd(work / "ssh"))
        self._ssh.furnish(work)
        self._dice = random.Random()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(work), "SSL_CERT_FILE": str(self._web.authority)}

    def _put(self, size, *servers, count=1):
        sizes = (int(size * self._dice.uniform(0.8, 1.2)) for _ in range(count))
        contents = {f"{number}.bin": Content(size, number % 8) for number, size in enumerate(sizes)}
        for server in servers:
            for name, content in contents.items():
                server.put(name, content)
        return contents

    def https(self, size, count=1):
        contents = self._put(size, self._web, count=count)
        return Case([self._web.url(name, "https") for name in contents], _holds(contents))

    def files(self, count):
        return self.https(40 * KIB, count)

    def checksum(self, size):
        contents = self._put(size, self._web)
        digest = contents["0.bin"].digest().hexdigest()
        peers = {"aria2": f"{_ARIA2} && echo '{digest} 0.bin' | sha256sum -c --quiet"}
        checksum = f"sha256={digest}"
        return Case([self._web.url("0.bin")], _holds(contents), peers, ("--checksum", checksum), {"checksum": checksum})

    def mirrors(self, size):
        contents = self._put(size, self._web, self._mirror)
        first, second = self._web.url("0.bin"), self._mirror.url("0.bin")
        peers = {"aria2": _ARIA2.replace("-i ../links", f"{first} {second}")}
        return Case([first], _holds(contents), peers, ("--mirror", second), {"mirrors": [second]})

    def ftp(self, size):
        return Case([self._ftp.url("0.bin")], _holds(self._put(size, self._ftp)))

    def sftp(self, size):
        peers = {"curl": f"{_CURL} --insecure --key ~/.ssh/id_ed25519"}
        return Case([self._ssh.url("0.bin")], _holds(self._put(size, self._ssh)), peers)

    def archive(self, size):
        contents = {f"pack/{name}": content for name, content in self._put(size // 20, count=20).items()}
        with zipfile.ZipFile(self._web.home / "www/pack.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in contents.items():
                archive.writestr(name, content.read())
        peers = {"aria2, 7-Zip": f"{_ARIA2} && {need('7zz')} x pack.zip"}
        return Case([self._web.url("pack.zip")], _holds(contents), peers, ("--extract",), None)

    def stream(self, count):
        name = f"{count}-{self._dice.getrandbits(32)}"
        (folder := self._web.home / "www" / name).mkdir(parents=True)
        make_stream(folder, count)

        def is_right(folder):
            return abs(float(probe(next(folder.glob("*.mp4")))["format"]["duration"]) - count) < 1

        return Case([self._web.url(f"{name}/film.m3u8")], is_right, {"yt-dlp": _YT_DLP})


ROWS = {
    "HTTPS, 300 KiB": (Cases.https, 300 * KIB),
    "HTTPS, 20 MiB": (Cases.https, 20 * MIB),
    "HTTPS, 700 MiB": (Cases.https, 700 * MIB),
    "30 files of 40 KiB": (Cases.files, 30),
    "3,000 files of 40 KiB": (Cases.files, 3000),
    "Checksum, 3 MiB": (Cases.checksum, 3 * MIB),
    "Checksum, 500 MiB": (Cases.checksum, 500 * MIB),
    "Two mirrors, 3 MiB": (Cases.mirrors, 3 * MIB),
    "Two mirrors, 500 MiB": (Cases.mirrors, 500 * MIB),
    "FTP, 3 MiB": (Cases.ftp, 3 * MIB),
    "FTP, 500 MiB": (Cases.ftp, 500 * MIB),
    "SFTP, 3 MiB": (Cases.sftp, 3 * MIB),
    "SFTP, 300 MiB": (Cases.sftp, 300 * MIB),
    "Zip, unpacked, 3 MiB": (Cases.archive, 3 * MIB),
    "Zip, unpacked, 200 MiB": (Cases.archive, 200 * MIB),
    "HLS, 8 fragments": (Cases.stream, 8),
    "HLS, 400 fragments": (Cases.stream, 400),
}


def _command(client, case):
    if client in case.peers:
        # Towline flushes what it saves, so the peers do too.
        return ["sh", "-c", f"{case.peers[client]} && sync --file-system ."]
    if client == "library":
        return [sys.executable, "-c", _LIBRARY, "../links", json.dumps(case.keywords)]
    verb = ["get"] if client == "get" else ["add", "--wait"]
    return [TOWLINE, *verb, "-q", "-d", ".", *case.flags, *(case.urls if case.flags else ["-i", "../links"])]


def _run(client, case, env):
    with scratch(linger=len(case.urls) > 1) as work:
        (folder := work / "files").mkdir()
        (work / "links").write_text("\n".join(case.urls))
        env = env | {"TOWLINE_HOME": str(work / "home")}
        if client == "add --wait":
            subprocess.run([TOWLINE, "list"], env=env, check=True, capture_output=True)
        os.sync()
        run = run_process(_command(client, case), folder, env, 120)
        subprocess.run([TOWLINE, "stop"], env=env, check=True, capture_output=True)
        if run.problem or not case.is_right(folder):
            sys.exit(f"{client}: {run.problem or 'WRONG FILE'}")
    return run


def _row(name, cases, rounds):
    make, size = ROWS[name]
    runs = defaultdict(list)
    for _ in range(rounds):
        case = make(cases, size)
        for client in (*INTERFACES[case.keywords is None :], *case.peers):
            runs[client].append(_run(client, case, cases.env))
    best = min(case.peers, key=lambda peer: median(run.seconds for run in runs[peer]))
    row = [name, *(summary(runs[way]) if runs[way] else "" for way in INTERFACES), f"{summary(runs[best])}, {best}"]
    print(*row, sep=" | ", file=sys.stderr)
    return row


def report(rounds, only=""):
    with scratch() as work, contextlib.ExitStack() as stack:
        cases = Cases(stack, work)
        rows = [_row(name, cases, rounds) for name in ROWS if only in name]
    return table(["", "Library", *(f"`{name}`" for name in INTERFACES[1:]), "Best peer"], rows)
