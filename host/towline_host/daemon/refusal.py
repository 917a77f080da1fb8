"""A request's typed failure."""

from typing import Any

from towline_host import protocol


class Refusal(Exception):
    def __init__(self, code: Any, message: str) -> None:
        self.failure = protocol.Failure(code=code, message=message.encode(errors="replace").decode())
