"""A blocking client for the daemon, light enough for `towline list`."""

import contextlib
import json
import time
from collections import deque
from collections.abc import Iterator

from towline.errors import InvalidInput
from towline_host import edition, endpoint, folders
from towline_host.cli import output
from towline_host.cli.output import CommandFailed
from towline_host.frames import PROTOCOL_VERSION, frame

_SUCCESSOR_SECONDS = 3

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Fields = dict[str, "Any"]
"""A message, or a part of one, as JSON gives it."""


class Disconnected(CommandFailed):
    def __init__(self) -> None:
        super().__init__("The Towline daemon went away. Its downloads go on when it next starts.")


class Client:
    def __init__(self, channel: endpoint.Channel) -> None:
        self._events: deque[Fields] = deque()
        self._last_id = 0
        self._subscription: dict[str, object] = {}
        self._greet(channel)

    def _greet(self, channel: endpoint.Channel) -> None:
        self._channel, self._edition = channel, edition.of_daemon(folders.state_folder())
        for notice in self.call("hello", protocol=PROTOCOL_VERSION)["notices"]:
            output.complain(notice)

    @classmethod
    def connect(cls, channel: endpoint.Channel | None = None) -> "Client":
        try:
            return cls(channel or endpoint.connect(folders.state_folder()))
        except Disconnected:  # That daemon was exiting, so this starts another.
            return cls(endpoint.connect(folders.state_folder()))

    @classmethod
    def if_running(cls) -> "Client | None":
        channel = endpoint.connect_if_running(folders.state_folder())
        try:
            return cls(channel) if channel else None
        except Disconnected:
            return None

    @classmethod
    def stop_daemon(cls) -> bool:
        """Whether one was running. Returns when it has saved everything."""
        try:
            client = cls.if_running()
        except CommandFailed:  # A daemon that cannot work refuses the hello, and then exits by itself.
            return False
        if client:
            with contextlib.suppress(Disconnected):
                client.call("stop")
                while True:
                    client._receive()
        return client is not None

    def call(self, op: str, **fields: object) -> Fields:
        if op == "subscribe":
            self._subscription = fields
        self._last_id += 1
        try:
            self._channel.sendall(
                frame(json.dumps({"id": self._last_id, "op": op, **fields}, ensure_ascii=False).encode())
            )
        except UnicodeEncodeError:
            raise InvalidInput("a name, folder or other argument has bytes that are not UTF-8 text") from None
        except OSError:
            raise Disconnected from None
        while "event" in (message := self._receive()):
            self._events.append(message)
        if error := message.get("error"):
            raise (InvalidInput if error["code"] in ("invalid", "too_large") else CommandFailed)(error["message"])
        result: Fields = message["result"]
        return result

    def next_event(self) -> Fields:
        """After an upgrade they come from the new daemon, beginning with a snapshot."""
        while not self._events:
            try:
                return self._receive()
            except Disconnected:
                if edition.of_daemon(folders.state_folder()) == self._edition:
                    raise
            with contextlib.suppress(Disconnected):
                self._follow_successor()
        return self._events.popleft()

    def _follow_successor(self) -> None:
        self._channel.close()
        state, deadline = folders.state_folder(), time.monotonic() + _SUCCESSOR_SECONDS
        # Starting a daemon at once might bring the old installation's back.
        while not (channel := endpoint.connect_if_running(state)) and time.monotonic() < deadline:
            time.sleep(0.05)
        self._greet(channel or endpoint.connect(state))
        self.call("subscribe", **self._subscription)

    def snapshot(self, **selection: str) -> Iterator[Fields]:
        """The items as they are now. Changes follow from `next_event`."""
        self.call("subscribe", **selection)
        while (page := self.next_event())["event"] == "snapshot":
            yield from page["items"]
            if page["last"]:
                return
        raise Disconnected

    def _receive(self) -> Fields:
        try:
            message: Fields = json.loads(endpoint.receive(self._channel))
        except EOFError:
            raise Disconnected from None
        return message
