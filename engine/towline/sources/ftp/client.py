"""The FTP logins that all downloads share."""

import asyncio
import socket
import ssl
from collections import defaultdict

from towline.errors import DownloadError, ErrorKind
from towline.options import Options
from towline.sources.failures import broken_off
from towline.sources.ftp.channel import Channel
from towline.sources.ftp.control import Control
from towline.sources.ftp.session import FtpSession, Habits
from towline.sources.logins import Login
from towline.sources.remote import AskAgain, RemoteClient, Server
from towline.sources.route import system_trust


class FtpClient(RemoteClient[FtpSession]):
    _logins_at_once = 16  # Half of a host's budget, so that a server with a low limit is not rushed by all of it.

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._habits: defaultdict[Server, Habits] = defaultdict(Habits)
        self._trust: asyncio.Future[ssl.SSLContext] | None = None

    async def _log_in(self, server: Server, login: Login, connect_timeout: float) -> FtpSession:
        secure = server.scheme != "ftp" or self._habits[server].demands_tls
        tls = await self._tls(server.host) if secure else None
        session = await self._open(server, connect_timeout, tls if server.scheme == "ftps" else None)
        try:
            await session.log_in(login, tls)
        except AskAgain:
            session.close()
            return await self._log_in(server, login, connect_timeout)
        except BaseException:
            session.close()
            raise
        return session

    async def _knock(self, server: Server) -> None:
        (await self._open(server, self.options.connect_timeout, None)).close()

    async def _open(self, server: Server, connect_timeout: float, implicit_tls: ssl.SSLContext | None) -> FtpSession:
        proxy = self.proxy_for(server.url)
        sock = await self.connect(server.host, server.port, proxy, connect_timeout)
        # A name may stand for several machines.
        machine = server.host if proxy else _peer_of(sock, server)

        async def connect_data(port: int) -> Channel:
            try:
                return await Channel.over(await self.connect(machine, port, proxy, self.options.connect_timeout))
            except DownloadError as error:
                if error.kind is not ErrorKind.NO_CONNECTION:
                    raise
                # The server has just answered, so this is no reason to wait for the network.
                problem = f"{server.label} takes no data connection on port {port}; a firewall may be in the way."
                raise DownloadError(ErrorKind.SERVER_ERROR, problem) from None

        return FtpSession(server, self._habits[server], Control(sock, implicit_tls), connect_data)

    async def _tls(self, host: str) -> ssl.SSLContext:
        if host in self.options.insecure_hosts:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            return context
        self._trust = self._trust or asyncio.ensure_future(asyncio.to_thread(system_trust))
        return await asyncio.shield(self._trust)


def _peer_of(sock: socket.socket, server: Server) -> str:
    try:
        return socket.getnameinfo(sock.getpeername(), socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0]
    except OSError:
        sock.close()
        raise broken_off(server.label) from None
