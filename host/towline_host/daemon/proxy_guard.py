"""Keeps a link from a browser from going round the proxy that the browser would use for it."""

import asyncio
import time
import urllib.request
from collections.abc import Mapping

from yarl import URL

from towline.errors import DownloadError, InvalidInput
from towline.sources.http.client import HttpClient
from towline.system.network import is_loopback

SYSTEM = "system"
_DESKTOP_HOLDS_SECONDS = 5
_PROBLEM = "The browser uses a proxy for this site, and Towline is not set to use it too."


class ProxyGuard:
    def __init__(self, client: HttpClient) -> None:
        self.environments: dict[object, Mapping[str, str]] = {}
        """Each browser's proxy variables, by client. The daemon may have been started without them."""
        self._client = client
        self._desktop: asyncio.Future[bool] | None = None
        self._desktop_asked_at = 0.0

    async def check(self, address: str, browsers_proxy: str | None, client: object) -> None:
        """Raise InvalidInput unless the daemon may fetch this clean URL."""
        if not browsers_proxy:
            return
        url = URL(address, encoded=True)
        try:
            own = self._client.proxy_for(url)
        except DownloadError as error:
            raise InvalidInput(str(error)) from None
        if browsers_proxy != SYSTEM:
            allowed = own is not None and browsers_proxy.lower() == f"{URL(own).host}:{URL(own).port}"
        elif own or is_loopback(url.host or ""):
            allowed = True
        else:
            allowed = not (_names_a_proxy(self.environments.get(client, {}), url) or await self._desktop_has_proxy())
        if not allowed:
            raise InvalidInput(_PROBLEM)

    async def _desktop_has_proxy(self) -> bool:
        from towline_host import desktop_proxy

        if not self._desktop or time.monotonic() - self._desktop_asked_at > _DESKTOP_HOLDS_SECONDS:
            self._desktop = asyncio.ensure_future(asyncio.to_thread(desktop_proxy.is_set))
            self._desktop_asked_at = time.monotonic()
        return await asyncio.shield(self._desktop)


def _names_a_proxy(variables: Mapping[str, str], url: URL) -> bool:
    if "auto_proxy" in variables:  # Even when empty, which means looking for a script.
        return True
    exempt = {"no": variables.get("no_proxy", "")}
    if urllib.request.proxy_bypass_environment(f"{url.raw_host}:{url.port}", exempt):  # type: ignore[attr-defined]
        return False
    return any(map(variables.get, (f"{url.scheme}_proxy", "all_proxy", "socks_server")))
