"""Running sums over items, so that a total never costs a walk through the queue."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from towline.queue.status import UNDER_WAY, Status


class Share(NamedTuple):
    """What one item adds to the sums."""

    package_id: int
    status: Status
    bytes_done: int
    bytes_total: int | None


@dataclass(slots=True)
class Sums:
    counts: Counter[Status] = field(default_factory=Counter)
    bytes_done: int = 0
    bytes_total: int = 0
    """Of the items whose size is known."""
    under_way: int = 0
    bytes_left: int = 0
    """Of the items under way whose size is known."""
    unknown_sizes: int = 0
    """How many items under way have no size yet."""

    def add(self, share: Share, sign: int) -> None:
        _, status, done, total = share
        self.counts[status] += sign
        self.bytes_done += sign * done
        self.bytes_total += sign * (total or 0)
        if status in UNDER_WAY:
            self.under_way += sign
            if total is None:
                self.unknown_sizes += sign
            else:
                self.bytes_left += sign * (total - done)
