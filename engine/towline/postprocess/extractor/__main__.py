"""Takes orders from standard input and reports on each, both in lines of JSON. It ends when standard input closes."""

import contextlib
import json
import os
import shutil
import sys
import threading
import time
from queue import SimpleQueue

from towline.errors import DownloadError, ErrorKind, disk_error
from towline.postprocess.extractor import sevenzip, unpacking
from towline.postprocess.extractor.order import ABANDONED, Order

_REPORT_SECONDS = 0.25
_NICENESS = 10
_beginning = threading.Lock()
"""Held to make a staging folder, and for good once the parent has gone."""


class _Reporter:
    def __init__(self) -> None:
        self._next = 0.0

    def progress(self, fraction: float) -> None:
        if (now := time.monotonic()) >= self._next:
            self._next = now + _REPORT_SECONDS
            self.say(progress=min(fraction, 1))

    def say(self, **fields: object) -> None:
        with contextlib.suppress(OSError):
            os.write(1, json.dumps(fields).encode() + b"\n")


def _listen(orders: SimpleQueue[Order], unfinished: set[str]) -> None:
    """On a thread of its own, so that the parent's end is noticed in the middle of an archive."""
    try:
        for line in sys.stdin.buffer:
            orders.put(Order(*json.loads(line)))
    finally:
        sevenzip.stop_for_good()
        _beginning.acquire()
        for staging in list(unfinished):
            # Under another name, nothing more is written into it.
            with contextlib.suppress(OSError):
                os.rename(staging, staging + ABANDONED)
            shutil.rmtree(staging + ABANDONED, ignore_errors=True)
        os._exit(1)


def _carry_out(order: Order, unfinished: set[str]) -> None:
    reporter = _Reporter()
    try:
        try:
            with _beginning:
                os.mkdir(order.staging)
                unfinished.add(order.staging)
            left_out = unpacking.unpack(order, reporter.progress)
        except OSError as error:
            raise disk_error(error, os.path.dirname(order.staging)) from None
    except DownloadError as error:
        reporter.say(kind=error.kind, message=str(error))
    except Exception as error:
        reporter.say(kind=ErrorKind.EXTRACTOR_CRASH, message=f"Unpacking met an unexpected {type(error).__name__}.")
    else:
        unfinished.remove(order.staging)
        reporter.say(left_out=left_out)


def main() -> None:
    if sys.platform != "win32":
        # Ctrl-C is the parent's to handle, and 7-Zip can be ended along with this process.
        with contextlib.suppress(OSError):
            os.setpgid(0, 0)
            os.nice(_NICENESS)
    orders: SimpleQueue[Order] = SimpleQueue()
    unfinished: set[str] = set()
    threading.Thread(target=_listen, args=[orders, unfinished], daemon=True).start()
    while True:
        _carry_out(orders.get(), unfinished)


main()
