"""Runs yt-dlp's extractors on a thread, with every request of theirs sent by our own client.

So the proxy, the interface, certificate checks and the binding of headers to origins hold as for any download.
"""

import asyncio
import concurrent.futures
import contextlib
import io
import re
import threading
import urllib.request
from collections.abc import Callable
from http.cookiejar import Cookie
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.response import addinfourl

from yt_dlp import YoutubeDL
from yt_dlp.networking import Request, Response
from yt_dlp.networking.common import RequestHandler
from yt_dlp.networking.exceptions import HTTPError, TransportError
from yt_dlp.utils import UnsupportedError, YoutubeDLError

from towline.errors import DownloadError, ErrorKind, InvalidInput
from towline.links import clean_headers, clean_web_url, origin_of
from towline.media import model
from towline.media.web import Web, patience
from towline.sources.base import Reply
from towline.sources.http import fields
from towline.sources.http.decoding import decoded
from towline.sources.http.head import Head
from towline.sources.http.source import MAX_REDIRECTS, HttpReply
from towline.transfer.hosts import HostSlot
from towline.units import MIB

MAX_ENTRIES = 5000
_MAX_RESPONSE_BYTES = 32 * MIB
_SUPPLIED = "supplied"
_MEDIA_TYPES = ("video/", "audio/mp4", "audio/mpeg", "audio/ogg", "audio/webm")
_GLANCE_BYTES = 4096


class _Abandoned(BaseException):
    """Unwinds the thread of an attempt that has ended. Extractors catch every ordinary exception somewhere."""


class _Silence:
    """yt-dlp's messages quote addresses."""

    def debug(self, message: str) -> None: ...

    info = warning = error = debug


class _Relay:
    def __init__(self, web: Web) -> None:
        self.web, self.loop = web, asyncio.get_running_loop()
        self.ended = False
        self.last_failure: DownloadError | None = None
        self.waiting: concurrent.futures.Future[tuple[Head, bytes]] | None = None

    def exchange(self, method: str, url: str, headers: dict[str, str], body: bytes | None) -> tuple[Head, bytes]:
        """From the thread."""
        if self.ended:
            raise _Abandoned
        self.waiting = asyncio.run_coroutine_threadsafe(self._exchange(method, url, headers, body), self.loop)
        try:
            result, self.last_failure = self.waiting.result(), None
        except concurrent.futures.CancelledError:
            raise _Abandoned from None
        except DownloadError as error:
            self.last_failure = error
            raise TransportError(str(error)) from None
        return result

    async def _exchange(self, method: str, url: str, headers: dict[str, str], body: bytes | None) -> tuple[Head, bytes]:
        web, slot = self.web, HostSlot(self.web.hosts)
        await slot.move_to(origin_of(url))
        try:
            async with patience(web.timeout + web.connect_timeout, url):
                # HEAD goes as a GET whose body is left unread.
                wire = await web.client.send(
                    url, headers, body or b"" if method == "POST" else body, web.connect_timeout
                )
            with contextlib.closing(wire):
                if method == "HEAD" or wire.head.status == 416:
                    return wire.head, b""
                reply: Reply = HttpReply(wire, url, slot)
                if reply.content_type.startswith(_MEDIA_TYPES) and "mpegurl" not in reply.content_type:
                    return wire.head, await web.peek(reply, _GLANCE_BYTES)
                async with patience(web.timeout, url):
                    reply = await decoded(reply, fields.codings(wire.head), "")
                return wire.head, await web.read(reply, _MAX_RESPONSE_BYTES, "page")
        finally:
            slot.release()


def _handler_for(relay: _Relay) -> type:
    class TowlineRH(RequestHandler):  # type: ignore[misc]
        _SUPPORTED_URL_SCHEMES = ("http", "https")
        _SUPPORTED_PROXY_SCHEMES = _SUPPORTED_FEATURES = None

        def _check_extensions(self, extensions: dict[str, Any]) -> None:
            for name in ("cookiejar", "timeout", "legacy_ssl", "keep_header_casing"):
                extensions.pop(name, None)

        def _send(self, request: Request) -> Response:
            try:
                return _follow(relay, request, clean_headers(self._get_headers(request)), self._get_cookiejar(request))
            except InvalidInput:
                raise TransportError("the page leads to something that is not a web address") from None

    return TowlineRH


