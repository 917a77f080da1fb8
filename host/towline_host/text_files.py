"""Reads the files that people write: settings, lists, exports."""

import json
import sys

from towline.errors import InvalidInput

MAX_BYTES = 32 << 20


def label(path: str) -> str:
    return "standard input" if path == "-" else path


def read_text(path: str) -> str:
    try:
        return decode(read_bytes(path))
    except UnicodeDecodeError:
        raise InvalidInput(f"{label(path)} is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def read_secret(prompt: str) -> str:
    """Typed without an echo, or else piped in."""
    import getpass

    try:
        return getpass.getpass(prompt) if sys.stdin.isatty() else read_text("-")
    except EOFError:
        return ""


def read_bytes(path: str) -> bytes:
    """`-` is standard input."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"cannot read {label(path)}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{label(path)} is over {MAX_BYTES >> 20} MiB")
    return data


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, with any line ends."""
    return data.decode(json.detect_encoding(data), errors).replace("\r\n", "\n").replace("\r", "\n")
