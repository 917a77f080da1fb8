"""One attempt at one item. It succeeds or raises a typed error, and never tries again by itself."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator
from pathlib import Path

from towline.errors import DownloadError, ErrorKind
from towline.links import Link
from towline.options import Options
from towline.sources.base import Range, Reply
from towline.sources.http.client import HttpClient
from towline.sources.http.source import HttpSource
from towline.transfer.hosts import Seat
from towline.transfer.job import Commons, Job
from towline.transfer.probe import Probe, no_answer
from towline.transfer.transfer import Transfer
from towline.units import KIB

GLANCE_BYTES = 16 * KIB
_GLANCE_SECONDS = 15

log = logging.getLogger(__name__)


class Engine:
    """The connections, budgets and buffers that all attempts share."""

    def __init__(self, options: Options) -> None:
        self.client = HttpClient(options)
        self.commons = Commons(options)

    @property
    def options(self) -> Options:
        return self.commons.options

    def apply(self, options: Options) -> None:
        self.client.options = options
        self.commons.apply(options)

    def prepare(self, link: Link, job: Job, first_connect_timeout: float) -> Transfer:
        return Transfer(HttpSource(self.client, link, job.name, first_connect_timeout), job, self.commons)

    @contextlib.asynccontextmanager
    async def glance(self, link: Link) -> AsyncIterator[Reply]:
        """The start of the file, within the host's budget, and with nothing saved. It raises DownloadError."""
        source = HttpSource(self.client, link, None, self.options.connect_timeout)
        seat = Seat(self.commons.hosts, source.origin(refresh=False))
        try:
            async with asyncio.timeout(_GLANCE_SECONDS):
                reply = await Probe(source, seat, _GLANCE_SECONDS, refresh=False).open(Range(0, GLANCE_BYTES))
                with contextlib.closing(reply):
                    yield reply
        except TimeoutError:
            raise no_answer(source) from None
        finally:
            seat.leave()

    async def aclose(self) -> None:
        await self.client.close()


async def attempt(transfer: Transfer, drive: str) -> None:
    """`drive` is the mount point that the folder was on when the item was added."""
    # An unplugged drive can leave an empty mount point behind, which is on another disk.
    if Path(drive).parent != Path(drive) and not await asyncio.to_thread(os.path.ismount, drive):
        raise DownloadError(ErrorKind.DESTINATION_UNAVAILABLE, f"The drive {drive} is not mounted.")
    try:
        await transfer.run()
    except DownloadError:
        raise
    except Exception as error:
        log.exception("unexpected failure")
        # Its text is not ours, and could quote a URL.
        raise DownloadError(ErrorKind.UNKNOWN, f"Towline met an unexpected {type(error).__name__}.") from error
