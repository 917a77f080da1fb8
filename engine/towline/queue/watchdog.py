"""The last resort against transfers that hang in a way that their own deadlines miss."""

from collections.abc import Sequence

from towline.queue.attempts import Attempt
from towline.transfer.fleet import IRREPLACEABLE_PATIENCE

PATIENCE = 60
DISK_PATIENCE = 300
# A transfer's own deadline goes first.
_GRACE = 15


class Watchdog:
    def __init__(self) -> None:
        self._pulses: dict[Attempt, tuple[object, ...]] = {}
        self._quiet_since = 0.0

    def stuck(self, attempts: Sequence[Attempt], stall_timeout: float, now: float) -> list[Attempt]:
        """Called once a second. Progress anywhere excuses all: they may wait for its connections or its speed limit."""
        pulses = {attempt: _pulse(attempt) for attempt in attempts}
        if any(self._pulses.get(attempt) != pulse for attempt, pulse in pulses.items()):
            self._quiet_since = now
        self._pulses = pulses
        return [attempt for attempt in attempts if now - self._quiet_since >= _patience(attempt, stall_timeout)]

    def forget(self) -> None:
        self._pulses = {}


def _pulse(attempt: Attempt) -> tuple[object, ...]:
    transfer = attempt.transfer
    return transfer.answered, transfer.bytes_received, attempt.item.bytes_held, attempt.verifying


def _patience(attempt: Attempt, stall_timeout: float) -> float:
    transfer = attempt.transfer
    if attempt.verifying:  # Hashing takes as long as the file is large.
        return float("inf")
    for_answer = transfer.job.answer_timeout + _GRACE
    if not transfer.answered:  # Several ways of asking are tried, and then the disk makes room.
        return 3 * for_answer + DISK_PATIENCE
    excuses: list[float] = [PATIENCE, for_answer]
    if transfer.bytes_received > attempt.item.bytes_held or transfer.bytes_received == transfer.size:
        excuses.append(DISK_PATIENCE)
    if any(segment.active for segment in transfer.segments()):
        excuses.append(max(stall_timeout, 0 if transfer.replaceable else IRREPLACEABLE_PATIENCE) + _GRACE)
    return max(excuses)
