"""The queue's time. Tests hand it another."""

import asyncio
import random
import time
from collections.abc import Callable


class Clock:
    def now(self) -> float:
        """Wall time, because deadlines are stored across restarts."""
        return time.time()

    def call_later(self, delay: float, callback: Callable[[], None]) -> asyncio.Handle:
        return asyncio.get_running_loop().call_later(delay, callback)

    def chance(self) -> float:
        return random.random()
