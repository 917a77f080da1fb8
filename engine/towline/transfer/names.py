"""File names that are valid on every system and cannot leave their folder."""

import re
import sys
import unicodedata

from towline.links import name_behind
from towline.sources.base import Reply

MAX_NAME_BYTES = 255
FALLBACK_NAME = "download"

# Controls, lone surrogates, and the marks that can make "exe.txt" of "txt.exe".
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_SUFFIX = re.compile(r"(\.tar|\.part\d+|\.7z|\.zip)?\.\w{1,12}$", re.IGNORECASE)
# A server must not be able to plant one.
_LIKE_A_CHECKPOINT = re.compile(r"\.(towline(\.new)?)$", re.IGNORECASE)
_ORDINARY = re.compile(r"(?!(?i:con|prn|aux|nul|com|lpt|clock))\w([\w .()-]{0,200}\w)?", re.ASCII)


def safe_name(name: str) -> str:
    if _ORDINARY.fullmatch(name) and not _LIKE_A_CHECKPOINT.search(name):
        return name
    from pathvalidate import sanitize_filename

    name = _INVISIBLE.sub("", re.split(r"[/\\]", name.rstrip("/\\"))[-1])
    # A leading dot would hide the file, or make it a program's settings.
    name = fitted(unicodedata.normalize("NFC", name).strip(" ."), MAX_NAME_BYTES - 1)
    encoding = sys.getfilesystemencoding()  # Not UTF-8 under a legacy locale.
    name = name.encode(encoding, "replace").decode(encoding)
    name = sanitize_filename(name, "_", platform="universal", fs_encoding="utf-8").strip(" .")
    return _LIKE_A_CHECKPOINT.sub(r"_\1", fitted(name, MAX_NAME_BYTES)) or FALLBACK_NAME


def name_for(reply: Reply, url: str, chosen: str | None) -> str:
    name = chosen or reply.name or name_behind(url, reply.address)
    return safe_name(name or ("index.html" if reply.content_type == "text/html" else ""))


def fitted(name: str, max_bytes: int, mark: str = "") -> str:
    """Shorten the name to fit, keeping its extension, before which `mark` is put."""
    suffix = match[0] if (match := _SUFFIX.search(name)) else ""
    ending = mark + suffix
    stem = name.removesuffix(suffix).encode()[: max(0, max_bytes - len(ending.encode()))]
    return stem.decode(errors="ignore") + ending


def numbered(name: str, number: int, max_bytes: int = MAX_NAME_BYTES) -> str:
    return fitted(name, max_bytes, f" ({number})" if number else "")
