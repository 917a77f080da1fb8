"""One source's part in filling a file: its connections, and a last look at whether it has changed."""

import time

from towline.sources.base import Reply
from towline.transfer import samples
from towline.transfer.connection import Work
from towline.transfer.fleet import Fleet
from towline.transfer.job import Commons, Job
from towline.transfer.partfile import PartFile
from towline.transfer.probe import Probe
from towline.transfer.recovery import Recovery
from towline.units import MIB

# A file overwritten in place changes under open connections, with no header to show it. So look again
# at the end, if no response has vouched for it in this long.
_RECHECK_AFTER_SECONDS = 1.5
# Without sparse files, a write past the end makes the system fill the way there with zeros.
_NEAR_THE_END_PIECE = 4 * MIB
# A hash can only follow the front of the file. With 32 connections, this leaves a third for the end.
_HASHED_PIECES = 96
_HASHED_IN_ORDER_FROM = 256 * MIB


def _piece_size(work: Work, part: PartFile) -> int | None:
    size = work.identity.size or 0
    if not part.sparse:
        return _NEAR_THE_END_PIECE
    return size // _HASHED_PIECES + 1 if part.keep_cached and size >= _HASHED_IN_ORDER_FROM else None


class Feed:
    def __init__(
        self,
        work: Work,
        job: Job,
        commons: Commons,
        part: PartFile,
        probe: Probe,
        answer: Reply,
        *,
        adopt: bool,
        fleets: list[Fleet],
    ) -> None:
        """With `adopt`, the probe's answer is still open, and its body is payload."""
        self.work = work
        self.ranges = (answer.ranges or not adopt) and not job.one_stream
        self._probe, self._first = probe, answer if adopt else None
        self._fleet = Fleet(
            work,
            job,
            commons,
            Recovery(ranges_shown=answer.partial, largest_range=probe.largest_range),
            # One stream is all that a misbehaving server is trusted with, unless it will not send that much.
            ranges=self.ranges or (answer.partial and answer.end != answer.identity.size),
            piece=_piece_size(work, part),
            fleets=fleets,
        )

    @property
    def replaceable(self) -> bool:
        return self._fleet.replaceable

    async def run(self) -> None:
        await self._fleet.run(self._first)

    def fail(self, error: BaseException) -> None:
        self._fleet.fail(error)

    @property
    def unvouched(self) -> bool:
        long_ago = time.monotonic() - self.work.pacer.last_answer_at > _RECHECK_AFTER_SECONDS
        return self.ranges and (self._fleet.doubted or long_ago) and self.work.seat.host.room > 0

    async def recheck(self, sample: bytes, patience: float = samples.RECHECK_TIMEOUT) -> None:
        await samples.recheck(self._probe, self.work.identity, sample, patience)
