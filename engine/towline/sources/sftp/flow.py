"""How much to ask for at once.

A read cannot be taken back, so what is in flight is lost when the transfer splits the range. And it shows no progress
until it has arrived whole, so a large one on a slow line looks like a stall.
"""

from collections import deque

from towline.units import KIB, MIB

SMALLEST_READ = 2 * KIB
_FIRST_READ = 16 * KIB
_SMALLEST_WINDOW = 2 * SMALLEST_READ
_LARGEST_WINDOW = 8 * MIB
_SLACK = 0.02
_LEAP = 8


class Window:
    """What one connection keeps in flight: as much as was read in the last two round trips.

    So it doubles until the line is full, and shrinks under a speed limit. It begins with `initial` on top of that,
    and where all of it arrives at once, with several times as much.
    """

    def __init__(self, initial: int, round_trip: float, largest_read: int, now: float) -> None:
        self.largest_read = largest_read
        self._memory = 2 * round_trip + _SLACK
        self._reads: deque[tuple[float, int]] = deque()
        self._recent = 0
        self._initial = self._advance = initial
        self._advance_ends = now + self._memory

    @property
    def earned(self) -> int:
        """The size without what it began with."""
        return max(_SMALLEST_WINDOW, self._recent)

    @property
    def size(self) -> int:
        return min(_LARGEST_WINDOW, max(_SMALLEST_WINDOW, self._recent + self._advance))

    @property
    def read_size(self) -> int:
        on_trust = min(_FIRST_READ, self._advance // 2)
        return min(self.largest_read, max(SMALLEST_READ, self._recent // 4, on_trust))

    def consumed(self, count: int, now: float) -> None:
        self._reads.append((now, count))
        self._recent += count
        while self._reads[0][0] < now - self._memory:
            self._recent -= self._reads.popleft()[1]
        if now > self._advance_ends:
            self._advance = 0
        elif self._recent >= self._initial:
            self._advance = _LEAP * self._initial
