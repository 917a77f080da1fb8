"""What a transfer does when one of its connections fails, and how fast it may open new ones."""

from enum import Enum, auto
from typing import NamedTuple

from towline.errors import DownloadError, ErrorKind
from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.transfer.identity import MISMATCHES_BEFORE_RESTART
from towline.units import KIB, MIB

STALE_LINK = frozenset({ErrorKind.FORBIDDEN, ErrorKind.NOT_FOUND, ErrorKind.NOT_A_FILE})
_WRONG_ANSWER = frozenset({ErrorKind.RANGE_IGNORED, ErrorKind.RANGE_NOT_SATISFIED, ErrorKind.FILE_CHANGED})
_MAY_BE_THE_RANGE = (400, 403, 406, 413, 416, 501)
_SMALLER_RANGES = (1 * MIB, 128 * KIB)
_LONGEST_PAUSE = 120.0
_QUICK_PAUSE = 0.05


def is_refusal(error: DownloadError) -> bool:
    """How servers turn away one connection too many."""
    return error.status in (403, 429, 503, 509) or error.kind is ErrorKind.NETWORK_RESET


def may_be_the_range(error: DownloadError) -> bool:
    by_status = error.status in _MAY_BE_THE_RANGE and error.retry_after is None
    return by_status or error.kind is ErrorKind.RANGE_NOT_SATISFIED


def smaller_range(error: DownloadError, length: int | None) -> int | None:
    """The next size to try, if the size of the range may be what was refused."""
    if error.status is None or not may_be_the_range(error):
        return None
    return next((size for size in _SMALLER_RANGES if length is None or size < length), None)


class Ticket(NamedTuple):
    """The state of things when a request was sent."""

    wave: int
    generation: int
    refresh: bool


class Next(Enum):
    GO_ON = auto()
    FEWER_CONNECTIONS = auto()
    SMALLER_RANGES = auto()
    GIVE_UP = auto()


class Recovery:
    def __init__(self, *, ranges_shown: bool, largest_range: int | None) -> None:
        self.largest_range = largest_range
        self.strikes = 0
        """Waves of requests that failed since the last success."""
        self.successes = 0
        self.link_dead = False
        """New requests do not get the file, so the open connections are all that there is."""
        # After a failure, new requests are earned back by successes, as in TCP's slow start.
        self._credit = MAX_CONNECTIONS_PER_HOST if ranges_shown else 0
        self._not_before = 0.0
        self._asked_to_wait_until = 0.0
        self._wave = 0
        self._generation = 0
        self._refresh = False

    def allowed(self, unanswered: int, now: float, *, alone: bool) -> int:
        """How many requests may be sent now."""
        if alone:
            return max(1, self._credit) if not self._refresh else 1
        if now < self._asked_to_wait_until:
            return 0
        scout = int(not unanswered and now >= self._not_before)
        return int(not unanswered) if self._refresh else max(self._credit, scout)

    def ticket(self) -> Ticket:
        self._credit = max(0, self._credit - 1)
        return Ticket(self._wave, self._generation, self._refresh)

    def succeeded(self, ticket: Ticket) -> None:
        if ticket.refresh:
            self._refresh, self._generation = False, self._generation + 1
        self.strikes, self.successes, self.link_dead = 0, self.successes + 1, False
        self.earn(2)

    def earn(self, requests: int = 1) -> None:
        self._credit = min(MAX_CONNECTIONS_PER_HOST, self._credit + requests)

    def failed(
        self, error: DownloadError, ticket: Ticket, now: float, *, length: int, alone: bool, can_refresh: bool
    ) -> Next:
        """A request brought no byte. `alone` means that no other connection was open beside it."""
        if ticket.generation != self._generation:
            return Next.GO_ON
        current = ticket.wave == self._wave
        if ticket.refresh:
            self._refresh = False
        elif can_refresh and current and error.kind in STALE_LINK:
            self._refresh, self._credit = True, 0
            return Next.GO_ON

        changed = error.kind is ErrorKind.FILE_CHANGED
        if current or ticket.refresh:
            self._wave, self.strikes = self._wave + 1, self.strikes + 1
            # The first wave's Retry-After is about the connections too many, not about the others.
            if self.strikes > 1 and error.retry_after:
                self._asked_to_wait_until = now + error.retry_after
        undecided = changed and self.strikes < MISMATCHES_BEFORE_RESTART
        pause = _QUICK_PAUSE if undecided else min(_LONGEST_PAUSE, 0.1 * 2 ** min(self.strikes, 20))
        self._not_before = now + max(pause, error.retry_after or 0)
        if undecided:
            return Next.GO_ON
        self._credit = 0
        self.link_dead = error.kind in STALE_LINK | _WRONG_ANSWER
        if not alone:
            return Next.FEWER_CONNECTIONS if is_refusal(error) else Next.GO_ON
        if smaller := smaller_range(error, length):
            self.largest_range = smaller
            return Next.SMALLER_RANGES
        return Next.GIVE_UP
