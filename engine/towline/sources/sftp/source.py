"""One file or folder over SFTP."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import asyncssh

from towline.errors import DownloadError, ErrorKind
from towline.sources import tree
from towline.sources.base import Identity, Range
from towline.sources.failures import cut_short, shrunk
from towline.sources.remote import IsFolder, RemoteReply, RemoteSource
from towline.sources.sftp.client import SftpSession
from towline.sources.sftp.failures import SSH_ERRORS, ssh_error
from towline.sources.sftp.flow import SMALLEST_READ, Window
from towline.units import KIB

_FIRST_WINDOW = 128 * KIB
_ASKED_FOR_WHOLE = 256 * KIB
# What every server takes, and the most that OpenSSH does.
_SAFE_READ = 32 * KIB
_LARGEST_READ = 256 * KIB
_ROOT_HINT = "The path begins at the root; for one in the home folder, begin it with /~/."
# A server need not state the type.
_FILES = (asyncssh.FILEXFER_TYPE_REGULAR, asyncssh.FILEXFER_TYPE_UNKNOWN)


@contextlib.contextmanager
def _typed_errors(host: str) -> Iterator[None]:
    try:
        yield
    except SSH_ERRORS as error:
        raise ssh_error(host, error) from None


class _Read(NamedTuple):
    length: int
    task: asyncio.Task[bytes]


class SftpReply(RemoteReply):
    def __init__(
        self,
        host: str,
        session: SftpSession,
        file: asyncssh.SFTPClientFile,
        identity: Identity,
        wanted: Range,
        window: Window,
    ) -> None:
        super().__init__(identity, wanted)
        self._host, self._session, self._file, self._window = host, session, file, window
        self._asked = wanted.start
        self.ranges, self.partial = True, identity.size is not None
        self._reads: deque[_Read] = deque()
        self._data = memoryview(b"")

    async def begin(self) -> None:
        """Wait for the first bytes. An answer that came well before them would be taken for a stalled connection."""
        self._ask_ahead()
        await asyncio.wait([self._reads[0].task])

    async def _read(self, view: memoryview) -> int:
        if not self._data and self.give_back:
            with _typed_errors(self._host):
                await self._next_block()
        count = min(len(view), len(self._data))
        view[:count], self._data = self._data[:count], self._data[count:]
        return count

    async def _next_block(self) -> None:
        self._ask_ahead()
        length, task = self._reads[0]
        # Being cancelled must leave the read as it is.
        data = task.result() if task.done() else await asyncio.shield(task)
        if len(data) > length or (not data and self.end is not None):
            raise cut_short(self._host)
        self._reads.popleft()
        self._data = memoryview(data)
        self._received += len(data)
        self._window.consumed(len(data), time.monotonic())
        if not data or self._received == self.end:
            self._finish()
        elif len(data) < length:
            # The server has a smaller limit than it said.
            self._window.largest_read = max(len(data), SMALLEST_READ)
            self._reads.appendleft(self._ask(self._received, length - len(data)))

    def _ask_ahead(self) -> None:
        window = self._window
        while self._asked != self.end and self._asked - self._received < window.size:
            length = window.read_size if self.end is None else min(window.read_size, self.end - self._asked)
            self._reads.append(self._ask(self._asked, length))
            self._asked += length

    def _ask(self, offset: int, length: int) -> _Read:
        return _Read(length, self._session.start(self._file.read(length, offset)))

    def _finish(self) -> None:
        if self.give_back:
            self._reads.clear()
            self._session.start(self._file.close(), brief=True)
            self._let_go()

    def close(self) -> None:
        self._finish()
        self._data, self._peeked = memoryview(b""), b""


class SftpSource(RemoteSource[SftpSession]):
    _folders_at_once = 32
    _window: Window | None = None
    """That of the latest request."""

    @property
    def _remote_path(self) -> bytes:
        """Absolute, except that /~/ is the user's home, as in curl."""
        return b"." + self._path[1:] if self._path.partition(b"/")[0] == b"~" else b"/" + self._path

    async def _request(self, wanted: Range | None, session: SftpSession) -> RemoteReply:
        sftp, path, host, began = session.sftp, self._remote_path, self._server.label, time.monotonic()

        async def open_file() -> asyncssh.SFTPClientFile:
            return await sftp.open(path, "rb", block_size=0)

        # Both in one round trip.
        asking, opening = session.start(sftp.stat(path)), session.start(open_file())
        try:
            with _typed_errors(host):
                attributes = await asking
                round_trip = time.monotonic() - began
                wanted = self._checked(attributes, wanted or Range(0))
                file = await opening
        except (DownloadError, IsFolder) as error:
            session.start(_close_when_open(opening))
            if isinstance(error, DownloadError) and error.kind is ErrorKind.NOT_FOUND and path.startswith(b"/"):
                raise DownloadError(error.kind, f"{error} {_ROOT_HINT}") from None
            raise
        modified = None if attributes.mtime is None else str(attributes.mtime)
        # Files that are made as they are read, as under /proc, have a size of 0.
        identity = self._identity(attributes.size or None, modified)
        largest_read = max(_SAFE_READ, min(_LARGEST_READ, sftp.limits.max_read_len))
        self._window = Window(self._initial_window(attributes.size), round_trip, largest_read, time.monotonic())
        reply = SftpReply(host, session, file, identity, wanted, self._window)
        await reply.begin()
        return reply

    def _initial_window(self, size: int | None) -> int:
        if self._window:  # It has shown how fast the line is.
            return min(_FIRST_WINDOW, self._window.earned)
        return size if size and size <= _ASKED_FOR_WHOLE else _FIRST_WINDOW

    def _checked(self, attributes: asyncssh.SFTPAttrs, wanted: Range) -> Range:
        if attributes.type == asyncssh.FILEXFER_TYPE_DIRECTORY:
            raise IsFolder
        if attributes.type not in _FILES:
            raise DownloadError(ErrorKind.UNSUPPORTED, f"On {self._server.label} this is neither a file nor a folder.")
        if attributes.size and wanted.start >= attributes.size:
            raise shrunk()
        return wanted

    async def _list(self, steps: tree.Steps, session: SftpSession) -> list[tree.Entry]:
        folder = b"/".join((self._remote_path.rstrip(b"/"), *steps, b""))
        entries, links = [], []
        with _typed_errors(self._server.label):
            async for found in session.sftp.scandir(folder):
                name, kind = found.filename, found.attrs.type
                if kind == asyncssh.FILEXFER_TYPE_SYMLINK:
                    links.append(name)
                elif kind in _FILES or kind == asyncssh.FILEXFER_TYPE_DIRECTORY:
                    entries.append(tree.Entry(name, kind not in _FILES))
                if len(entries) + len(links) > tree.MAX_FILES + tree.MAX_FOLDERS:
                    raise tree.too_many(f"{tree.MAX_FILES:,} files")
            are_files = await asyncio.gather(*(_leads_to_file(session, folder + name) for name in links))
        return entries + [tree.Entry(name, False) for name, is_file in zip(links, are_files, strict=True) if is_file]


async def _leads_to_file(session: SftpSession, path: bytes) -> bool:
    try:
        return (await session.sftp.stat(path)).type in _FILES
    except (asyncssh.SFTPNoSuchFile, asyncssh.SFTPPermissionDenied, asyncssh.SFTPFailure):
        return False


async def _close_when_open(opening: asyncio.Task[asyncssh.SFTPClientFile]) -> None:
    await (await opening).close()
