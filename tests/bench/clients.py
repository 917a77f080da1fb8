"""Towline and its peers as whole processes: time, CPU and peak memory, with every file verified."""

import atexit
import contextlib
import math
import os
import re
import select
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tests.browser.chromium import Chromium

TOWLINE = str(Path(sys.executable).with_name("towline"))
ARIA2_TUNED = ["-x16", "-s16", "-k1M", "-j32", "--file-allocation=falloc", "--max-tries=0", "--timeout=2"]


@dataclass
class Run:
    seconds: float
    """Infinite where it ran out of time, failed, or left a wrong file."""
    cpu: float = math.nan
    megabytes: float = math.nan
    problem: str = ""


def summary(runs):
    typical = median(run.seconds for run in runs)
    return f"{typical:.2f} s" if typical < math.inf else next(run.problem for run in runs if run.problem)


@contextlib.contextmanager
def scratch(*, linger=False):
    """On the disk of the current folder, since /tmp may be memory.

    `linger` keeps it until the end: some file systems make files slowly just after a thousand were deleted.
    """
    with contextlib.ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix=".bench-", dir=os.environ.get("BENCH_DIR", "."))
        yield Path(stack.enter_context(folder)).absolute()
        if linger:
            atexit.register(stack.pop_all().close)


def _command(client, urls, work, authority):
    listing = work / "links.txt"
    listing.write_text("\n".join(urls))
    name, *options = client.split()
    if name == "towline":
        return [TOWLINE, "get", "-q", *options, "-i", listing]
    if name == "aria2":
        return [
            "aria2c",
            "--no-conf",
            "-q",
            *ARIA2_TUNED,
            *([f"--ca-certificate={authority}"] * bool(authority)),
            "-i",
            listing,
        ]
    if name == "axel":
        return ["axel", "-q", "-n32", *urls]
    if name == "curl":
        together = ["-Z", "--parallel-max", "32", "--parallel-immediate"] * (len(urls) > 1)
        return ["curl", "-q", "--no-progress-meter", "-f", *together, "--remote-name-all", *urls]
    raise ValueError(client)


def run_process(command, folder, env, timeout):
    began, peak = time.perf_counter(), 0
    process = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL)
    ended = os.pidfd_open(process.pid)
    # Not ru_maxrss, which starts from this process's own size.
    while not select.select([ended], [], [], 0.05)[0]:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) * 1024 if found else peak
        if time.perf_counter() - began > timeout:
            process.kill()
    seconds = time.perf_counter() - began
    os.close(ended)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    problem = f"over {timeout:g} s" if seconds > timeout else "failed" if status else ""
    return Run(math.inf if problem else seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, problem)


def download(client, files, *, timeout=20, flush=False, authority=None, command=None):
    """`files` maps each URL to its Content. `flush` adds the time to flush, which Towline always takes."""
    with scratch(linger=len(files) > 1) as work:
        folder = work / "files"
        folder.mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": str(work), "TOWLINE_HOME": str(work / "home")}
        env |= dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE"), str(authority)) if authority else {}
        os.sync()
        if len(files) > 1 and client in ("axel", "chromium"):
            return Run(math.inf, problem="takes no list")
        if client == "chromium":
            run = _in_chromium(list(files), work, folder, timeout)
        else:
            run = run_process(command or _command(client, list(files), work, authority), folder, env, timeout)
        if flush:
            began = time.perf_counter()
            subprocess.run(["sync", *folder.iterdir()], check=True)
            run.seconds += time.perf_counter() - began
        paths = {folder / url.rpartition("/")[2]: content for url, content in files.items()}
        if not run.problem and not all(path.exists() and content.is_in(path) for path, content in paths.items()):
            run.seconds, run.problem = math.inf, "WRONG FILE"
        if client.startswith("towline") and run.problem:
            sys.exit(f"{client}: {run.problem}")
    return run


def _in_chromium(urls, work, folder, timeout):
    """From the click, so without the browser's start."""
    with Chromium(work / "profile", folder, extension=False, arguments=["--ignore-certificate-errors"]) as browser:
        began, path = time.perf_counter(), folder / urls[0].rpartition("/")[2]
        browser.driver.execute_script("setTimeout(() => { location = arguments[0] })", urls[0])
        while not path.exists():
            if time.perf_counter() - began > timeout:
                return Run(math.inf, problem=f"over {timeout:g} s")
            time.sleep(0.01)
        return Run(time.perf_counter() - began)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
