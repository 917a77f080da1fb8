"""One control connection: commands, the login, and the data connections that it opens."""

import asyncio
import contextlib
import ssl
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import aioftp

from towline.errors import DownloadError, ErrorKind
from towline.sources.failures import broken_off, handshake_failed
from towline.sources.ftp import answers
from towline.sources.ftp.answers import Answer
from towline.sources.ftp.channel import Channel
from towline.sources.ftp.control import Control, NotFtp
from towline.sources.logins import Login
from towline.sources.pool import Session
from towline.sources.remote import AskAgain, Server

_ANONYMOUS = Login("anonymous", "towline@example.com")
_ANY_CODE, _PRELIMINARY = "xxx", "1xx"
_BINARY = "TYPE I"
# How much longer than its first answer the rest of a batch may take, until a server has shown that it answers all.
_BATCH_PATIENCE = 1


@dataclass(slots=True)
class Habits:
    """What has been learned about a server."""

    demands_tls: bool = False
    passive: str = "EPSV"
    knows_mlsd: bool = True
    takes_batches: bool | None = None
    """It answers commands that are sent together, and in order. None until that has been tried."""
    understated: set[tuple[bytes, int | None]] = field(default_factory=set)
    """Paths that turned out longer than their size, as happens beyond 4 GiB."""


class Setup(NamedTuple):
    """What the server has said before a transfer."""

    port: int
    size: int | None
    modified: str | None


def argument(text: bytes | str) -> str:
    """As it goes into a command."""
    raw = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    if any(byte in raw for byte in b"\r\n\0"):
        raise DownloadError(ErrorKind.UNSUPPORTED, "FTP cannot carry a name or password with a line break or NUL.")
    return raw.decode("latin-1")


