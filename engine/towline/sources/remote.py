"""What FTP and SFTP have in common: a path on a server, reached through a pool of logins."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import unquote_to_bytes, urlsplit

from yarl import URL

from towline.errors import DownloadError, ErrorKind
from towline.links import DEFAULT_PORTS, Link, host_of, name_in, origin_of
from towline.listing import ManyFiles
from towline.options import Options
from towline.sources import logins, tree
from towline.sources.base import Identity, Range, Reply, Slot
from towline.sources.logins import Login
from towline.sources.pool import Pool, S
from towline.sources.route import Route

T = TypeVar("T")
_OFFLINE = (ErrorKind.DNS_FAILURE, ErrorKind.NO_CONNECTION)


class Server(NamedTuple):
    scheme: str
    host: str
    port: int
    label: str
    """For messages."""

    @classmethod
    def of(cls, url: str) -> "Server":
        parts = urlsplit(url)
        return cls(parts.scheme, parts.hostname or "", parts.port or DEFAULT_PORTS[parts.scheme], host_of(url))

    @property
    def url(self) -> URL:
        return URL.build(scheme=self.scheme, host=self.host, port=self.port)


class RemoteClient(Route, ABC, Generic[S]):
    _logins_at_once: int

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._pools: dict[tuple[object, ...], Pool[S]] = {}

    @abstractmethod
    async def _log_in(self, server: Server, login: Login, connect_timeout: float) -> S: ...

    @abstractmethod
    async def _knock(self, server: Server) -> None:
        """Connect, and leave without a login."""

    def pool(self, server: Server, login: Login) -> Pool[S]:
        # A session that was opened under other settings must not outlive them.
        options = self.options
        key = server, login, options.proxy, options.interface, server.host in options.insecure_hosts
        if key not in self._pools:
            self._pools[key] = Pool(partial(self._log_in, server, login), self._logins_at_once)
        return self._pools[key]

    async def reaches(self, origin: str) -> bool:
        try:
            await self._knock(Server.of(origin))
        except DownloadError as error:
            return error.kind not in _OFFLINE
        return True

    async def close(self) -> None:
        for pool in self._pools.values():
            pool.close()
        await asyncio.sleep(0)  # The sockets close on the loop's next turn.


class IsFolder(Exception):
    """The path names a folder. For `unique`, see `tree.Entry`."""

    def __init__(self, unique: str | None = None) -> None:
        self.unique = unique


class AskAgain(DownloadError):
    """Something was learned about the server, with which a new session will do better."""


class RemoteReply(Reply):
    """It holds a session and a slot, and gives both back as soon as the last byte has been read."""

    def __init__(self, identity: Identity, wanted: Range) -> None:
        self.identity, size = identity, identity.size
        self.start = self.position = self._received = wanted.start
        self.end = size if size is None or wanted.end is None else min(size, wanted.end)
        self.give_back: Callable[[], None] | None = None
        self._failure: DownloadError | None = None

    @abstractmethod
    async def _read(self, view: memoryview) -> int: ...

    async def _receive(self, view: memoryview) -> int:
        # A reader that only peeked comes again, and must not then find a clean end.
        if self._failure:
            raise self._failure
        try:
            return await self._read(view)
        except DownloadError as error:
            self._failure = error
            raise

    def _let_go(self) -> None:
        give_back, self.give_back = self.give_back, None
        if give_back:
            give_back()


class RemoteSource(ABC, Generic[S]):
    can_refresh = False
    _folders_at_once = 1
    """How many one session can list side by side."""

    def __init__(self, client: RemoteClient[S], link: Link, first_connect_timeout: float) -> None:
        self.link = link
        self.reached = False
        self._client, self._first_connect_timeout = client, first_connect_timeout
        self._server = Server.of(link.url)
        self._path = unquote_to_bytes(link.url.split("/", 3)[3])
        """Without the slash that ends the host."""
        self._login: Login | None = None

    @abstractmethod
    async def _request(self, wanted: Range | None, session: S) -> RemoteReply:
        """It may raise IsFolder."""

    @abstractmethod
    async def _list(self, steps: tree.Steps, session: S) -> list[tree.Entry]: ...

    def origin(self, *, refresh: bool) -> str:
        return origin_of(self.link.url)

    def settle_on(self, reply: Reply) -> None:
        """There are no redirects, so there is no address to remember."""
        self.reached = True

    async def open(self, wanted: Range | None, slot: Slot, *, refresh: bool) -> Reply:
        await slot.move_to(origin_of(self.link.url))
        began = time.monotonic()
        try:
            pool, session, reply = await self._run(partial(self._request, wanted))
        except IsFolder as folder:
            members = await tree.walk(
                self.link, folder.unique, partial(self._read_folders, slot), self._folders_at_once
            )
            raise ManyFiles(self._name.removeprefix("~") or self._server.host, members) from None

        def give_back() -> None:
            # The session's next user waits for a transfer that was cut off, so the slot need not.
            pool.keep(session)
            slot.release()

        reply.give_back, reply.address = give_back, self.link.url
        # Even on a pooled session, since the transfer expects further connections to take about as long.
        reply.latency = max(time.monotonic() - began, session.login_seconds)
        return reply

    @property
    def _name(self) -> str:
        return tree.readable(self._path.rstrip(b"/").rpartition(b"/")[2])

    def _identity(self, size: int | None, modified: str | None) -> Identity:
        # Mirrors may name a file differently, so state a name only where the one in the link would be misread.
        return Identity(size, modified=modified, name=None if self._name == name_in(self.link.url) else self._name)

    async def _read_folders(self, slot: Slot, folders: list[tree.Steps]) -> list[tree.Listing]:
        async def list_all(session: S) -> list[tree.Listing]:
            # On a failure the session is closed, which ends the others.
            return await asyncio.gather(*(tree.unless_unreadable(self._list(steps, session)) for steps in folders))

        # Asking for the slot anew gives each call the full time for an answer.
        slot.release()
        await slot.move_to(origin_of(self.link.url))
        pool, session, listings = await self._run(list_all)
        pool.keep(session)
        return listings

    async def _run(self, action: Callable[[S], Awaitable[T]]) -> tuple[Pool[S], S, T]:
        """On success the caller has the session."""
        if self._login is None:
            given = Login(*self.link.login_for(self.link.url) or ())
            self._login = await asyncio.to_thread(logins.completed, given, self._server.host)
        pool = self._client.pool(self._server, self._login)
        while True:
            timeout = self._client.options.connect_timeout if self.reached else self._first_connect_timeout
            session, used_before = await pool.take(timeout)
            self.reached = True
            try:
                return pool, session, await action(session)
            except IsFolder:
                pool.keep(session)
                raise
            except AskAgain:
                pool.discard(session)
            except DownloadError as error:
                about_the_path = error.kind in (ErrorKind.NOT_FOUND, ErrorKind.FORBIDDEN, ErrorKind.UNSUPPORTED)
                (pool.keep if about_the_path else pool.discard)(session)
                # The server may have closed it while it was idle.
                if not (used_before and error.kind is ErrorKind.NETWORK_RESET):
                    raise
            except BaseException:
                pool.discard(session)
                raise
