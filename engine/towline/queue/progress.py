"""How far along and how fast: an item, a package, or everything."""

from collections.abc import Iterable
from typing import NamedTuple

from towline.queue.attempts import Attempt
from towline.queue.model import Item
from towline.queue.status import RUNNING, Status
from towline.queue.sums import Sums
from towline.transfer.job import Segment


class Progress(NamedTuple):
    bytes_done: int
    bytes_total: int | None
    speed: float
    segments: list[Segment]

    @property
    def seconds_left(self) -> float | None:
        return (self.bytes_total - self.bytes_done) / self.speed if self.speed > 0 and self.bytes_total else None

    @property
    def connections(self) -> int:
        return sum(segment.active for segment in self.segments)


class JointProgress(NamedTuple):
    bytes_done: int
    bytes_total: int
    speed: float
    seconds_left: float | None
    """For the items under way whose size is known."""
    unknown_sizes: int


def of_item(item: Item, attempt: Attempt | None) -> Progress:
    if attempt and attempt.transfer.answered and item.status is not Status.COMPLETED:
        transfer = attempt.transfer
        speed = transfer.speed if item.status in RUNNING else 0
        return Progress(transfer.bytes_received, transfer.size, speed, transfer.segments())
    return Progress(item.bytes_held, item.bytes_total, 0, [Segment(start, end, end) for start, end in item.held])


def of_many(sums: Sums, due: Sums, attempts: Iterable[Attempt], finishing_speed: float) -> JointProgress:
    """`due` covers those of the items that will be fetched. The sums lag behind `attempts` by a checkpoint."""
    answered = [attempt for attempt in attempts if attempt.transfer.answered]
    ahead = sum(attempt.transfer.bytes_received - attempt.item.bytes_held for attempt in answered)
    speed = sum(attempt.transfer.speed for attempt in answered) + (finishing_speed if due.under_way else 0)
    left = max(0, due.bytes_left - ahead) / speed if speed > 0 and due.bytes_left else None
    return JointProgress(sums.bytes_done + ahead, sums.bytes_total, speed, left, due.unknown_sizes)
