"""Reads checksum manifests: SFV, and the GNU and BSD forms of `sha256sum` and its kin."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from towline.checksums import DIGEST_SIZES, Checksum
from towline.errors import InvalidInput
from towline.units import MIB

MAX_BYTES = 16 * MIB
_MAX_LINE = 8192
_BSD = re.compile(r"(?P<algorithm>[\w-]+) ?\((?P<path>.+)\) ?= ?(?P<value>[0-9a-f]+)", re.IGNORECASE)
_GNU = re.compile(r"(?P<value>[0-9a-f]{32,128})(?:[ \t]+[*^]?(?P<path>.+))?", re.IGNORECASE)
_SFV = re.compile(r"(?P<path>.*\S)[ \t]+(?:0x|\$)?(?P<value>[0-9a-f]{8})", re.IGNORECASE)
# These write digests as long as SHA-256's or SHA-512's.
_OTHER_HASHES = re.compile(r"sha3[-_]|blake|b[23]sum", re.IGNORECASE)


class Entry(NamedTuple):
    folders: tuple[str, ...]
    checksum: Checksum


class Manifest:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self._entries: defaultdict[str, dict[str, list[Entry]]] = defaultdict(dict)
        """By the file's folded name, and then by its name as written."""
        # Names in an old code page match no file, and must not cost the other lines.
        lines = re.split("[\r\n\0]", data.decode(json.detect_encoding(data), "replace"))
        for line in lines:
            if len(line) <= _MAX_LINE and (found := _parse_line(line.strip(" \t\x1a\ufeff"), name)):
                *folders, file = unicodedata.normalize("NFC", found[0]).replace("\\", "/").split("/")
                entry = Entry(tuple(folder.casefold() for folder in folders if folder not in ("", ".")), found[1])
                self._entries[file.casefold()].setdefault(file, []).append(entry)

    @classmethod
    def read(cls, name: str, path: str) -> "Manifest":
        """It blocks, and raises InvalidInput with the reason why the file verifies nothing."""
        try:
            with open(path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InvalidInput(f"it cannot be read ({error.strerror})") from None
        if len(data) > MAX_BYTES:
            raise InvalidInput(f"it is over {MAX_BYTES // MIB} MiB")
        if not (manifest := cls(name, data))._entries:
            raise InvalidInput("it holds no checksum that Towline can read")
        return manifest

    @property
    def names(self) -> Iterable[str]:
        """Case-folded."""
        return self._entries.keys()

    def checksum_for(self, name: str, beneath: Sequence[str] = (), in_link: Sequence[str] = ()) -> Checksum | None:
        """`beneath` leads from the manifest's folder to the file's. None where the name stays ambiguous."""
        spellings = self._entries.get(name.casefold(), {})
        entries = spellings.get(name) or [entry for listed in spellings.values() for entry in listed]
        entries = [entry for entry in entries if _ends_with(entry.folders, beneath)]
        if len({entry.folders for entry in entries}) > 1:
            entries = [entry for entry in entries if _ends_with(beneath or in_link, entry.folders)]
            deepest = max((len(entry.folders) for entry in entries), default=0)
            entries = [entry for entry in entries if len(entry.folders) == deepest]
        best = max((strength(entry.checksum) for entry in entries), default=0)
        checksums = {entry.checksum for entry in entries if strength(entry.checksum) == best}
        return checksums.pop() if len(checksums) == 1 else None


def _ends_with(folders: Sequence[str], ending: Sequence[str]) -> bool:
    return "/".join(["", *folders]).casefold().endswith("/".join(["", *ending]).casefold())


def strength(checksum: Checksum) -> int:
    return DIGEST_SIZES[checksum.algorithm]


def _parse_line(line: str, manifest_name: str) -> tuple[str, Checksum] | None:
    is_sfv = ".sfv" in manifest_name.lower()
    if line.startswith(";" if is_sfv else (";", "#")):
        return None
    # GNU marks a line whose name has escapes with a backslash.
    escaped, line = line.startswith("\\") and not is_sfv, line if is_sfv else line.removeprefix("\\")
    if is_sfv and (match := _SFV.fullmatch(line)):
        text = f"crc32={match['value']}"
    elif match := _BSD.fullmatch(line):
        text = f"{match['algorithm'].upper().replace('SHA2-', 'SHA')}={match['value']}"
    elif (match := _GNU.fullmatch(line)) and not _OTHER_HASHES.search(manifest_name):
        text = match["value"]
    else:
        return None
    path = match["path"]
    if path in (None, "-"):  # `a.iso.sha256` may hold the digits alone.
        path = re.sub(r"\.\w[\w-]*(\.txt)?$", "", manifest_name, count=1, flags=re.IGNORECASE)
    try:
        return (path.replace("\\\\", "\\") if escaped else path).strip('"'), Checksum.parse(text)
    except InvalidInput:
        return None