class FtpSession(Session):
    def __init__(
        self, server: Server, habits: Habits, control: Control, connect: Callable[[int], Awaitable[Channel]]
    ) -> None:
        """`connect` reaches another port of the same machine."""
        self.server, self.habits, self.control = server, habits, control
        self._connect = connect
        self._binary = self._asked_for_utf8 = False
        self._home: str | None = None
        self._away = False

    @contextlib.contextmanager
    def typed_errors(self, *, handshake: bool = False) -> Iterator[None]:
        host = self.server.label
        try:
            yield
        except OSError as error:
            if handshake and isinstance(error, ssl.SSLError):
                raise self._handshake_failed(error) from None
            raise broken_off(host) from None
        except ValueError as error:
            self.control.close()
            reason = error if isinstance(error, NotFtp) else "a line is too long"
            raise DownloadError(ErrorKind.UNSUPPORTED, f"The answer from {host} cannot be read: {reason}.") from None

    def _handshake_failed(self, error: ssl.SSLError) -> DownloadError:
        failure = handshake_failed(self.server.label, error)
        if self.server.scheme == "ftps" and getattr(error, "reason", None) == "WRONG_VERSION_NUMBER":
            return DownloadError(failure.kind, f"{failure} It greets in plain text, so try ftpes:// (explicit TLS).")
        return failure

    async def log_in(self, login: Login, tls: ssl.SSLContext | None) -> None:
        known, control = login if login.user else _ANONYMOUS, self.control
        user, password = argument(known.user), argument(known.password)
        try:
            with self.typed_errors(handshake=True):
                await control.connect(self.server.host, self.server.port)
                if tls and not control.tls:
                    await self._upgrade(tls)
                await control.login(user, password)
        except aioftp.StatusCodeError:
            code, text = answer = Answer.of(control.last)
            self._notice_demand_for_tls(answer, at_login=True)
            # Its words could repeat the password.
            answer = Answer(code, text.replace(password, "***") if login.password else text)
            raise answers.login_refusal(self.server.label, answer, anonymous=not login.user) from None
        control.logged_in = True
        if tls:
            await self.ask("PBSZ 0")
            self._insist_on("PROT P", await self.ask("PROT P"))

    async def _upgrade(self, tls: ssl.SSLContext) -> None:
        try:
            await self.control.secure(tls)
        except aioftp.StatusCodeError:
            answer = Answer.of(self.control.last)
            if answer.code // 100 == 4:
                raise self.refusal(answer) from None
            problem = f"{self.server.label} does not offer TLS: it answered {answer}."
            raise DownloadError(ErrorKind.UNSUPPORTED, problem) from None

    def _notice_demand_for_tls(self, answer: Answer, *, at_login: bool) -> None:
        if answer.wants_tls(at_login=at_login) and not self.control.tls:
            self.habits.demands_tls = True
            raise AskAgain(ErrorKind.UNSUPPORTED, f"{self.server.label} demands TLS.")

    def refusal(self, answer: Answer) -> DownloadError:
        return answers.refusal(self.server.label, answer)

    # Commands

    async def ask(self, line: str) -> Answer:
        """After a preliminary answer, `outcome` is owed."""
        if not line.isascii():
            await self.use_utf8()
        return await self._exchange(line)

    async def _ask_all(self, passive: str, others: list[str]) -> dict[str, Answer]:
        """The answers by verb, in one round trip where the server takes that, which FTP does not promise."""
        if not all(map(str.isascii, others)):
            await self.use_utf8()
        if self.habits.takes_batches is not False:
            # The port comes first, since a firewall looks for that answer at the start of a packet.
            lines = [passive, *others]
            given = {line[:4]: answer for line, answer in zip(lines, await self._batch(lines), strict=True)}
            self.habits.takes_batches = all(answers.could_answer(answer, verb) for verb, answer in given.items())
            if self.habits.takes_batches:
                return given
        # Here it comes last, since a simple server does nothing else until the data connection has come.
        return {line[:4]: await self.ask(line) for line in (*others, passive)}

    async def _batch(self, lines: list[str]) -> list[Answer]:
        began, proven = time.monotonic(), self.habits.takes_batches
        self.control.send(*lines)
        try:
            first = await self._exchange(None, _PRELIMINARY)
            async with asyncio.timeout(None if proven else _BATCH_PATIENCE + 3 * (time.monotonic() - began)):
                return [first, *[await self._exchange(None, _PRELIMINARY) for _ in lines[1:]]]
        except (TimeoutError, DownloadError):
            if proven:
                raise
            # Some servers read only the first command of a packet, and some firewalls hang up on the second.
            self.habits.takes_batches = False
            raise AskAgain(ErrorKind.NETWORK_RESET, f"{self.server.label} takes one command at a time.") from None

    async def outcome(self) -> Answer:
        """The final answer to the last command."""
        answer = Answer.of(self.control.last)
        return answer if answer.code >= 200 else await self._exchange(None, wait_codes=_PRELIMINARY)

    async def _exchange(self, line: str | None, wait_codes: str | tuple[()] = ()) -> Answer:
        with self.typed_errors():
            if self.control.ended:
                raise ConnectionResetError
            answer = Answer.of(await self.control.command(line, _ANY_CODE, wait_codes))
        if answer.code == 421:  # The server is closing the connection.
            self.control.close()
            raise DownloadError(ErrorKind.NETWORK_RESET, f"{self.server.label} answered {answer}.")
        return answer

    def _insist_on(self, line: str, answer: Answer) -> None:
        if not answer.ok:
            raise DownloadError(ErrorKind.SERVER_ERROR, f"{self.server.label} refused {line}: {answer}.")

    async def use_utf8(self) -> None:
        """Servers on Windows have to be asked. It costs a round trip, so only where it matters."""
        if not self._asked_for_utf8:
            self._asked_for_utf8 = True
            await self.ask("OPTS UTF8 ON")

    async def enter(self, folder: bytes) -> Answer:
        """Paths are relative to where the login began, so `settle` goes back there."""
        line = f"CWD {argument(folder or b'.')}"
        if self._home is None:
            await self.use_utf8()
            answer = await self.ask("PWD")
            self._home = str(self.control.parse_directory_response(answer.text)) if '"' in answer.text else ""
        await self._go_home()
        answer = await self.ask(line)
        self._away = answer.ok and bool(folder)
        return answer

    async def _go_home(self) -> None:
        if self._away and not (self._home and (await self.ask(f"CWD {argument(self._home.encode('latin-1'))}")).ok):
            raise broken_off(self.server.label)
        self._away = False

    # Data connections

    async def set_up(self, name: str | None = None) -> Setup:
        """What comes before `fetch`: for the file `name`, or without one for a listing."""
        verb, others = self.habits.passive, [] if self._binary else [_BINARY]
        given = await self._ask_all(verb, others if name is None else [*others, f"SIZE {name}", f"MDTM {name}"])
        if not self._binary:
            self._insist_on(_BINARY, given["TYPE"])
            self._binary = True
        port = await self._passive_port(verb, given[verb])
        return Setup(port, answers.stated_size(given.get("SIZE")), answers.stated_time(given.get("MDTM")))

    async def _passive_port(self, verb: str, answer: Answer) -> int:
        self._notice_demand_for_tls(answer, at_login=False)
        if not answers.passive_port(answer) and verb == "EPSV" and (answer := await self.ask("PASV")).ok:
            self.habits.passive = "PASV"
        if not (port := answers.passive_port(answer)):
            problem = f"{self.server.label} opens no passive data connection: it answered {answer}."
            raise DownloadError(ErrorKind.NETWORK_RESET if answer.code // 100 == 4 else ErrorKind.UNSUPPORTED, problem)
        return port

    async def fetch(self, line: str, port: int, restart: int | None = None) -> tuple[Channel | None, bool]:
        """Start a transfer. Return its channel, unless `outcome` is a refusal, and whether the restart was granted."""
        # Servers differ in whether they answer before or after the connection and its handshake.
        opening = asyncio.create_task(self._open_data(port))
        asking: asyncio.Task[Answer] | None = None
        channel = None
        try:
            restarted = restart is not None and (await self.ask(f"REST {restart}")).code == 350
            asking = asyncio.create_task(self.ask(line))
            await asyncio.wait((opening, asking), return_when=asyncio.FIRST_COMPLETED)
            if opening.done() and (error := opening.exception()) and not _may_be_explained(error):
                raise error
            answer = await asking
            self._notice_demand_for_tls(answer, at_login=False)
            if answer.ok:
                channel = await opening
        finally:
            for task in (asking, None if channel else opening):
                if task:
                    task.cancel()
                    task.add_done_callback(_dispose)
        return channel, restarted

    async def _open_data(self, port: int) -> Channel:
        channel = await self._connect(port)
        try:
            if tls := self.control.tls:
                with self.typed_errors(handshake=True):
                    await channel.secure(self.server.host, tls)
        except BaseException:
            channel.close()
            raise
        return channel

    # In the pool

    async def settle(self) -> None:
        await self.outcome()
        if self.control.ended:
            raise broken_off(self.server.label)
        await self._go_home()

    def close(self) -> None:
        if self.control.logged_in:
            self.control.send("QUIT")
        self.control.close()


def _may_be_explained(error: BaseException) -> bool:
    """A server that refuses the command may drop the data connection first."""
    return isinstance(error, DownloadError) and error.kind is ErrorKind.NETWORK_RESET


def _dispose(task: asyncio.Task[Channel] | asyncio.Task[Answer]) -> None:
    if not task.cancelled() and not task.exception() and isinstance(channel := task.result(), Channel):
        channel.close()
