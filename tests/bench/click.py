"""What a click costs and gains, in real Chromium. Usage: python -m tests.bench.click [--size MIB] [--runs N]"""

import argparse
import contextlib
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

from tests.browser.chromium import Chromium
from tests.browser.driven import set_download_folder, wait_for
from tests.browser.steps import bridges, serve_page, towline
from tests.conftest import daemons
from tests.origin import faults, origin_in_thread
from towline.transfer.destination import part_path
from towline.units import MIB

_LATENCY_FILE_SIZE = 128 * MIB
_POLL_SECONDS = 0.001
# The page clicks by itself, once Selenium has gone quiet, and notes the time.
_CLICK_SOON = "setTimeout(() => { window.clickedAt = Date.now() / 1000; go.click(); }, 300)"


def measure(size=192 * MIB, rate=2 * MIB, runs=7):
    """Seconds, by name. The server caps each connection at `rate`; the first-byte figures are medians of `runs`."""
    with scratch_home() as (root, home, folder), origin_in_thread() as site:

        def serve(name, length):
            return site.serve(name, length, faults.rate(rate))

        with Chromium(root / "plain", folder, extension=False) as browser:
            plain = _whole_file(browser, serve("plain.bin", size), folder, timeout=60 + 2 * size / rate)
        with Chromium(root / "towline", folder) as browser:
            # First, while the daemon knows nothing of this server.
            towline("list", check=True)
            captured = _whole_file(browser, serve("towline.bin", size), folder, timeout=60 + 2 * size / rate)
            first_byte = {"running": [], "cold": []}
            for run in range(runs):
                for state, samples in first_byte.items():
                    file = serve(f"{state}-{run}.bin", _LATENCY_FILE_SIZE)
                    samples.append(_first_byte(browser, file, folder, home, cold=state == "cold"))
    return {
        "first_byte_daemon_running": statistics.median(first_byte["running"]),
        "first_byte_cold": statistics.median(first_byte["cold"]),
        "capped_file_chromium": plain,
        "capped_file_towline": captured,
    }


@contextlib.contextmanager
def scratch_home():
    with tempfile.TemporaryDirectory(prefix="towline-click-") as name:
        root = Path(name)
        home, folder = root / "home", root / "downloads"
        folder.mkdir()
        set_download_folder(home, folder)
        with mock.patch.dict(os.environ, TOWLINE_HOME=str(home)):
            try:
                yield root, home, folder
            finally:
                towline("stop")


def _whole_file(browser, file, folder, timeout):
    _show_link(browser, file)
    seconds = _seconds_from_click(browser, (folder / file.name).exists, timeout, 10 * _POLL_SECONDS)
    assert file.content.is_in(folder / file.name)
    return seconds


def _first_byte(browser, file, folder, home, *, cold):
    """No bridge runs at the click. From cold, neither does the daemon or the extension's worker."""
    part, opening = part_path(folder / file.name), file.content.read(0, 16)

    def is_written():
        with contextlib.suppress(FileNotFoundError), part.open("rb", buffering=0) as written:
            return written.read(len(opening)) == opening

    _show_link(browser, file)
    towline("remove", "--all", check=True)
    if cold:
        towline("stop", check=True)
    wait_for(lambda: not bridges(home) and not (cold and daemons(home)))
    if cold:
        browser.stop_worker()
    return _seconds_from_click(browser, is_written, 30, _POLL_SECONDS)


def _show_link(browser, file):
    browser.visit(serve_page(file.origin, f'<a id="go" href="{file.url}">Download</a>'))


def _seconds_from_click(browser, condition, timeout, interval):
    browser.driver.execute_script(_CLICK_SOON)
    wait_for(condition, timeout, interval)
    return time.time() - browser.driver.execute_script("return clickedAt")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=192, metavar="MIB", help="of the capped file")
    parser.add_argument("--runs", type=int, default=7, metavar="N", help="for each first-byte median")
    arguments = parser.parse_args()
    figures = measure(arguments.size * MIB, runs=arguments.runs)
    print(json.dumps({name: round(seconds, 3) for name, seconds in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
