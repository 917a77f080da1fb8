"""A daemon on its real socket with a clock of the test's, a client for it, and the command line as a process."""

import asyncio
import itertools
import json
import subprocess
import sys

from tests.support import ManualClock, until
from towline_host import endpoint
from towline_host.daemon.listener import Listener
from towline_host.daemon.server import Daemon
from towline_host.frames import HEADER_SIZE, PROTOCOL_VERSION, frame, payload_size

TOWLINE = [sys.executable, "-m", "towline_host"]
NOWHERE = "http://127.0.0.1:9"


def towline(*arguments, code=0, **options):
    result = subprocess.run([*TOWLINE, *map(str, arguments)], capture_output=True, text=True, timeout=60, **options)
    assert result.returncode == code and "Traceback" not in result.stderr, result.stderr
    return result


def report(*arguments):
    return json.loads(towline(*arguments, "--json").stdout)


class Refused(Exception):
    """Reads `code: message`."""


class Client:
    def __init__(self, reader, writer):
        self.reader, self.writer, self.events = reader, writer, []
        self._ids = itertools.count(1)

    def send(self, message):
        self.writer.write(frame(message if isinstance(message, bytes) else json.dumps(message).encode()))

    async def receive(self):
        async with asyncio.timeout(30):
            size = payload_size(await self.reader.readexactly(HEADER_SIZE))
            assert size < 1 << 20
            return json.loads(await self.reader.readexactly(size))

    async def call(self, op, **fields):
        self.send({"id": next(self._ids), "op": op, **fields})
        while "event" in (message := await self.receive()):
            self.events.append(message)
        if error := message.get("error"):
            raise Refused(f"{error['code']}: {error['message']}")
        return message["result"]

    async def event(self, kind):
        while (event := self.events.pop(0) if self.events else await self.receive())["event"] != kind:
            pass
        return event

    async def items(self):
        self.events.clear()
        await self.call("subscribe")
        pages = [await self.event("snapshot")]
        while not pages[-1]["last"]:
            pages.append(await self.event("snapshot"))
        return [item for page in pages for item in page["items"]]

    async def column(self, field):
        return [item[field] for item in await self.items()]

    async def add(self, *links, **options):
        return await self.call("add", links=[{"url": getattr(link, "url", link)} for link in links], **options)


class Host:
    def __init__(self, home):
        self.home, self.clock, self.task, self._clients = home, ManualClock(), None, []

    async def start(self):
        self.daemon = Daemon(self.clock)
        self.task = asyncio.create_task(self.daemon.run(self.home, self.home / "settings.toml", Listener(self.home)))
        await until(lambda: self.daemon._idle_timer or self.daemon._operations)

    @property
    def queue(self):
        return self.daemon._operations.queue

    async def connect(self, *, hello=True):
        client = Client(*await asyncio.open_unix_connection(sock=endpoint.connect_if_running(str(self.home))))
        self._clients.append(client)
        if hello:
            client.welcome = await client.call("hello", protocol=PROTOCOL_VERSION)
        return client

    async def stop(self):
        for client in self._clients:
            client.writer.close()
        if self.task:
            self.daemon.stop()
            await self.task

    async def restart(self):
        await self.stop()
        await self.start()
        return await self.connect()
