"""One attempt at one item. It succeeds or raises a typed error, and never tries again by itself."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from towline import documents
from towline.errors import DownloadError, ErrorKind, unexpected
from towline.links import Link, is_web, scheme_of
from towline.listing import ManyFiles
from towline.options import Options
from towline.providers.roster import Roster
from towline.providers.state import NotYet, Resolution
from towline.sources.base import Range, Reply, Source
from towline.sources.http.client import HttpClient
from towline.transfer.hosts import Seat
from towline.transfer.job import Commons, Job
from towline.transfer.probe import Probe, no_answer
from towline.transfer.transfer import Transfer
from towline.units import KIB

if TYPE_CHECKING:
    from towline.providers.source import ProviderSource
    from towline.sources.ftp.client import FtpClient
    from towline.sources.sftp.client import SftpClient

GLANCE_BYTES = 16 * KIB
_GLANCE_SECONDS = 15

log = logging.getLogger(__name__)


class Engine:
    """The connections, budgets and buffers that all attempts share."""

    def __init__(self, options: Options, home: Path | None = None) -> None:
        self.home = home
        """The owner-only folder for accounts, archive passwords and caches."""
        self._ftp: FtpClient | None = None
        self._sftp: SftpClient | None = None
        self.client = HttpClient(options)
        self.commons = Commons(options)
        self.roster = Roster(home, self.client)

    @property
    def options(self) -> Options:
        return self.commons.options

    def apply(self, options: Options) -> None:
        for client in filter(None, (self.client, self._ftp, self._sftp)):
            client.options = options
        self.commons.apply(options)

    def prepare(self, link: Link, job: Job, first_connect_timeout: float) -> Transfer:
        # Each kind's libraries load only when a link needs them.
        if link.media is not None:
            from towline.media.job import MediaJob

            return MediaJob(self.client, link, job, self.commons, first_connect_timeout)
        open_source = partial(self._source, job.name, first_connect_timeout)
        if link.mirrors or link.pieces:
            from towline.transfer.mirrors import MirroredTransfer

            return MirroredTransfer(link, open_source, job, self.commons)
        job.recognise = partial(documents.recognise, link, job)
        return Transfer(open_source(link), job, self.commons)

    def prepare_provided(
        self, link: Link, job: Job, first_connect_timeout: float, state: Resolution, on_change: Callable[[], None]
    ) -> "tuple[Transfer, ProviderSource]":
        """For a link that a provider may take. `on_change` is called when its resolver has a new state."""
        from towline.providers.resolver import Resolver
        from towline.providers.source import ProviderSource

        resolver = Resolver(self.roster, link.url, state, first_connect_timeout, on_change)
        resolver.book_start()
        source = ProviderSource(resolver, link, job, self.client, self.commons.hosts, first_connect_timeout)

        async def recognise(reply: Reply) -> None:
            if source.is_plain:
                await documents.recognise(link, job, reply)

        job.recognise = recognise
        return Transfer(source, job, self.commons), source

    def _source(self, name: str | None, connect_timeout: float, link: Link) -> Source:
        if is_web(link.url):
            from towline.sources.http.source import HttpSource

            return HttpSource(self.client, link, name, connect_timeout)
        if scheme_of(link.url) == "sftp":
            from towline.sources.sftp.source import SftpSource

            return SftpSource(self._sftp_client(), link, connect_timeout)
        if scheme_of(link.url).startswith("ftp"):
            from towline.sources.ftp.source import FtpSource

            return FtpSource(self._ftp_client(), link, connect_timeout)
        raise DownloadError(ErrorKind.UNSUPPORTED, "Only a debrid provider can open a magnet link.")

    def _sftp_client(self) -> "SftpClient":
        from towline.sources.sftp.client import SftpClient

        self._sftp = self._sftp or SftpClient(self.options)
        return self._sftp

    def _ftp_client(self) -> "FtpClient":
        from towline.sources.ftp.client import FtpClient

        self._ftp = self._ftp or FtpClient(self.options)
        return self._ftp

    async def reaches(self, origin: str) -> bool:
        """Whether the host answers at all."""
        if is_web(origin):
            return await self.client.reaches(origin)
        return await (self._sftp_client() if scheme_of(origin) == "sftp" else self._ftp_client()).reaches(origin)

    @contextlib.asynccontextmanager
    async def glance(self, link: Link) -> AsyncIterator[Reply]:
        """The start of the file, within the host's budget, and with nothing saved. It raises DownloadError."""
        source = self._source(None, self.options.connect_timeout, link)
        seat = Seat(self.commons.hosts, source.origin(refresh=False))
        try:
            async with asyncio.timeout(_GLANCE_SECONDS):
                reply = await Probe(source, seat, _GLANCE_SECONDS, refresh=False).open(Range(0, GLANCE_BYTES))
                with contextlib.closing(reply):
                    yield reply
        except TimeoutError:
            raise no_answer(source) from None
        except ManyFiles:
            raise DownloadError(ErrorKind.NOT_A_FILE, "This is a folder.") from None
        finally:
            seat.leave()

    async def aclose(self) -> None:
        await self.roster.close()
        await self.client.close()
        if self._ftp:
            await self._ftp.close()
        if self._sftp:
            await self._sftp.close()


async def attempt(transfer: Transfer, drive: str) -> None:
    """`drive` is the mount point that the folder was on when the item was added."""
    # An unplugged drive can leave an empty mount point behind, which is on another disk.
    if Path(drive).parent != Path(drive) and not await asyncio.to_thread(os.path.ismount, drive):
        raise DownloadError(ErrorKind.DESTINATION_UNAVAILABLE, f"The drive {drive} is not mounted.")
    try:
        await transfer.run()
    except (DownloadError, ManyFiles, NotYet):
        raise
    except Exception as error:
        log.exception("unexpected failure")
        raise DownloadError(ErrorKind.UNKNOWN, unexpected(error)) from error
