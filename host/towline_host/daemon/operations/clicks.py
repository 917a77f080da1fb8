"""The first step of taking a download over from a browser."""

from urllib.parse import urlsplit

from yarl import URL

from towline.errors import DownloadError, InvalidInput
from towline.links import Link
from towline.queue.handoffs import BrowserSaw, Declined
from towline.queue.model import Item, Request
from towline_host import protocol
from towline_host.daemon.scope import Scope


async def prepare(scope: Scope, request: protocol.Prepare, client: object) -> Item:
    """A click is never refused as a duplicate: the browser would have fetched it again too."""
    try:
        link = Link.parse(request.url, request.headers)
        if request.proxy and request.proxy.lower() != _own_proxy(scope, link):
            raise Declined("The browser uses a proxy for this site, and Towline is not set to use it too.")
        if request.original_url:
            link = Link.parse(request.original_url, request.original_headers).leading_to(link)
        content_type = (request.content_type or "").partition(";")[0].strip().lower()
        saw, folder = BrowserSaw(request.size, content_type), scope.settings.current.folder_for([request.name])
        return await scope.handoffs.prepare(request.token, Request(link, request.name), folder, saw, client)
    except (InvalidInput, DownloadError) as error:
        raise Declined(str(error)) from None


def _own_proxy(scope: Scope, link: Link) -> str | None:
    proxy = scope.queue.engine.client.proxy_for(URL(link.url, encoded=True))
    return proxy and f"{urlsplit(proxy).hostname}:{URL(proxy).port}"