def _follow(relay: _Relay, request: Request, stated: dict[str, str], jar: Any) -> Response:
    url, method = clean_web_url(request.url), request.method
    body = request.data.read() if hasattr(request.data, "read") else request.data
    first_origin = origin_of(url)
    for _ in range(MAX_REDIRECTS + 1):
        if origin_of(url) != first_origin:
            stated = {name: value for name, value in stated.items() if name not in ("Cookie", "Authorization")}
        given = relay.web.link.headers_for(url)
        cookies = (given.pop("Cookie", ""), stated.get("Cookie") or _earned_cookies(jar, url).get("Cookie"))
        # An extractor may have to pass for a certain client, so what it says itself goes first.
        headers = stated | given | clean_headers(request.headers) if origin_of(url) == first_origin else stated | given
        headers["Accept-Encoding"] = "gzip, br"
        if any(cookies):
            headers["Cookie"] = "; ".join(filter(None, cookies))
        head, data = relay.exchange(method, url, headers, body)
        response = Response(io.BytesIO(data), url, head.headers, head.status)
        jar.extract_cookies(addinfourl(io.BytesIO(), response.headers, url), urllib.request.Request(url))
        if head.status not in (301, 302, 303, 307, 308) or "Location" not in head.headers:
            break
        url = clean_web_url(urljoin(url, head.headers["Location"]))
        if head.status < 307 and method != "HEAD":
            method, body = "GET", None
    if head.status >= 300:
        raise HTTPError(response)
    return response


def _earned_cookies(jar: Any, url: str) -> dict[str, str]:
    pairs = [f"{each.name}={each.value}" for each in jar.get_cookies_for_url(url) if each.comment != _SUPPLIED]
    return {"Cookie": "; ".join(pairs)} if pairs else {}


def _show_supplied_cookies(jar: Any, web: Web) -> None:
    """Extractors look in the jar for a login. None is sent from there, since a jar ignores ports and schemes."""
    for origin, headers in web.link.headers.items():
        for name, _, value in (pair.strip().partition("=") for pair in headers.get("Cookie", "").split(";") if pair):
            host = urlsplit(origin).hostname or ""
            jar.set_cookie(
                Cookie(
                    0, name, value, None, False, host, False, False, "/", True, False, None, True, _SUPPLIED, None, {}
                )
            )


def _run(relay: _Relay) -> tuple[dict[str, Any], Any]:
    options = {
        "logger": _Silence(),
        "color": "never",
        "cachedir": False,
        "proxy": "",
        "check_formats": False,
        "noplaylist": True,
        "extract_flat": "in_playlist",
        "playlistend": MAX_ENTRIES + 1,
        "ignore_no_formats_error": True,
        "format": "all",
    }
    with YoutubeDL(options) as extractor:
        extractor._request_director = extractor.build_request_director([_handler_for(relay)])
        _show_supplied_cookies(extractor.cookiejar, relay.web)
        try:
            return extractor.extract_info(relay.web.link.url, download=False) or {}, extractor.cookiejar
        except YoutubeDLError as error:
            raise relay.last_failure or _failure(error) from None


def _failure(error: Exception) -> DownloadError:
    cause = (getattr(error, "exc_info", None) or (None, error))[1]
    if isinstance(cause, UnsupportedError):
        return model.nothing_on_page()
    text = re.sub(r"\S+://\S+|; please report.*", "", getattr(cause, "orig_msg", str(cause)), flags=re.DOTALL)
    if "DRM" in text:
        return model.protected()
    said = model.printable(text.removeprefix("ERROR: ").partition("\n")[0], 300).strip(" .")
    status = getattr(getattr(cause, "cause", None), "status", None) or 0
    kind = (
        ErrorKind.RATE_LIMITED if status == 429 else ErrorKind.SERVER_ERROR if status >= 500 else ErrorKind.NOT_A_FILE
    )
    return DownloadError(kind, f"This is a web page, which yt-dlp cannot read: {said}.")


async def extract(web: Web) -> tuple[dict[str, Any], Callable[[str], dict[str, str]]]:
    """yt-dlp's description of the page, and a call that gives the cookies it earned for an address."""
    relay = _Relay(web)
    result: concurrent.futures.Future[tuple[dict[str, Any], Any]] = concurrent.futures.Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(_run(relay))
        except _Abandoned:
            pass
        except Exception as error:
            result.set_exception(error)

    # Not a pool's thread, for which the process would wait at its end.
    threading.Thread(target=work, name="yt-dlp", daemon=True).start()
    try:
        info, jar = await asyncio.wrap_future(result)
    finally:
        relay.ended = True
        if relay.waiting:
            relay.waiting.cancel()
    if len(info.get("entries") or []) > MAX_ENTRIES:
        raise model.refusal(f"This page lists more than {MAX_ENTRIES:,} videos.")
    return info, lambda url: _earned_cookies(jar, url)
