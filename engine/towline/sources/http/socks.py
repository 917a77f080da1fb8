"""SOCKS proxies. Imported only when one is in use."""

import asyncio
import functools
from collections.abc import Callable
from typing import Any

import aiohttp
import aiohttp_socks
from yarl import URL

from towline.errors import DownloadError, ErrorKind


def _abandon(connecting: asyncio.Task[aiohttp.connector.Connection]) -> None:
    """Cancelled once during a TLS handshake, the library would wait out its whole timeout."""
    if connecting.cancel():
        asyncio.get_running_loop().call_later(0.05, _abandon, connecting)
    elif not connecting.cancelled() and not connecting.exception():
        connecting.result().close()


class _Connector(aiohttp_socks.ProxyConnector):
    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        connecting = asyncio.create_task(super().connect(*args, **kwargs))
        try:
            return await asyncio.shield(connecting)
        except asyncio.CancelledError:
            _abandon(connecting)
            raise
        except (aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError, EOFError):
            raise DownloadError(ErrorKind.NO_CONNECTION, "Cannot connect to the proxy.") from None
        except aiohttp_socks.ProxyError as error:
            # A reply code comes with a failure to reach the host; a refused login has none.
            kind = ErrorKind.NO_CONNECTION if error.error_code else ErrorKind.BAD_CREDENTIALS
            raise DownloadError(kind, f"The proxy refused: {error}.") from None


def socks_connector(proxy: str) -> Callable[..., aiohttp.TCPConnector]:
    url = URL(proxy)
    version = url.scheme[:6]
    # The proxy resolves names wherever the protocol allows, so that no DNS query leaves this machine.
    return functools.partial(_Connector.from_url, str(url.with_scheme(version)), rdns=url.scheme != "socks4")
