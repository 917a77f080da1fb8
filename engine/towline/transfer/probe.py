"""A transfer's first request. It tries each way of asking before it calls the link a failure."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from towline.errors import DownloadError, ErrorKind
from towline.links import host_of
from towline.sources.base import Range, Reply, Source
from towline.transfer.hosts import HostSlot, Seat
from towline.transfer.recovery import STALE_LINK, is_refusal, may_be_the_range, smaller_range

# For each refusal that is taken for a limit, the longest wait for a neighbour to make room.
_PATIENCE = (0.5, 5, 600)
_SHORT_WAIT = 5

Inspect = Callable[[Reply], Awaitable[None]]


class Probe:
    def __init__(
        self, source: Source, seat: Seat, timeout: float, *, refresh: bool, inspect: Inspect | None = None
    ) -> None:
        """`inspect` may refuse a reply by raising DownloadError."""
        self.largest_range: int | None = None
        """Set where the server refused larger ones."""
        self.varies_range = True
        self.tell: Callable[[str], None] = lambda sentence: None
        self._source, self._seat, self._timeout, self._inspect = source, seat, timeout, inspect
        self._refresh = refresh and source.can_refresh

    async def open(self, wanted: Range | None) -> Reply:
        """`wanted` starts at 0."""
        refusals, other_address_tried, refused_at = 0, False, 0
        while True:
            try:
                reply = await self.request(wanted)
            except DownloadError as error:
                host, wait = self._seat.host, error.retry_after or 0
                crowded = is_refusal(error) and host.in_use > 0 and refusals < len(_PATIENCE)
                refused_at = 0
                if crowded and wait <= _SHORT_WAIT:
                    refused_at = await self._wait_for_room(error, _PATIENCE[refusals])
                    refusals += 1
                    continue
                if crowded:
                    host.refused(self._seat.demand)
                if self._source.link.final_url and not other_address_tried and _may_be_the_address(error):
                    self._refresh, other_address_tried = not self._refresh, True
                elif wanted and self.varies_range and (smaller := smaller_range(error, wanted.end)):
                    wanted, self.largest_range = Range(0, smaller), smaller
                elif wanted and self.varies_range and may_be_the_range(error):
                    wanted, self.largest_range = None, None
                else:
                    if error.kind is not ErrorKind.RATE_LIMITED:
                        host.allowance.pardon(self._seat.demand)
                        host.hand_out()
                    raise
            else:
                if refused_at:  # The link works, so that was a limit after all.
                    self._seat.host.refuses_good_links = True
                    self._seat.host.allowance.refused(self._seat.demand, refused_at, time.monotonic())
                return reply

    async def _wait_for_room(self, error: DownloadError, patience: float) -> int:
        """Return how many connections were open at the refusal, unless the host has been told of it."""
        host, demand = self._seat.host, self._seat.demand
        in_use = host.in_use
        self.tell(f"Waiting for a free connection, since {host_of(host.origin)} refused one more.")
        says_so = error.kind is ErrorKind.RATE_LIMITED or error.retry_after
        if not says_so and await host.sit_out(demand, patience):
            return in_use
        host.refused(demand)
        await asyncio.sleep(error.retry_after or 0)
        return 0

    async def request(self, wanted: Range | None) -> Reply:
        slot, reply = HostSlot(self._seat.hosts), None
        try:
            async with asyncio.timeout(None) as deadline:

                def on_move(origin: str) -> None:
                    self._seat.move_to(origin)
                    # Waiting for a free connection is not the server's silence.
                    deadline.reschedule(None if slot.waiting else asyncio.get_running_loop().time() + self._timeout)

                slot.on_move = on_move
                reply = await self._source.open(wanted, slot, refresh=self._refresh)
                self._check_extent(reply, wanted)
                if self._inspect:
                    await self._inspect(reply)
        except BaseException as error:
            if reply:
                reply.close()
            slot.release(cut_off=not isinstance(error, DownloadError))
            if isinstance(error, TimeoutError):
                raise no_answer(self._source) from None
            raise
        self._refresh = False
        self._source.settle_on(reply)
        return reply

    async def peek(self, reply: Reply, size: int) -> bytes:
        try:
            async with asyncio.timeout(self._timeout):
                return await reply.peek(size)
        except TimeoutError:
            raise no_answer(self._source) from None

    def _check_extent(self, reply: Reply, wanted: Range | None) -> None:
        # A body of just the length asked for, labelled as the whole file, may well be only that range.
        ambiguous = wanted and wanted.end and not reply.partial and reply.end == wanted.end
        if reply.start or ambiguous:
            raise wrong_range(self._source)


def _may_be_the_address(error: DownloadError) -> bool:
    return error.kind in STALE_LINK or error.kind in (ErrorKind.DNS_FAILURE, ErrorKind.NO_CONNECTION)


def silent(url: str) -> DownloadError:
    return DownloadError(ErrorKind.TIMEOUT, f"{host_of(url)} went silent.")


def no_answer(source: Source) -> DownloadError:
    return silent(source.origin(refresh=False))


def wrong_range(source: Source) -> DownloadError:
    host = host_of(source.origin(refresh=False))
    return DownloadError(ErrorKind.RANGE_NOT_SATISFIED, f"{host} sent another part of the file than was asked for.")
