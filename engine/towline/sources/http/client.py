"""The connection pools that all downloads share: certificates, proxies, logins from .netrc."""

import asyncio
import functools
import os
import ssl
from collections.abc import Mapping
from typing import TYPE_CHECKING

from yarl import URL

from towline.errors import DownloadError, ErrorKind
from towline.links import basic_login
from towline.options import Options
from towline.sources.logins import from_netrc
from towline.sources.route import Route, system_trust

if TYPE_CHECKING:
    from towline.sources.http.sessions import Session
    from towline.sources.http.wire import Wire

_CAPTIVE_PORTAL = 511


class HttpClient(Route):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._sessions: dict[tuple[str | None, str], Session] = {}
        self._tls: asyncio.Future[ssl.SSLContext] | None = None

    async def get(self, address: str, headers: Mapping[str, str], connect_timeout: float) -> "Wire":
        """Send one GET, without following redirects."""
        return await self.send(address, headers, None, connect_timeout)

    async def post(self, address: str, headers: Mapping[str, str], form: bytes, connect_timeout: float) -> "Wire":
        labelled = {**headers, "Content-Type": "application/x-www-form-urlencoded"}
        return await self.send(address, labelled, form, connect_timeout)

    async def send(
        self, address: str, headers: Mapping[str, str], body: bytes | None, connect_timeout: float
    ) -> "Wire":
        url = URL(address, encoded=True)
        proxy = self.proxy_for(url)
        await self._keep_to_interface(url.host or "", proxy)
        tls = await self._certificate_check(url, proxy)
        return await self._session(proxy).send(url, headers, body, tls, connect_timeout)

    async def reaches(self, origin: str) -> bool:
        """Whether the host answers at all. It is asked for its front page, so that no one-time link is spent."""
        try:
            async with asyncio.timeout(2 * self.options.connect_timeout):
                wire = await self.get(f"{origin}/", {}, self.options.connect_timeout)
        except DownloadError as error:
            return error.kind not in (ErrorKind.DNS_FAILURE, ErrorKind.NO_CONNECTION, ErrorKind.TLS_FAILURE)
        except TimeoutError:
            return True  # It took the connection.
        wire.close()
        return wire.head.status != _CAPTIVE_PORTAL

    async def _certificate_check(self, url: URL, proxy: str | None) -> ssl.SSLContext | bool:
        if url.scheme == "https" and url.raw_host in self.options.insecure_hosts:
            return False
        if url.scheme == "http" and not (proxy or "").startswith("https:"):
            return True
        if self._tls is None:
            self._tls = asyncio.ensure_future(asyncio.to_thread(web_trust))
        return await asyncio.shield(self._tls)

    def _session(self, proxy: str | None) -> "Session":
        key = proxy, interface = proxy, self.options.interface
        if key not in self._sessions:
            from towline.sources.http.sessions import Session  # Late, since FTP and SFTP need no aiohttp.

            sockets = functools.partial(self._confined_socket, interface) if interface else None
            self._sessions[key] = Session(proxy, sockets)
        return self._sessions[key]

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


def web_trust() -> ssl.SSLContext:
    """It blocks for some 25 ms, once for all of a program's downloads."""
    return _trust_in(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@functools.lru_cache(maxsize=1)
def _trust_in(*_places: str | None) -> ssl.SSLContext:
    context = system_trust()
    context.set_alpn_protocols(["http/1.1"])
    return context


def netrc_login(host: str) -> str | None:
    login = from_netrc(host)
    return basic_login(login.user.encode(), login.password.encode()) if login else None
