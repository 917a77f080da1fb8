"""Native messaging's framing, which the local socket uses too: a 4-byte length, then UTF-8 JSON."""

import sys

PROTOCOL_VERSION = 1
HEADER_SIZE = 4
MAX_FRAME = 1_000_000
"""Browsers close the port at 1 MiB."""


def frame(payload: bytes) -> bytes:
    return len(payload).to_bytes(HEADER_SIZE, sys.byteorder) + payload


def payload_size(header: bytes) -> int:
    return int.from_bytes(header, sys.byteorder)
