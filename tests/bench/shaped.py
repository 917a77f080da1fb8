"""The shaped origin: one link that all connections share, with a round trip, and a cap on each connection.

It runs in a process of its own, and is lean, since it shares the processor with the client being measured.
"""

import asyncio
import contextlib
import json
import math
import random
import re
import subprocess
import sys
import time
import urllib.request
from dataclasses import asdict, dataclass

from tests.origin.content import Content
from towline.units import MIB

_TICK = 0.004


@dataclass(frozen=True)
class Shape:
    cap: tuple[float, ...] = (1e12,)
    """Each connection gets one of these rates."""
    link: float = 100 * MIB
    round_trip: float = 0.03
    stall_chance: float = 0
    cut_between: tuple[float, float] | None = None
    most_at_once: int = 1000
    seed: int = 0


def content_of(name):
    """Files are named SIZE-SEED.bin."""
    size, seed = re.search(r"(\d+)-(\d+)\.bin", name).groups()
    return Content(int(size), int(seed) % 8)


class Link:
    def __init__(self, shape):
        self.shape, self.dice = shape, random.Random(shape.seed)
        self.open, self.answering, self.sending = set(), set(), set()
        self.stats = {"sent": 0, "connections": 0, "requests": 0, "refused": 0, "most_open": 0, "timeline": []}

    async def run(self):
        last = noted = time.monotonic()
        while True:
            await asyncio.sleep(_TICK)
            now = time.monotonic()
            elapsed, last = min(now - last, 0.05), now
            budget = self.shape.link * elapsed
            ready = sorted((peer for peer in self.sending if not peer.blocked), key=lambda peer: peer.rate)
            for index, peer in enumerate(ready):
                budget -= peer.send(int(min(peer.rate * elapsed, budget / (len(ready) - index))))
            if self.open and now - noted >= 0.25:
                noted = now
                self.stats["timeline"].append((len(self.open), self.stats["sent"], self.stats["connections"]))


class Peer(asyncio.Protocol):
    def __init__(self, link):
        self.link, self.received, self.blocked, self.round_trips = link, b"", False, 3

    def connection_made(self, transport):
        link, shape, dice = self.link, self.link.shape, self.link.dice
        self.transport = transport
        self.rate = dice.choice(shape.cap)
        self.stalls = dice.random() < shape.stall_chance
        lifetime = (0.5 * MIB, 4 * MIB) if self.stalls else shape.cut_between
        self.lifetime = int(dice.uniform(*lifetime)) if lifetime else math.inf
        link.open.add(self)
        link.stats["connections"] += 1
        link.stats["most_open"] = max(link.stats["most_open"], len(link.open))

    def connection_lost(self, error):
        for group in (self.link.open, self.link.answering, self.link.sending):
            group.discard(self)

    def pause_writing(self):
        self.blocked = True

    def resume_writing(self):
        self.blocked = False

    def data_received(self, data):
        self.received += data
        if b"\r\n\r\n" in self.received:
            request, self.received = self.received.decode("latin-1"), b""
            asyncio.get_running_loop().call_later(self.round_trips * self.link.shape.round_trip, self.answer, request)
            self.round_trips = 1

    def answer(self, request):
        link = self.link
        if self.transport.is_closing():
            return
        if request.startswith("GET /stats"):
            self.transport.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(link.stats).encode())
            self.transport.close()
            return
        link.stats["requests"] += 1
        if len(link.answering) >= link.shape.most_at_once or ".bin" not in request.split()[1]:
            link.stats["refused"] += 1
            self.transport.write(b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            self.transport.close()
            return
        self.content = content_of(request.split()[1])
        size, asked = self.content.size, re.search(r"(?i)\nrange: bytes=(\d+)-(\d*)", request)
        self.position, self.end = (int(asked[1]), min(size, int(asked[2] or size) + 1)) if asked else (0, size)
        status = (
            f"206 Partial Content\r\nContent-Range: bytes {self.position}-{self.end - 1}/{size}" if asked else "200 OK"
        )
        self.transport.write(
            f'HTTP/1.1 {status}\r\nContent-Length: {self.end - self.position}\r\nAccept-Ranges: bytes\r\nETag: "1"\r\n'
            "Content-Type: application/octet-stream\r\n\r\n".encode()
        )
        self.closes = bool(re.search(r"(?i)HTTP/1\.0\r|connection: close", request))
        link.answering.add(self)
        link.sending.add(self)

    def send(self, allowed):
        count = min(allowed, self.end - self.position, self.lifetime)
        if self.transport.is_closing():
            return 0
        self.transport.writelines(self.content.pieces(self.position, self.position + count))
        self.position, self.lifetime = self.position + count, self.lifetime - count
        self.link.stats["sent"] += count
        done = self.position == self.end
        if done or not self.lifetime:
            self.link.sending.discard(self)
        if done:
            self.link.answering.discard(self)
        if (done and self.closes) or (not self.lifetime and not self.stalls):
            self.transport.close()
        return count


class Server:
    def __init__(self, port):
        self.base = f"http://127.0.0.1:{port}"

    def url(self, size, seed=1):
        return f"{self.base}/{size}-{seed}.bin"

    def stats(self):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.base}/stats") as response:
            return json.load(response)


@contextlib.contextmanager
def shaped_origin(shape):
    command = [sys.executable, "-m", "tests.bench.shaped", json.dumps(asdict(shape))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield Server(int(process.stdout.readline()))
        finally:
            process.kill()


async def _serve(shape):
    link = Link(shape)
    for seed in range(8):
        Content(1, seed).read()
    server = await asyncio.get_running_loop().create_server(lambda: Peer(link), "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await link.run()


if __name__ == "__main__":
    import uvloop

    uvloop.run(_serve(Shape(**json.loads(sys.argv[1]))))
