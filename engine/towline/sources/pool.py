"""Logged-in connections, kept for the next segment or file. A login costs many round trips, and servers count them."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from towline.errors import DownloadError, ErrorKind
from towline.sources.failures import crowded

_IDLE_SECONDS = 4
_SETTLE_SECONDS = 1
# Long enough for a list's other links to fail without a login each, which would get the user banned.
_REFUSAL_SECONDS = 10


class LoginRefused(DownloadError):
    def __init__(self, message: str, *, lasting: bool) -> None:
        """`lasting` where only another password can help."""
        super().__init__(ErrorKind.BAD_CREDENTIALS, message)
        self.lasting = lasting


class Session(ABC):
    login_seconds: float = 0

    @property
    def busy(self) -> bool:
        """It is still receiving what nobody wants."""
        return False

    @abstractmethod
    async def settle(self) -> None:
        """Wait out what its last user left under way. It raises DownloadError if the session is of no more use."""

    @abstractmethod
    def close(self) -> None: ...


S = TypeVar("S", bound=Session)


class Pool(Generic[S]):
    """The sessions of one login to one server. Each serves one request at a time."""

    def __init__(self, log_in: Callable[[float], Awaitable[S]], logins_at_once: int) -> None:
        self._log_in = log_in
        self._open: set[S] = set()
        self._idle: dict[S, asyncio.TimerHandle] = {}
        self._first_login = asyncio.Lock()
        self._logins = asyncio.Semaphore(logins_at_once)
        self._failure: DownloadError | None = None
        self._failure_holds_until = 0.0

    async def take(self, connect_timeout: float) -> tuple[S, bool]:
        """A session, and whether it was used before. It must come back through `keep` or `discard`."""
        asked_at = time.monotonic()
        if not self._open:
            # One finds out for all whether the login works.
            async with self._first_login:
                if self._failure and asked_at < self._failure_holds_until:
                    raise self._failure.with_traceback(None)
                if not self._open:
                    return await self._first(connect_timeout), False
        if session := await self._reuse():
            return session, True
        async with self._logins:
            if session := await self._reuse():
                return session, True
            try:
                return await self._another(connect_timeout), False
            except DownloadError:
                # The place that the server denied may have been that of a session which is free by now.
                if session := await self._reuse():
                    return session, True
                raise

    async def _reuse(self) -> S | None:
        while self._idle:
            # The longest idle has had the most time to settle.
            session = next(iter(self._idle))
            self._idle.pop(session).cancel()
            try:
                async with asyncio.timeout(_SETTLE_SECONDS):
                    await session.settle()
            except BaseException as error:
                self.discard(session)
                if not isinstance(error, DownloadError | TimeoutError):
                    raise
            else:
                return session
        return None

    async def _first(self, connect_timeout: float) -> S:
        try:
            return await self._another(connect_timeout)
        except DownloadError as error:
            lasting = isinstance(error, LoginRefused) and error.lasting
            self._failure, self._failure_holds_until = error, time.monotonic() + lasting * _REFUSAL_SECONDS
            raise

    async def _another(self, connect_timeout: float) -> S:
        began = time.monotonic()
        try:
            session = await self._log_in(connect_timeout)
        except DownloadError as error:
            # The same login works on other connections, so this is how the server words its limit.
            if self._open and (isinstance(error, LoginRefused) or error.kind is ErrorKind.NO_CONNECTION):
                raise crowded(str(error)) from None
            raise
        session.login_seconds = time.monotonic() - began
        self._open.add(session)
        return session

    def keep(self, session: S) -> None:
        if session in self._open:
            self._idle[session] = asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self._look_in_on, session)

    def _look_in_on(self, session: S) -> None:
        if session.busy:
            self.discard(session)
        else:
            self._idle[session] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.discard, session)

    def discard(self, session: S) -> None:
        if timer := self._idle.pop(session, None):
            timer.cancel()
        self._open.discard(session)
        session.close()

    def close(self) -> None:
        for session in list(self._open):
            self.discard(session)
