"""FTP and SFTP against aria2 and curl: vsftpd and OpenSSH behind a line of 100 MiB/s."""

import math
import os
import secrets
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from tests.bench.clients import ARIA2_TUNED, TOWLINE, download, scratch, summary, table
from tests.bench.relay import relay
from tests.bench.shaped import Shape
from tests.origin import Content
from tests.origin.sshd import sshd
from tests.origin.vsftpd import vsftpd
from towline.units import KIB, MIB


class Case(NamedTuple):
    size: int
    shape: Shape = Shape()
    files: int = 1


CLIENTS = ("towline", "aria2", "curl")
CASES = {
    "512 MiB": Case(512 * MIB),
    "512 MiB, 2 ms round trip": Case(512 * MIB, Shape(round_trip=0.002)),
    "256 MiB, 8 MiB/s a connection": Case(256 * MIB, Shape(cap=(8 * MIB,))),
    "50 KiB": Case(50 * KIB),
    "500 files of 20 KiB": Case(20 * KIB, files=500),
}
PEER_PATIENCE = 13
PASSWORD = secrets.token_hex(16)


def _sshd(home):
    """aria2 can only log in with a password. The server alone sees it, in a mount namespace, which needs root."""
    if os.geteuid():
        return sshd(home)
    hashed = subprocess.check_output(["openssl", "passwd", "-6", "-stdin"], input=PASSWORD, text=True).strip()
    shadow = home.with_name("shadow")
    shadow.write_text(f"root:{hashed}:::::::\n")
    prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/shadow && exec "$@"', shadow]
    return sshd(home, "PasswordAuthentication yes\nPermitRootLogin yes", prefix)


def _command(client, urls, home):
    """Towline gets several files by their folder's link. The others take no folder, so they are spared the listing."""
    if client == "towline":
        link = urls[0].rpartition("/")[0] + "/" if urls[1:] else urls[0]
        return ["env", f"HOME={home}", TOWLINE, "get", "-q", "-d", ".", link]
    at_once = 8 if urls[0].startswith("sftp") else 32  # sshd begins to drop connections when 10 are logging in.
    if client == "aria2":
        with_password = [url.replace("@", f":{PASSWORD}@") for url in urls]
        return ["aria2c", "--no-conf", "-q", *ARIA2_TUNED, f"-j{at_once}", "-Z", *with_password]
    options = ["-Z", "--parallel-max", str(at_once), "--parallel-immediate"] if urls[1:] else []
    options += ["--no-progress-meter", "--insecure", "--key", home / ".ssh/id_ed25519", "--remote-name-all"]
    return ["curl", "-q", *options, *urls]


def _row(protocol, server, home, name, rounds):
    case, runs = CASES[name], defaultdict(list)
    paths = [f"{case.size}/{number}.bin" for number in range(case.files)]
    contents = [server.put(path, Content(case.size, number % 8)) for number, path in enumerate(paths)]
    with relay(case.shape, server.port, ftp=protocol == "FTP") as port:
        if protocol == "SFTP":
            server.furnish(home, port)
        files = dict(zip(map(replace(server, port=port).url, paths), contents, strict=True))
        for client in CLIENTS * rounds:
            patience = 60 if client == "towline" else PEER_PATIENCE
            run = download(client, files, timeout=patience, flush=True, command=_command(client, list(files), home))
            print(f"{protocol}, {name}, {client}: {summary([run])}, {run.cpu:.2f} s of CPU", file=sys.stderr)
            runs[client].append(run)
    ours, *peers = (median(run.seconds for run in runs[client]) for client in CLIENTS)
    return [
        f"{protocol}, {name}",
        *(summary(runs[client]) for client in CLIENTS),
        *(f"{seconds / ours:.2f}x" if seconds < math.inf else "" for seconds in peers),
        f"{median(run.cpu for run in runs['towline']):.2f} s",
    ]


def report(rounds, only=tuple(CASES)):
    rows = []
    with scratch() as work:
        for protocol, start in (("FTP", vsftpd), ("SFTP", _sshd)):
            with start(work / protocol) as server:
                rows += [_row(protocol, server, work / "home", name, rounds) for name in only]
    return table(["100 MiB/s, 30 ms round trip", *CLIENTS, "Against aria2", "Against curl", "CPU"], rows)
