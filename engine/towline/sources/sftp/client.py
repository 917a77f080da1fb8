"""The SSH connections that all downloads share."""

import asyncio
import socket
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

import asyncssh

from towline.errors import DownloadError, ErrorKind
from towline.options import Options
from towline.sources.failures import broken_off, unreachable
from towline.sources.logins import Login
from towline.sources.pool import Session
from towline.sources.remote import RemoteClient, Server
from towline.sources.sftp import config, failures
from towline.sources.sftp.config import Target

T = TypeVar("T")
# One download's connections read ~/.ssh once, and a Retry sees a change.
_CONFIG_SECONDS = 5
# An SSH server may say other things before its version, but does not pause after them.
_VERSION_SECONDS = 2


class SftpSession(Session):
    def __init__(self, connection: asyncssh.SSHClientConnection, sftp: asyncssh.SFTPClient) -> None:
        self.sftp = sftp
        self._connection = connection
        self._under_way: dict[asyncio.Task[Any], bool] = {}

    def start(self, request: Coroutine[Any, Any, T], *, brief: bool = False) -> asyncio.Task[T]:
        """A request cannot be taken back, so the session's next user waits for its answer, unless that is `brief`."""
        task = asyncio.create_task(request)
        self._under_way[task] = brief
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        del self._under_way[task]
        if not task.cancelled():
            task.exception()  # Or asyncio would log it.

    @property
    def busy(self) -> bool:
        return bool(self._under_way)

    async def settle(self) -> None:
        if reads := [task for task, brief in self._under_way.items() if not brief]:
            await asyncio.wait(reads)
        if self._connection.is_closed():
            raise broken_off("The server")

    def close(self) -> None:
        for task in self._under_way:
            task.cancel()
        self._connection.close()


class _Witness(asyncssh.SSHClient):
    """Sees what asyncssh's errors leave out."""

    shown: asyncssh.SSHKey | None = None
    """A host key that known_hosts does not vouch for."""
    other_service = False

    def connection_made(self, conn: asyncssh.SSHClientConnection) -> None:
        asyncio.get_running_loop().call_later(_VERSION_SECONDS, self._check_greeting, conn)

    def _check_greeting(self, connection: asyncssh.SSHClientConnection) -> None:
        """asyncssh passes over an FTP server's greeting, and each side would wait for the other."""
        if not connection.get_extra_info("server_version") and connection._banner_lines:
            self.other_service = True
            connection.abort()

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        self.shown = key
        return False


class SftpClient(RemoteClient[SftpSession]):
    _logins_at_once = 8  # sshd begins to drop connections when 10 are logging in.

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._working: dict[tuple[Server, Login], tuple[Target, float]] = {}

    async def _log_in(self, server: Server, login: Login, connect_timeout: float) -> SftpSession:
        target, read_at = self._working.get((server, login), (None, 0.0))
        if not target or time.monotonic() - read_at > _CONFIG_SECONDS:
            target, read_at = await asyncio.to_thread(config.look_up, server, login), time.monotonic()
        connection = await self._authenticate(server, target, await self._socket(server, target, connect_timeout))
        self._working[server, login] = target, read_at
        try:
            return SftpSession(connection, await connection.start_sftp_client())
        except BaseException as error:
            connection.abort()
            if isinstance(error, failures.SSH_ERRORS):
                raise failures.ssh_error(server.label, error) from None
            raise

    async def _knock(self, server: Server) -> None:
        target = await asyncio.to_thread(config.look_up, server, Login())
        if sock := await self._socket(server, target, self.options.connect_timeout):
            sock.close()

    async def _socket(self, server: Server, target: Target, connect_timeout: float) -> socket.socket | None:
        """None leaves the way to ~/.ssh/config."""
        proxy = self.proxy_for(server.url)
        if not target.indirect:
            return await self.connect(target.host, target.port, proxy, connect_timeout)
        if proxy or self.options.interface:
            problem = (
                f"~/.ssh/config reaches {server.label} by ProxyJump or ProxyCommand, "
                f"which would bypass Towline's {'proxy' if proxy else 'interface'} setting."
            )
            raise DownloadError(ErrorKind.UNSUPPORTED, problem)
        return None

    async def _authenticate(
        self, server: Server, target: Target, sock: socket.socket | None
    ) -> asyncssh.SSHClientConnection:
        witness = _Witness()
        known_hosts = None if server.host in self.options.insecure_hosts else target.known_hosts
        try:
            connection = await asyncssh.connect(
                **target.arguments, sock=sock, known_hosts=known_hosts, client_factory=lambda: witness
            )
        except asyncssh.HostKeyNotVerifiable:
            if target.indirect and not witness.shown:
                problem = f"The host key of the jump host for {server.label} is unknown or has changed."
                raise DownloadError(ErrorKind.BAD_CREDENTIALS, f"{problem} Check it with ssh.") from None
            raise failures.host_key_refused(server.label, target, witness.shown) from None
        except asyncssh.PermissionDenied:
            raise failures.login_refused(server.label, target) from None
        except ValueError as error:
            raise config.unusable(server, error) from None
        except failures.SSH_ERRORS as error:
            reason = str(error).lower()
            if isinstance(error, asyncssh.KeyExchangeFailed) and "host key" in reason and known_hosts:
                raise failures.host_key_refused(server.label, target, None) from None
            if "authentication failures" in reason:
                raise failures.login_refused(server.label, target) from None
            if isinstance(error, FileNotFoundError | PermissionError):
                raise config.unusable(server, error) from None
            if isinstance(error, asyncssh.ChannelOpenError):
                problem = f"The jump host cannot connect to {server.label}."
                raise DownloadError(ErrorKind.NO_CONNECTION, problem) from None
            if isinstance(error, OSError) and not sock:
                raise unreachable(f"the jump host for {server.label}", error) from None
            raise failures.ssh_error(server.label, error) from None
        if witness.other_service:  # An aborted connection comes back without an error.
            problem = f"{server.label} answers, but not with SSH. For an FTP server, use ftp:// or ftpes://."
            raise DownloadError(ErrorKind.UNSUPPORTED, problem)
        return connection
