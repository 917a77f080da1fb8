"""Reads a response's head as browsers do. aiohttp's own parser refuses much that they accept."""

import re
from dataclasses import dataclass

from multidict import CIMultiDict

MAX_HEAD_BYTES = 256 * 1024

_END = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(r".{0,4}?HTTP(?:/(\d(?:\.\d)?))?[ \t]+([1-9]\d\d)(?!\d)", re.IGNORECASE | re.ASCII)
_FOLD = re.compile(r"\r?\n[ \t]+")


class MalformedResponse(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Head:
    status: int
    headers: CIMultiDict[str]
    """Values are decoded as Latin-1, which keeps every byte."""
    chunked: bool
    length: int | None
    keep_alive: bool

    def values(self, name: str) -> list[str]:
        return list_values(self.headers, name)


def list_values(headers: CIMultiDict[str], name: str) -> list[str]:
    """The members of a comma-separated header, over all its lines."""
    return [value for line in headers.getall(name, ()) for piece in line.split(",") if (value := piece.strip())]


def take_head(received: bytearray) -> Head | None:
    """Remove the final head from the front of `received`. None means that more is needed."""
    while True:
        while received.startswith((b"\r", b"\n")):
            del received[0]
        if len(received) >= 8 and b"HTTP" not in received[:8].upper():
            raise MalformedResponse("it is not HTTP")
        end = _END.search(received, 0, MAX_HEAD_BYTES)
        if not end:
            if len(received) >= MAX_HEAD_BYTES:
                raise MalformedResponse(f"its headers are over {MAX_HEAD_BYTES // 1024} KiB")
            return None
        text, size = received[: end.start()].decode("latin-1"), end.end()
        del received[:size]
        head = _parse(text)
        if head.status >= 200:
            return head


def _parse(text: str) -> Head:
    first, *lines = _FOLD.sub(" ", text).split("\n")
    status_line = _STATUS_LINE.match(first)
    if not status_line:
        raise MalformedResponse("it has no status line")
    status = int(status_line[2])
    fields = (line.partition(":") for line in lines)
    headers = CIMultiDict((name.strip(), value.strip(" \t\r")) for name, colon, value in fields if colon)
    connection = ",".join(headers.getall("Connection", ())).lower()
    keep_alive = "close" not in connection and (status_line[1] == "1.1" or "keep-alive" in connection)
    if status in (204, 304):
        return Head(status, headers, False, 0, keep_alive)
    if "chunked" in ",".join(headers.getall("Transfer-Encoding", ())).lower():
        return Head(status, headers, True, None, keep_alive)
    length = _content_length(headers)
    return Head(status, headers, False, length, keep_alive and length is not None)


def _content_length(headers: CIMultiDict[str]) -> int | None:
    values = list_values(headers, "Content-Length")
    lengths = {int(value) for value in values if re.fullmatch(r"\+?[0-9]{1,18}", value)}
    if len(lengths) > 1:
        raise MalformedResponse("it states two different lengths")
    return lengths.pop() if lengths else None
