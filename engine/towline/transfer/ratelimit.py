"""Speed limits. A download pays for bytes after reading them; TCP passes the delay on to the server."""

import asyncio
import time

_SLICE_SECONDS = 0.02
_LONGEST_SLICE_SECONDS = 0.25
# Time that may be made up for, since no timer fires on the dot.
_CREDIT_SECONDS = 0.1


class RateLimit:
    def __init__(self, rate: int = 0, shared: "RateLimit | None" = None) -> None:
        self.rate = rate
        """Bytes per second, or 0. It may be changed at any time."""
        self._shared = shared
        self._paid_until = 0.0
        self._total = self._prepaid = 0
        # One waiter at a time, so a download gets one turn at the shared limit however many connections it has.
        self._turn = asyncio.Lock()

    @property
    def tightest(self) -> int:
        shared = self._shared.rate if self._shared else 0
        return min(self.rate, shared) or self.rate or shared

    @property
    def slice(self) -> int:
        """The most to read at once, or 0 when no limit applies."""
        shared = self._shared.slice if self._shared else 0
        if not self.rate:
            return shared
        return max(1, int(min(shared, self.rate * _LONGEST_SLICE_SECONDS) if shared else self.rate * _SLICE_SECONDS))

    async def pay(self, count: int) -> None:
        async with self._turn:
            if self.rate:
                now = time.monotonic()
                if self._paid_until < now - 10 * _CREDIT_SECONDS:
                    self._paid_until = now
                self._paid_until = max(self._paid_until, now - _CREDIT_SECONDS) + count / self.rate
                while self.rate and (debt := self._paid_until - time.monotonic()) > 0:
                    rate = self.rate
                    await asyncio.sleep(min(debt, _CREDIT_SECONDS))
                    if self.rate != rate:
                        self._paid_until = 0
            if self._shared and self._shared.rate:
                await self._pay_shared(self._shared, count)

    async def _pay_shared(self, shared: "RateLimit", count: int) -> None:
        """In whole slices, so that turns are equal whatever the size of the reads. A small file pays exactly."""
        self._total += count
        self._prepaid -= count
        while self._prepaid < 0 and shared.rate:
            payment = shared.slice if self._total > 4 * shared.slice else -self._prepaid
            await shared.pay(payment)
            self._prepaid += payment
