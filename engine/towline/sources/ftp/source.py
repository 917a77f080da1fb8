"""One file or folder over FTP."""

import asyncio
import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from towline.errors import DownloadError, ErrorKind
from towline.links import Link
from towline.sources import tree
from towline.sources.base import Identity, Range
from towline.sources.failures import cut_short, shrunk
from towline.sources.ftp import folders
from towline.sources.ftp.channel import Channel
from towline.sources.ftp.client import FtpClient
from towline.sources.ftp.session import FtpSession, argument
from towline.sources.remote import IsFolder, RemoteReply, RemoteSource

# RFC 1738's way to ask for text or binary. Towline always takes the bytes as they are.
_TYPE_CODE = re.compile(r";type=[aid]$", re.IGNORECASE)
_END_PATIENCE = 2


def _longer_than_stated(session: FtpSession) -> DownloadError:
    return DownloadError(ErrorKind.FILE_CHANGED, f"The file on {session.server.label} is longer than its stated size.")


class FtpReply(RemoteReply):
    """FTP has no end to a range: the data connection is closed once it has been reached."""

    def __init__(
        self, session: FtpSession, channel: Channel, identity: Identity, wanted: Range, on_surplus: Callable[[], None]
    ) -> None:
        super().__init__(identity, wanted)
        self._session, self._channel, self._on_surplus = session, channel, on_surplus
        self.at_least = 0
        """The stated size. Where the file is known to be longer, it still shows a transfer that ends early."""
        self._last_byte = memoryview(bytearray(2))
        self._last_byte_read = False

    async def _read(self, view: memoryview) -> int:
        if not self.give_back:
            return 0
        size = self.identity.size
        with self._session.typed_errors():
            if size is not None and self._received == size - 1:
                count = await self._read_last_byte(view)
            else:
                count = await self._channel.readinto(view if size is None else view[: size - 1 - self._received])
        if not count:
            await self._confirm_end()
        self._received += count
        if not count or self._received == self.end:
            self._hang_up()
        return count

    async def _read_last_byte(self, view: memoryview) -> int:
        """It is held back until nothing follows it, since SIZE may be out of date or cut to 32 bits."""
        if not self._last_byte_read and not await self._channel.readinto(self._last_byte[:1]):
            return 0
        self._last_byte_read = True
        with contextlib.suppress(OSError):
            async with asyncio.timeout(_END_PATIENCE):
                if await self._channel.readinto(self._last_byte[1:]):
                    self._on_surplus()
                    raise _longer_than_stated(self._session)
        view[0] = self._last_byte[0]
        return 1

    async def _confirm_end(self) -> None:
        """Without a size, only the server's word tells the end of the file from a broken transfer."""
        self._channel.close()
        if self._received < self.at_least:
            raise cut_short(self._session.server.label)
        answer = await self._session.outcome()
        if answer.code // 100 != 2:
            problem = f"{self._session.server.label} broke off the transfer: {answer}."
            raise DownloadError(ErrorKind.NETWORK_RESET, problem)

    def _hang_up(self) -> None:
        self._channel.close()
        self._let_go()

    def close(self) -> None:
        self._hang_up()
        self._peeked = b""


class FtpSource(RemoteSource[FtpSession]):
    def __init__(self, client: FtpClient, link: Link, first_connect_timeout: float) -> None:
        super().__init__(client, replace(link, url=_TYPE_CODE.sub("", link.url)), first_connect_timeout)

    async def _request(self, wanted: Range | None, session: FtpSession) -> RemoteReply:
        path, habits = self._path, session.habits
        if not path or path.endswith(b"/"):
            await folders.enter(session, path)
            raise IsFolder(await folders.unique_here(session))
        name = argument(path)
        port, stated, modified = await session.set_up(name)
        understated = (path, stated) in habits.understated
        if understated and wanted:
            # The retry policy ends up asking for one stream, which joins no bytes that were cut to the wrong size.
            raise _longer_than_stated(session)
        # An empty file has no last byte to hold back, so like one without a size it ends when the server says so.
        size = None if understated else stated or None
        if wanted and size is not None and wanted.start >= size:
            raise shrunk()
        channel, restarted = await session.fetch(f"RETR {name}", port, wanted.start if wanted else None)
        if not channel:
            answer = await session.outcome()
            if answer.code in (450, 451, 501, 550, 553) and (await session.enter(path)).ok:
                raise IsFolder(await folders.unique_here(session))
            raise session.refusal(answer)
        granted = wanted if restarted else None
        identity = self._identity(size, modified)
        on_surplus = partial(habits.understated.add, (path, stated))
        reply = FtpReply(session, channel, identity, granted or Range(0), on_surplus)
        reply.at_least, reply.ranges = stated or 0, granted is not None
        reply.partial = reply.ranges and size is not None
        return reply

    async def _list(self, steps: tree.Steps, session: FtpSession) -> list[tree.Entry]:
        base = self._path if self._path.endswith(b"/") or not self._path else self._path + b"/"
        return await folders.read(session, base + b"/".join(steps))
