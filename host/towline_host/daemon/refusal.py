"""A request's typed failure."""

from towline_host.protocol import ErrorCode, Failure


class Refusal(Exception):
    def __init__(self, code: ErrorCode, message: str) -> None:
        self.failure = Failure(code=code, message=message.encode(errors="replace").decode())
