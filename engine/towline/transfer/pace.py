"""How fast each connection is, and which ones lag behind their siblings."""

import math
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass

_MIN_MEMORY = 0.25
_MIN_AGE = 0.09
_MIN_PATIENCE = 0.3
# On a full line a connection goes quiet through packet loss, and a new one would do no better.
_FULL_LINE_PATIENCE = 3.0
_CRAWL_FRACTION = 1 / 3
_RECENT = 16
_METER_WINDOW = 3.0


def median(values: Iterable[float]) -> float:
    """The upper one. Importing `statistics` would cost every start 4 ms."""
    ordered = sorted(values)
    return ordered[len(ordered) // 2]


@dataclass(eq=False, slots=True)
class Pace:
    asked_at: float
    replacements: int = 0
    """How many lagging connections came before it on these bytes. From the second on, each doubles the patience."""
    answered_at: float | None = None
    listening_since: float | None = None
    """None while it waits for us (the disk, a speed limit) rather than for the server."""
    received: int = 0
    longest_gap: float = 0
    rate: float | None = None
    crawling_since: float | None = None
    sampled_at: float = 0
    sampled_bytes: int = 0
    faded_bytes: float = 0
    faded_time: float = 0

    def silence(self, now: float) -> float:
        return 0 if self.listening_since is None else now - self.listening_since


class Meter:
    """Speed over the last few seconds, steady enough to show."""

    def __init__(self) -> None:
        self._samples: deque[tuple[int, float]] = deque()

    def add(self, total_bytes: int, now: float) -> None:
        self._samples.append((total_bytes, now))
        while len(self._samples) > 2 and now - self._samples[1][1] >= _METER_WINDOW:
            self._samples.popleft()

    @property
    def speed(self) -> float:
        if len(self._samples) < 2:
            return 0
        (first_bytes, first_time), (last_bytes, last_time) = self._samples[0], self._samples[-1]
        return (last_bytes - first_bytes) / (last_time - first_time)


class Pacer:
    """One transfer's sense of what is normal."""

    def __init__(self, latency: float) -> None:
        self.usual_rate: float | None = None
        self._latencies = deque([latency], maxlen=_RECENT)
        self._past: deque[tuple[float, float]] = deque(maxlen=_RECENT)
        self._usual_gap = 0.0
        self._last_heard = self.last_answer_at = 0.0

    @property
    def setup(self) -> float:
        """Seconds from a new request to its first byte."""
        return median(self._latencies)

    @property
    def rhythm(self) -> float:
        """The shortest time over which a rate means anything here. Some servers send in bursts."""
        return max(3 * self.setup, 2 * self._usual_gap)

    def answered(self, pace: Pace, now: float) -> None:
        self._latencies.append(now - pace.asked_at)
        self.began(pace, now)

    def began(self, pace: Pace, now: float) -> None:
        pace.answered_at = pace.sampled_at = self._last_heard = self.last_answer_at = now

    def heard(self, pace: Pace, count: int, now: float) -> None:
        pace.longest_gap = max(pace.longest_gap, pace.silence(now))
        pace.received += count
        pace.listening_since = None
        self._last_heard = now

    def retire(self, pace: Pace, now: float) -> None:
        """Remember a connection that ended by itself."""
        if pace.answered_at is not None and pace.received:
            self._past.append((pace.received / max(now - pace.answered_at, _MIN_AGE / 4), pace.longest_gap))

    def sample(self, paces: Collection[Pace], now: float) -> None:
        memory = max(_MIN_MEMORY, 2 * self._usual_gap)
        known = list(self._past)
        for pace in paces:
            if pace.answered_at is None or now - pace.answered_at < _MIN_AGE:
                continue
            fade = math.exp((pace.sampled_at - now) / memory)
            pace.faded_bytes = pace.faded_bytes * fade + pace.received - pace.sampled_bytes
            pace.faded_time = pace.faded_time * fade + now - pace.sampled_at
            pace.sampled_at, pace.sampled_bytes = now, pace.received
            stopped = pace.silence(now) > max(_MIN_PATIENCE / 3, self.setup, 3 * self._usual_gap)
            pace.rate = 0 if stopped else pace.faded_bytes / pace.faded_time
            known.append((pace.received / (now - pace.answered_at), pace.longest_gap))
        if known:
            self.usual_rate = median(rate for rate, _ in known)
            self._usual_gap = median(gap for _, gap in known)

    def laggards(self, paces: Collection[Pace], now: float, *, line_full: bool) -> list[Pace]:
        """Answered connections that are silent or crawling while their siblings are not."""
        rates = [pace.rate for pace in paces if pace.rate is not None]
        crawl = _CRAWL_FRACTION * (sum(rates) / len(rates) if len(rates) > 2 else self.usual_rate or 0)
        base = max(_FULL_LINE_PATIENCE if line_full else _MIN_PATIENCE, self.rhythm)
        found = []
        for pace in paces:
            if pace.rate is None or pace.answered_at is None:
                continue
            patience = base * 2 ** max(0, pace.replacements - 1)
            if line_full or pace.rate >= crawl or pace.listening_since is None:
                pace.crawling_since = None
                if now - pace.asked_at > 4 * patience:
                    pace.replacements = 0
            elif pace.crawling_since is None:
                always_slow = pace.received < crawl * (now - pace.answered_at) and now - pace.answered_at < patience
                pace.crawling_since = pace.answered_at if always_slow else now
            crawling = pace.crawling_since is not None and now - pace.crawling_since > patience
            if crawling or pace.silence(self._last_heard) > patience:
                found.append(pace)
        return found

    def overdue(self, pace: Pace, strikes: int, now: float) -> bool:
        """A request is unanswered for far longer than its siblings took, and the server is not down."""
        patience = max(2 * _MIN_PATIENCE, 4 * max(self._latencies)) * (1 << min(strikes, 6))
        return (
            pace.answered_at is None and now - pace.asked_at > patience and self._last_heard > pace.asked_at - patience
        )
