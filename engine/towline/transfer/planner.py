"""Who fetches which bytes. Every byte is done, ahead of exactly one lane, or loose."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from towline.transfer.spans import Span, Spans
from towline.units import KIB, MIB

UNBOUNDED = 1 << 62
# Before any speed is known, a range should be worth a connection's handshake.
MIN_BLIND_SHARE = 256 * KIB
_MIN_SHARE = 64 * KIB
_FEW_HELPERS = 8
_ASSUMED_RATE = 1 * MIB


@dataclass(eq=False, slots=True)
class Lane:
    """One response's way through the file."""

    start: int
    position: int
    limit: int
    """The end of what its request covers."""
    end: int = 0
    """Where its share ends: at its limit, or where somebody else begins."""
    flowing: bool = False
    split: bool = False
    """It took its share from another lane."""
    rate: float | None = None
    delay: float = 0
    """How long its answer may yet take, where that is longer than a new request's."""


class Terms(NamedTuple):
    """What to expect of a new connection."""

    rate: float | None
    setup: float
    min_gain: float = 0.05
    worth_any_share: float = 1.0
    """Saving this many seconds is worth a request, however few the bytes."""


@dataclass(slots=True)
class _Stretch:
    start: int
    end: int
    owner: Lane | None
    newcomers: int = 0
    ours: int = 0
    """How many of the newcomers are opened now."""


class Plan:
    def __init__(self, size: int | None, held: Iterable[Span] = ()) -> None:
        self.size = UNBOUNDED if size is None else size
        self.lanes: list[Lane] = []
        self.done = Spans(held)

    @property
    def known_size(self) -> int | None:
        return None if self.size == UNBOUNDED else self.size

    @property
    def bytes_received(self) -> int:
        return self.done.total + sum(lane.position - lane.start for lane in self.lanes)

    @property
    def complete(self) -> bool:
        return self.done.covers(0, self.size)

    def loose(self) -> list[Span]:
        """What nobody has or is about to fetch."""
        return Spans([*self.done, *((lane.start, lane.end) for lane in self.lanes)]).gaps(self.size)

    def open(self, start: int, limit: int, *, split: bool = False) -> Lane:
        lane = Lane(start, start, limit, split=split)
        self.lanes.append(lane)
        self._reflow()
        return lane

    def confirm(self, lane: Lane, limit: int) -> None:
        """The lane's response has arrived, and reaches to `limit`."""
        lane.flowing, lane.limit = True, max(limit, lane.start)
        self._reflow()

    def close(self, lane: Lane) -> None:
        """Keep what the lane has fetched. The rest goes to the lane before it, or comes loose."""
        if lane in self.lanes:
            self.lanes.remove(lane)
            self.done.add(lane.start, lane.position)
            self._reflow()

    def set_size(self, size: int) -> None:
        self.size = size
        self._reflow()

    def waiting_ahead(self, lane: Lane) -> Lane | None:
        """The unanswered lane that this one has run into, if it could go on in its place."""
        if lane.position < lane.limit:
            for other in self.lanes:
                if other is not lane and other.start == lane.position and not other.flowing:
                    return other
        return None

    def _reflow(self) -> None:
        self.lanes.sort(key=lambda lane: lane.start)
        walls = iter([*(start for start, _ in self.done), self.size])
        wall = -1
        for lane, following in pairwise([*self.lanes, None]):
            assert lane is not None
            while wall < lane.position and wall < self.size:
                wall = next(walls)
            lane.end = max(lane.position, min(lane.limit, wall, following.start if following else wall))
            # Overtaken before its first byte, it may lie within what is done.
            if lane.position == lane.start and self.done.covers(lane.start, lane.start + 1):
                lane.end = lane.start

    def take_pieces(self, count: int, piece: int) -> list[Lane]:
        """Open lanes of at most `piece` bytes, from the front of the file on."""
        opened: list[Lane] = []
        for stretch in self._stretches():
            first = stretch.start + (piece if stretch.owner else 0)
            for start in range(first, stretch.end, piece)[: count - len(opened)]:
                opened.append(self.open(start, min(start + piece, stretch.end)))
        return opened

    def share_out(self, count: int, terms: Terms, others: int = 0) -> list[Lane]:
        """Open up to `count` lanes: on loose bytes first, then wherever would finish last.

        Room is left for `others` to do the same, so that no request is for bytes that they are about to take.
        """
        rate = terms.rate or _ASSUMED_RATE
        min_share = _MIN_SHARE if terms.rate else MIN_BLIND_SHARE

        def finish(stretch: _Stretch, newcomers: int) -> float:
            owner_rate, owner_delay = _owner_speed(stretch.owner, rate, terms.setup)
            work = stretch.end - stretch.start + owner_rate * owner_delay + newcomers * rate * terms.setup
            speed = owner_rate + newcomers * rate
            return work / speed if speed else math.inf

        stretches = self._stretches()
        heap = [(-finish(stretch, 0), index) for index, stretch in enumerate(stretches)]
        heapq.heapify(heap)
        placed = 0
        while heap and placed < count * (1 + others):
            index = heapq.heappop(heap)[1]
            stretch = stretches[index]
            after = finish(stretch, stretch.newcomers + 1)
            if stretch.owner or stretch.newcomers:
                share = rate * (after - terms.setup)
                saved = finish(stretch, stretch.newcomers) - after
                large_enough = share >= min_share or saved >= terms.worth_any_share
                if self.size == UNBOUNDED or not large_enough or finish(stretch, 0) - after < terms.min_gain:
                    continue
            stretch.newcomers += 1
            stretch.ours += placed % (1 + others) == 0
            placed += 1
            heapq.heappush(heap, (-after, index))
        opened = []
        for stretch in stretches:
            if stretch.ours:
                opened += self._cut(stretch, rate * (finish(stretch, stretch.newcomers) - terms.setup))
        return opened

    def _stretches(self) -> list[_Stretch]:
        owned = [_Stretch(lane.position, lane.end, lane) for lane in self.lanes if lane.position < lane.end]
        loose = [_Stretch(start, end, None) for start, end in self.loose()]
        return sorted(owned + loose, key=lambda stretch: stretch.start)

    def _cut(self, stretch: _Stretch, share: float) -> list[Lane]:
        first = stretch.end - int(share * stretch.newcomers)
        if not stretch.owner or first - stretch.start < _MIN_SHARE // 4:
            first = stretch.start
        length = stretch.end - first
        cuts = [first + length * index // stretch.newcomers for index in range(stretch.newcomers + 1)]
        # Not the opening division, which is of one lane among many.
        split = stretch.owner is not None and stretch.owner.rate is not None and stretch.newcomers <= _FEW_HELPERS
        return [self.open(start, end, split=split) for start, end in pairwise(cuts[-1 - stretch.ours :]) if start < end]


def _owner_speed(owner: Lane | None, usual_rate: float, setup: float) -> tuple[float, float]:
    """Its rate, and how long until it starts."""
    if owner is None:
        return 0, 0
    # Never quite zero, so that loose bytes come before a stalled lane's.
    return usual_rate if owner.rate is None else max(owner.rate, 1), 0 if owner.flowing else max(setup, owner.delay)
