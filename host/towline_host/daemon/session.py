"""One client's connection: frames in, checked requests to the operations, frames out."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from towline.errors import InvalidInput
from towline.queue.handoffs import Declined
from towline.queue.store import StoreError
from towline_host import protocol
from towline_host.daemon.feed import Feed
from towline_host.daemon.operations import Operations
from towline_host.daemon.refusal import Refusal
from towline_host.frames import HEADER_SIZE, MAX_FRAME, frame, payload_size
from towline_host.protocol import Message, Response
from towline_host.validation import describe

MAX_REQUEST = 32 << 20
_MAX_PENDING_REQUESTS = 64
_LAST_ANSWERS_SECONDS = 1

log = logging.getLogger(__name__)


class Session:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        operations: Operations | None,
        problem: str,
        give_way: Callable[[], None],
    ) -> None:
        self.performing = 0
        """How many of its requests are being carried out."""
        self._reader, self._writer = reader, writer
        self._operations, self._problem, self._give_way = operations, problem, give_way
        self._greeted = False
        self._pending: set[asyncio.Task[None]] = set()
        self._feeding: asyncio.Task[None] | None = None

    async def run(self) -> None:
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, OSError):
                while True:
                    await self._read_request()
            if self._pending:
                await asyncio.wait(self._pending, timeout=_LAST_ANSWERS_SECONDS)
        finally:
            self.close()
            if self._pending:
                await asyncio.wait(self._pending)
            if self._operations:
                self._operations.client_left(self)

    def close(self, *, goodbye: bool = False) -> None:
        if goodbye:
            self._write(protocol.Goodbye().model_dump_json().encode())
        if self._feeding:
            self._feeding.cancel()
        self._writer.close()

    def cut_off(self) -> None:
        """For a client that does not read, since `close` waits until it has taken what it was sent."""
        self._writer.transport.abort()

    async def _read_request(self) -> None:
        size = payload_size(await self._reader.readexactly(HEADER_SIZE))
        if size > MAX_REQUEST:
            self._refuse(None, Refusal("too_large", f"A request may be at most {MAX_REQUEST >> 20} MiB."))
            while size:
                size -= len(await self._reader.readexactly(min(size, 1 << 16)))
            return
        task = asyncio.create_task(self._answer(await self._reader.readexactly(size)))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)
        # A client that asks without reading holds up only itself.
        if len(self._pending) >= _MAX_PENDING_REQUESTS:
            await asyncio.wait(self._pending, return_when=asyncio.FIRST_COMPLETED)
        if not self._writer.is_closing():
            await self._writer.drain()

    async def _answer(self, payload: bytes) -> None:
        id = None
        try:
            fields = _fields(payload)
            id = fields["id"] if type(fields.get("id")) is int and 0 <= fields["id"] < 1 << 53 else None
            result = await self._perform(self._request(fields))
            answer = Response(id=id, result=result).model_dump_json(exclude={"error"}).encode()
            if len(answer) > MAX_FRAME:
                raise Refusal("too_large", "It was done, but the answer is too long to send.")
            self._write(answer)
        except Refusal as refusal:
            self._refuse(id, refusal)
        except InvalidInput as error:
            self._refuse(id, Refusal("invalid", str(error)))
        except Declined as error:
            self._refuse(id, Refusal("declined", str(error)))
        except StoreError as error:
            self._refuse(id, Refusal("unavailable", str(error)))
        except Exception:
            log.exception("a request failed")
            self._refuse(id, Refusal("internal", "Towline met an unexpected error; see its log."))

    def _request(self, fields: dict[str, Any]) -> protocol.Request:
        op = fields.get("op")
        if not isinstance(op, str) or op not in protocol.OPERATIONS:
            raise Refusal("unknown_op", f"There is no operation {str(op)[:40]!r}.")
        try:
            return protocol.OPERATIONS[op][0].model_validate(fields)
        except ValidationError as error:
            raise Refusal("invalid", describe(error)) from None

    async def _perform(self, request: protocol.Request) -> Message:
        if isinstance(request, protocol.GiveWay):
            self._give_way()
            return protocol.Done()
        if not self._operations:
            raise Refusal("unavailable", self._problem)
        if isinstance(request, protocol.Hello):
            welcome = self._operations.hello(request)
            self._greeted = True
            return welcome
        if not self._greeted and not isinstance(request, protocol.BrowserEnvironment):
            raise Refusal("no_handshake", "Send hello first.")
        if isinstance(request, protocol.Subscribe):
            if self._feeding:
                self._feeding.cancel()
            self._feeding = asyncio.create_task(self._feed(Feed(self._operations.scope, request, self._send)))
            return protocol.Done()
        self.performing += 1
        try:
            return await self._operations.perform(request, self)
        finally:
            self.performing -= 1

    async def _feed(self, feed: Feed) -> None:
        try:
            await feed.run()
        except Exception:
            log.exception("a subscription failed")
            self._writer.close()  # Or the client would show a list that stands still.

    def _refuse(self, id: int | None, refusal: Refusal) -> None:
        self._write(Response(id=id, error=refusal.failure).model_dump_json(exclude={"result"}).encode())

    def _write(self, payload: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(frame(payload))

    async def _send(self, payload: bytes) -> None:
        self._write(payload)
        with contextlib.suppress(OSError):
            await self._writer.drain()


def _fields(payload: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(payload.decode())
    except (ValueError, RecursionError):
        raise Refusal("malformed", "The message is not JSON in UTF-8.") from None
    if not isinstance(fields, dict):
        raise Refusal("malformed", "The message is not a JSON object.")
    return fields
