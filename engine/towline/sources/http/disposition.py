"""The file name in Content-Disposition, read as Chromium and Firefox read it."""

import email.errors
import email.header
import re
from urllib.parse import unquote_to_bytes

_PARAMETER = re.compile(r'(?:^|;)\s*([^\s;="]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"?[^;]*|([^;]*))')
_EXTENDED = re.compile(r"([\w-]+)'[^']*'(.+)")
_MAX_LENGTH = 8192


def stated_name(header: str) -> str | None:
    """`header` holds the raw bytes as Latin-1. The result is not yet safe for a disk."""
    parameters: dict[str, str] = {}
    for name, quoted, bare in _PARAMETER.findall(header[:_MAX_LENGTH]):
        parameters.setdefault(name.lower(), re.sub(r"\\(.)", r"\1", quoted) or bare.strip())
    return _extended(parameters.get("filename*", "")) or _plain(parameters.get("filename", "")) or None


def _extended(value: str) -> str | None:
    match = _EXTENDED.fullmatch(value)
    try:
        return unquote_to_bytes(match[2].encode("latin-1")).decode(match[1]) if match else None
    except (LookupError, ValueError):
        return None


def _plain(value: str) -> str:
    raw = value.encode("latin-1")
    try:
        if "=?" in value:
            return str(email.header.make_header(email.header.decode_header(value)))
        return unquote_to_bytes(raw).decode()
    except (LookupError, ValueError, email.errors.MessageError):
        return value
