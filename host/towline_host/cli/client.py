"""A blocking client for the daemon, light enough for `towline list`."""

import json
from collections import deque
from collections.abc import Iterator

from towline.errors import InvalidInput
from towline_host import endpoint, folders
from towline_host.cli import output
from towline_host.cli.output import CommandFailed
from towline_host.frames import HEADER_SIZE, PROTOCOL_VERSION, frame, payload_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Fields = dict[str, Any]


class Disconnected(CommandFailed):
    def __init__(self) -> None:
        super().__init__("The Towline daemon went away. Its downloads go on when it next starts.")


class Client:
    def __init__(self, channel: endpoint.Channel) -> None:
        self._channel = channel
        self._events: deque[Fields] = deque()
        self._last_id = 0
        for notice in self.call("hello", protocol=PROTOCOL_VERSION)["notices"]:
            output.complain(notice)

    @classmethod
    def connect(cls) -> "Client":
        try:
            return cls(endpoint.connect(folders.state_folder()))
        except Disconnected:  # It was just exiting.
            return cls(endpoint.connect(folders.state_folder()))

    @classmethod
    def if_running(cls) -> "Client | None":
        channel = endpoint.connect_if_running(folders.state_folder())
        try:
            return cls(channel) if channel else None
        except Disconnected:
            return None

    def call(self, op: str, **fields: object) -> "Fields":
        self._last_id += 1
        try:
            self._channel.sendall(frame(json.dumps({"id": self._last_id, "op": op, **fields}).encode()))
        except OSError:
            raise Disconnected from None
        while "event" in (message := self._receive()):
            self._events.append(message)
        if error := message.get("error"):
            raise (InvalidInput if error["code"] in ("invalid", "too_large") else CommandFailed)(error["message"])
        result: Fields = message["result"]
        return result

    def next_event(self) -> "Fields":
        return self._events.popleft() if self._events else self._receive()

    def snapshot(self) -> "Iterator[Fields]":
        """Every item. Changes follow from `next_event`."""
        self.call("subscribe")
        while (page := self.next_event())["event"] == "snapshot":
            yield from page["items"]
            if page["last"]:
                return
        raise Disconnected

    def _receive(self) -> "Fields":
        message: Fields = json.loads(self._read(payload_size(self._read(HEADER_SIZE))))
        return message

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                more = self._channel.recv(size - len(data))
            except OSError:
                more = b""
            if not more:
                raise Disconnected
            data += more
        return data
