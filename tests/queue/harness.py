import asyncio

from tests.origin import faults
from towline.links import Link
from towline.queue.model import Request
from towline.units import MIB

LARGE = 3 * MIB


class Gate:
    """A fault that keeps requests unanswered until it is opened."""

    def __init__(self):
        self._opened = asyncio.Event()

    def __call__(self, exchange):
        return self._opened.wait()

    def open(self):
        self._opened.set()


def requests(*files, **options):
    return [Request(Link.parse(file.url), **options) for file in files]


def slow(origin, name):
    """It takes half a minute on one connection, until `hurry`."""
    return origin.serve(name, LARGE, faults.rate(100_000))


def hurry(file):
    file.faults.clear()


def statuses(items):
    return [item.status for item in items]


async def settle():
    """Let the scheduler do whatever it was going to."""
    await asyncio.sleep(0.05)
