"""Tells a web page from the file that was expected in its place."""

import codecs
import re

from towline.errors import DownloadError, ErrorKind
from towline.links import name_in, origin_of
from towline.sources.base import Identity, Reply
from towline.units import KIB, MIB

HTML_TYPES = ("text/html", "application/xhtml+xml")
_SNIFF_BYTES = 256
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml", ".mht", ".mhtml")
BINARY_NAME = re.compile(
    r"\.(7z|aac|apk|appimage|avi|avif|bin|bz2|cab|cb[rz]|ckpt|deb|dll|dmg|docx|epub|exe|flac|flv|gguf|gif|gz|h5|heic"
    r"|img|ipa|iso|jar|jpe?g|lz4|m4[abv]|mkv|mobi|mov|mp[34]|mpe?g|msix?|np[yz]|od[pst]|ogg|onnx|opus|ova|parquet"
    r"|pdf|pkg|png|pptx|qcow2|rar|rpm|safetensors|sqlite3?|tar|tbz2?|tgz|tiff?|txz|vhdx?|wav|web[mp]|whl|wmv|xlsx"
    r"|xz|zip|zst|[rz0]\d\d)$",
    re.IGNORECASE,
)
_LEAD_IN = rb"(?:\xef\xbb\xbf)?\s*"
_DOCUMENT = re.compile(_LEAD_IN + rb"(?:<(?:\?xml|!--)[^>]*>\s*)*<(!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_MARKUP = re.compile(_LEAD_IN + rb"(<[!?a-z]|$)", re.IGNORECASE)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_MESSAGE_TYPE = re.compile(r"text/(html|xml|plain)|application/(.+\+)?(json|xml)|")
_MESSAGE_SIZE = 16 * KIB


def _page_error() -> DownloadError:
    return DownloadError(
        ErrorKind.NOT_A_FILE,
        "The server sent a web page or a short message instead of the file, perhaps a login or an error. "
        "(To save such a page, give it a name that ends in .html.)",
    )


async def is_page(reply: Reply, expected_name: str) -> bool:
    if expected_name.lower().endswith(_PAGE_SUFFIXES):
        return False
    labelled_html = reply.content_type in HTML_TYPES
    size = reply.identity.size
    if not labelled_html and size is not None and size > MIB:
        return False
    binary_expected = BINARY_NAME.search(expected_name)
    if not binary_expected and not (labelled_html and reply.name is None):
        return False
    first = await reply.peek(_SNIFF_BYTES)
    if not first:
        return labelled_html and bool(binary_expected)
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        first = first.decode("utf-16", "replace").encode()
    if _BINARY_BYTE.search(first):
        return False
    if _DOCUMENT.match(first) or (labelled_html and _MARKUP.match(first)):
        return True
    may_be_anything = not reply.content_type or (
        reply.content_type == "text/plain" and expected_name.lower().endswith((".bin", ".img"))
    )
    suspect = binary_expected and not may_be_anything and _MESSAGE_TYPE.fullmatch(reply.content_type)
    return bool(suspect) and await _is_short(reply)


async def _is_short(reply: Reply) -> bool:
    return (reply.identity.size or 0) < _MESSAGE_SIZE and len(await reply.peek(_MESSAGE_SIZE)) < _MESSAGE_SIZE


async def _is_message_instead(reply: Reply, ours: Identity) -> bool:
    """A notice, such as "link expired", where a large file was. A new version would be served like the old one."""
    theirs = reply.identity
    emptied = theirs.size == 0 and reply.ranges
    if emptied or (reply.partial and theirs.size is None) or (ours.size or 0) <= 4 * _MESSAGE_SIZE:
        return False
    if theirs.content_type != ours.content_type:
        return await _is_short(reply)
    lost_validators = bool(ours.etag or ours.modified) and not (theirs.etag or theirs.modified)
    return lost_validators and await _is_short(reply) and not _BINARY_BYTE.search(await reply.peek(_SNIFF_BYTES))


async def refuse_page(reply: Reply, url: str, chosen_name: str | None, ours: Identity) -> None:
    """For a first response. `url` is the link as it was given, and `ours` what an earlier attempt saw."""
    # Not the final address's name: that is login.html when the link leads to a login.
    asked_for = name_in(url)
    if not asked_for and not name_in(reply.address) and origin_of(reply.address) == origin_of(url):
        asked_for = "index.html"
    if await is_page(reply, chosen_name or reply.name or asked_for) or await _is_message_instead(reply, ours):
        raise _page_error()


async def refuse_page_among_ranges(reply: Reply, ours: Identity) -> None:
    turned_html = reply.content_type in HTML_TYPES and ours.content_type not in HTML_TYPES
    if turned_html and not _BINARY_BYTE.search(await reply.peek(_SNIFF_BYTES)):
        raise _page_error()
    if await _is_message_instead(reply, ours):
        raise _page_error()
