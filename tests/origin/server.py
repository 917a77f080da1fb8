"""A correct range server. Each request becomes an Exchange, which the file's faults may alter before it is sent."""

import asyncio
import contextlib
import email.utils
import inspect
import re
import socket
import struct
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.origin.content import Content, Literal


@dataclass(eq=False)
class Exchange:
    request: web.Request
    file: "File"
    number: int
    """1 for the file's first request."""
    content: Content
    asked: tuple | None
    """Start and exclusive end (or None) of the Range header."""
    range: tuple | None
    """What will be sent. None is the whole file, as a 200."""
    headers: dict = field(default_factory=dict)
    """These override the right ones; None leaves one out."""
    status: int | None = None
    body: bytes | None = None
    """Sent in place of the file's bytes."""
    raw: bytes | None = None
    """Sent in place of the whole response."""
    framing: str = "length"
    rate: float | None = None
    break_after: int | None = None
    break_how: str = "close"
    sent: int = 0
    at: float = field(default_factory=time.monotonic)


class File:
    def __init__(self, origin, name, content, faults):
        self.origin, self.name, self.content, self.faults = origin, name, content, list(faults)
        self.exchanges = []

    @property
    def url(self):
        return self.origin.url(self.name)

    @property
    def bytes_sent(self):
        return sum(exchange.sent for exchange in self.exchanges)


class Origin:
    def __init__(self):
        self.base = None
        self.files = {}
        self.sending = set()
        """The exchanges that are sending a file's bytes now."""
        self.most_at_once = 0
        self.peers = set()
        """One entry for each TCP connection so far."""
        self.app = web.Application(handler_args={"max_field_size": 1 << 18, "max_line_size": 1 << 18})
        self.app.router.add_route("*", "/{name:.*}", self._handle)

    def url(self, name):
        return f"{self.base}/{name}"

    def serve(self, name, content, *faults):
        """`content` is a size, bytes or a Content."""
        if not isinstance(content, Content):
            content = Content(content) if isinstance(content, int) else Literal(content)
        self.files[name] = File(self, name, content, faults)
        return self.files[name]

    async def _handle(self, request):
        self.peers.add(request.transport.get_extra_info("peername"))
        file = self.files.get(request.match_info["name"])
        if file is None:
            return web.Response(status=404)
        match = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
        asked = match and (int(match[1]), int(match[2]) + 1 if match[2] else None)
        exchange = Exchange(request, file, len(file.exchanges) + 1, file.content, asked, asked)
        file.exchanges.append(exchange)
        for fault in file.faults:
            if inspect.isawaitable(result := fault(exchange)):
                await result
        try:
            return await self._send(exchange)
        except ConnectionError:
            return web.Response()
        finally:
            self.sending.discard(exchange)

    async def _send(self, exchange):
        request, content = exchange.request, exchange.content
        if exchange.raw is not None:
            request.transport.write(exchange.raw)
            return await _break(exchange)
        start, end = exchange.range or (0, None)
        end = min(content.size, content.size if end is None else end)
        status, headers = 200, {
            "Content-Type": "application/octet-stream",
            "Accept-Ranges": "bytes",
            "ETag": f'"v{content.seed}"',
            "Last-Modified": email.utils.formatdate(1_700_000_000 + 3600 * content.seed, usegmt=True),
        }  # fmt: skip
        if exchange.body is not None:
            content, start, end, headers = Literal(exchange.body), 0, len(exchange.body), {}
        elif exchange.range and start >= content.size:
            status, headers["Content-Range"], start, end = 416, f"bytes */{content.size}", 0, 0
        else:
            self.sending.add(exchange)
            self.most_at_once = max(self.most_at_once, len(self.sending))
            if exchange.range:
                status, headers["Content-Range"] = 206, f"bytes {start}-{end - 1}/{content.size}"
        if exchange.framing == "length":
            headers["Content-Length"] = str(end - start)
        headers = {name: value for name, value in (headers | exchange.headers).items() if value is not None}
        response = web.StreamResponse(status=exchange.status or status, headers=headers)
        if exchange.framing == "close":
            lines = [f"HTTP/1.1 {response.status} OK", *(f"{name}: {value}" for name, value in headers.items())]
            await request.writer.write("\r\n".join([*lines, "", ""]).encode())
        else:
            await response.prepare(request)
        await _send_body(exchange, content, start, end)
        if exchange.framing == "close" or exchange.sent < end - start:
            return await _break(exchange)
        return response


async def _send_body(exchange, content, start, end):
    if exchange.break_after is not None:
        end = min(end, start + exchange.break_after)
    began, rate = time.monotonic(), exchange.rate
    for piece in content.pieces(start, end, max(1, min(65536, int(rate / 50))) if rate else 65536):
        await asyncio.sleep(max(0, began + exchange.sent / rate - time.monotonic()) if rate else 0)
        await exchange.request.writer.write(piece)
        exchange.sent += len(piece)


async def _break(exchange):
    transport = exchange.request.transport
    if exchange.break_how == "stall":
        await asyncio.Event().wait()
    elif exchange.break_how == "reset":
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        transport.abort()
    else:
        transport.close()
    return web.Response()


@contextlib.contextmanager
def origin_in_thread(host="127.0.0.1"):
    """For tests that block, as Selenium's do."""
    loop, origin = asyncio.new_event_loop(), Origin()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    async def start():
        server = TestServer(origin.app, host=host)
        await server.start_server(shutdown_timeout=0.1, access_log=None)
        return server

    server = asyncio.run_coroutine_threadsafe(start(), loop).result()
    origin.base = str(server.make_url("")).rstrip("/")
    try:
        yield origin
    finally:
        asyncio.run_coroutine_threadsafe(server.close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
