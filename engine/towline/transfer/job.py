"""What a transfer is given, what transfers share, and what one reports."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from towline.checksums import Checksum
from towline.errors import disk_error
from towline.options import MAX_CONNECTIONS_PER_HOST, Options
from towline.sources.base import Reply
from towline.transfer.folder import Folder
from towline.transfer.hosts import Hosts
from towline.transfer.ratelimit import RateLimit
from towline.transfer.writer import Buffers

_REMEMBERED_FOLDERS = 256


@dataclass(slots=True)
class Job:
    key: str
    """Names this download in its checkpoint."""
    folder: Path
    name: str | None = None
    """Overrides what the server calls the file."""
    working_name: str | None = None
    """Where an earlier attempt left its bytes."""
    checksum: Checksum | None = None
    connections: int = MAX_CONNECTIONS_PER_HOST
    speed_limit: int = 0
    one_stream: bool = False
    without_range: bool = False
    """Leave the Range header out of the first request."""
    known_forbidden: bool = False
    """Every way of asking was refused the last time, so one request will tell."""
    start_over: bool = False
    refresh_link: bool = False
    adopt: bool = False
    """Take over the bytes of the same file under an earlier signature of the link."""
    answer_timeout: float = 25
    click: bool = False
    """Taken over from a browser."""
    recognise: Callable[[Reply], Awaitable[None]] | None = None
    """Shown the first reply. It raises ManyFiles if that is a list of files, not one."""
    on_answer: Callable[[Reply], Awaitable[None]] | None = None
    """Awaited once the file is known and has its place, before any byte is written."""
    on_change: Callable[[], None] = lambda: None
    """Called when the transfer has something new to record."""
    warn: Callable[[str], None] = lambda sentence: None
    tell: Callable[[str], None] = lambda sentence: None
    """Says what the attempt is waiting for, until its server has answered."""


class Segment(NamedTuple):
    start: int
    position: int
    end: int
    active: bool = False
    split: bool = False


class Progress(Protocol):
    """What an attempt shows once its server has answered."""

    @property
    def verifying(self) -> bool: ...
    @property
    def replaceable(self) -> bool:
        """As far as is known, a new request would go on where the open connections are."""

    @property
    def size(self) -> int | None: ...
    @property
    def bytes_received(self) -> int: ...
    @property
    def speed(self) -> float: ...
    def segments(self) -> list[Segment]: ...


class Commons:
    """What all transfers share."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.hosts = Hosts(options.connections, options.connections_per_host)
        self.speed_limit = RateLimit(options.speed_limit)
        self.buffers = Buffers()
        self._folders: dict[Path, Folder] = {}

    def apply(self, options: Options) -> None:
        self.options = options
        self.hosts.overall, self.hosts.per_host = options.connections, options.connections_per_host
        self.speed_limit.rate = options.speed_limit

    async def folder(self, path: Path) -> Folder:
        """It raises where nothing can be saved, before a request could use up a one-time link."""
        try:
            folder = self._folders.get(path) or await asyncio.to_thread(Folder, path)
            await folder.check()
        except OSError as error:
            self._folders.pop(path, None)
            raise disk_error(error, path) from error
        if len(self._folders) >= _REMEMBERED_FOLDERS:
            del self._folders[next(iter(self._folders))]
        return self._folders.setdefault(path, folder)
