"""Tells a web page from the file that was expected in its place."""

import re

from towline.errors import DownloadError, ErrorKind
from towline.sources.base import Reply
from towline.units import KIB, MIB

HTML_TYPES = ("text/html", "application/xhtml+xml")
_SNIFF_BYTES = 256
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml", ".mht", ".mhtml")
_BINARY_NAME = re.compile(
    r"\.(7z|aac|apk|appimage|avi|avif|bin|bz2|cab|cb[rz]|deb|dll|dmg|docx|epub|exe|flac|flv|gguf|gif|gz|img|iso"
    r"|jar|jpe?g|m4[abv]|mkv|mov|mp[34]|mpe?g|msix?|ogg|opus|pdf|pkg|png|pptx|rar|rpm|safetensors|tar|tgz"
    r"|wav|web[mp]|whl|wmv|xlsx|xz|zip|zst|[rz0]\d\d)$",
    re.IGNORECASE,
)
_LEAD_IN = rb"(?:\xef\xbb\xbf)?\s*"
_DOCUMENT = re.compile(_LEAD_IN + rb"(?:<\?xml[^>]*>\s*)?<(!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_MARKUP = re.compile(_LEAD_IN + rb"(<[!?a-z]|$)", re.IGNORECASE)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_MESSAGE_TYPES = (*HTML_TYPES, "application/json", "application/xml", "text/xml", "text/plain", "")
_MESSAGE_SIZE = 16 * KIB


def page_error() -> DownloadError:
    return DownloadError(
        ErrorKind.NOT_A_FILE,
        "The server sent a web page instead of the file, perhaps a login or an error. "
        "(To save such a page, give it a name that ends in .html.)",
    )


async def is_page(reply: Reply, expected_name: str) -> bool:
    if expected_name.lower().endswith(_PAGE_SUFFIXES):
        return False
    labelled_html = reply.content_type in HTML_TYPES
    size = reply.identity.size
    if not labelled_html and size is not None and size > MIB:
        return False
    binary_expected = _BINARY_NAME.search(expected_name)
    if not binary_expected and not (labelled_html and reply.name is None):
        return False
    first = await reply.peek(_SNIFF_BYTES)
    if not first or _BINARY_BYTE.search(first):
        return False
    if _DOCUMENT.match(first) or (labelled_html and _MARKUP.match(first)):
        return True
    may_be_anything = not reply.content_type or (
        reply.content_type == "text/plain" and expected_name.lower().endswith((".bin", ".img"))
    )
    return bool(binary_expected) and not may_be_anything and await _is_short_message(reply)


async def _is_short_message(reply: Reply) -> bool:
    if reply.content_type not in _MESSAGE_TYPES or (reply.identity.size or 0) >= _MESSAGE_SIZE:
        return False
    return len(await reply.peek(_MESSAGE_SIZE)) < _MESSAGE_SIZE


async def is_message_instead(reply: Reply, known_size: int | None) -> bool:
    """A few words, such as "link expired", where a large file was. That is no new version of it."""
    return not reply.partial and (known_size or 0) > 4 * _MESSAGE_SIZE and await _is_short_message(reply)


async def is_page_among_ranges(reply: Reply, file_type: str) -> bool:
    """For the later responses of a file whose first had the type `file_type`."""
    if reply.content_type not in HTML_TYPES or (file_type in HTML_TYPES and reply.partial):
        return False
    first = await reply.peek(_SNIFF_BYTES)
    return file_type not in HTML_TYPES and not _BINARY_BYTE.search(first)
