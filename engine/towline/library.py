"""`await towline.download(url, directory)`."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from towline.checksums import Checksum
from towline.errors import DownloadError, ErrorKind
from towline.links import Link, origin_of
from towline.options import MAX_CONNECTIONS_PER_HOST, Options
from towline.pipeline import Engine
from towline.queue.model import Request
from towline.queue.queue import Queue
from towline.queue.status import Status

# More than one, so that a connection stays busy while the last file is flushed.
_CALLS_PER_CONNECTION = 2


async def download(
    url: str,
    directory: str | os.PathLike[str] = ".",
    *,
    name: str | None = None,
    headers: Mapping[str, str] | None = None,
    checksum: str | None = None,
    connections: int = MAX_CONNECTIONS_PER_HOST,
    speed_limit: int = 0,
    mirrors: Iterable[str] = (),
    quality: str | None = None,
    options: Options | None = None,
) -> Path:
    """Download one file and return its path. After a failure or a cancel, the same call resumes.

    For a link that stands for several files, such as an FTP folder, it returns their folder.
    Raises InvalidInput for a bad argument, and DownloadError once the retries are spent.
    """
    expected = Checksum.parse(checksum) if checksum else None
    request = Request(
        replace(Link.parse(url, headers).with_mirrors(mirrors), media=quality), name, expected, connections, speed_limit
    )
    async with (
        _engine_in_turn(options or Options(), origin_of(request.link.url)) as engine,
        Queue(engine, somebody_waiting=True) as queue,
    ):
        [first] = await queue.add([request], Path(directory))
        await queue.drained()
    for item in queue.catalog.items.values():
        if item.status is not Status.COMPLETED:
            raise DownloadError(ErrorKind(item.error_kind or ErrorKind.UNKNOWN), item.error or "")
    return Path(first.path or first.folder)


class _Shared:
    """Calls that overlap share connections and each host's budget."""

    def __init__(self, options: Options) -> None:
        self.engine = Engine(options)
        self.users = 0
        # Thousands of calls wait here at no cost, rather than each with a queue, for a connection.
        self.turns = asyncio.Semaphore(_CALLS_PER_CONNECTION * options.connections)
        self.host_turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()


_shared: dict[tuple[asyncio.AbstractEventLoop, Options], _Shared] = {}


@contextlib.asynccontextmanager
async def _engine_in_turn(options: Options, origin: str) -> AsyncIterator[Engine]:
    key = asyncio.get_running_loop(), options
    shared = _shared[key] = _shared.get(key) or _Shared(options)
    host_turns = asyncio.Semaphore(_CALLS_PER_CONNECTION * options.connections_per_host)
    shared.users += 1
    try:
        async with shared.host_turns.setdefault(origin, host_turns), shared.turns:
            yield shared.engine
    finally:
        shared.users -= 1
        if not shared.users:
            await _shared.pop(key).engine.aclose()
