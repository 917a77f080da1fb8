"""The record, beside a part file, of which of its bytes are flushed. See docs/formats.md."""

import errno
import json
import os
import stat
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from towline.checksums import DIGEST_SIZES
from towline.sources.base import Identity
from towline.system import files
from towline.transfer.planner import UNBOUNDED
from towline.transfer.seams import OVERLAP, Seam
from towline.transfer.spans import Span

VERSION = 1
SUFFIX = ".part.towline"
_DRAFT_SUFFIX = ".new"
_MAX_BYTES = 16 << 20


class Finished(NamedTuple):
    """The file as it is about to be renamed. With it, a crash just after the rename is not a loss."""

    name: str
    size: int
    modified_ns: int
    verified: str | None


class Contribution(NamedTuple):
    """One mirror's part in the held bytes."""

    identity: Identity
    gave: list[Span]
    agrees: bool
    """It has the version of the file that is held."""


@dataclass(slots=True)
class Checkpoint:
    link: str
    """A hash of the link."""
    place: str = ""
    """A hash of the link without its secrets, which a freshly signed link shares."""
    identity: Identity = field(default_factory=Identity)
    ranges: bool = False
    held: list[Span] = field(default_factory=list)
    seams: list[Seam] = field(default_factory=list)
    finished: Finished | None = None
    mirrors: dict[str, Contribution] = field(default_factory=dict)
    """By a hash of each one's address."""


def _line(record: object) -> bytes:
    text = json.dumps(record, separators=(",", ":")).encode()
    return b"%b %08x\n" % (text, zlib.crc32(text))


def _record(line: bytes) -> Any:
    text, _, crc = line.rpartition(b" ")
    return json.loads(text) if crc == b"%08x" % zlib.crc32(text) else None


def _fields(identity: Identity) -> dict[str, object]:
    return {name: getattr(identity, name) for name in Identity.__dataclass_fields__}


def _typed(value: Any, *kinds: type | None) -> Any:
    """A right CRC shows only that the line is whole, not who wrote it."""
    if (None if value is None else type(value)) not in kinds or (type(value) is int and not 0 <= value < UNBOUNDED):
        raise ValueError
    return value


def _identity(fields: Any) -> Identity:
    identity = Identity(**fields)
    _typed(identity.size, int, None)
    _typed(identity.content_type, str)
    for text in (identity.etag, identity.modified, identity.coding, identity.name):
        _typed(text, str, None)
    for algorithm, value in _typed(identity.digests, dict).items():
        if algorithm not in DIGEST_SIZES or not isinstance(value, str):
            raise ValueError
    return identity


def _spans(pairs: Any, size: int | None) -> list[Span]:
    spans = [(_typed(start, int), _typed(end, int)) for start, end in pairs]
    edges = [edge for span in spans for edge in span] + ([] if size is None else [size])
    if edges != sorted(edges):
        raise ValueError
    return spans


def _seam(start: Any, end: Any, fingerprint: Any) -> Seam:
    if not 0 < _typed(end, int) - _typed(start, int) <= OVERLAP:
        raise ValueError
    return Seam(start, end, _typed(fingerprint, str))


def _finished(name: Any, size: Any, modified_ns: Any, verified: Any) -> Finished:
    if os.path.basename(_typed(name, str)) != name or name in ("", ".", "..") or "\0" in name:
        raise ValueError
    return Finished(name, _typed(size, int), int(modified_ns), _typed(verified, str, None))


def encode(checkpoint: Checkpoint) -> bytes:
    mirrors = {key: (_fields(identity), gave, agrees) for key, (identity, gave, agrees) in checkpoint.mirrors.items()}
    return _line(
        {
            "version": VERSION,
            "link": checkpoint.link,
            "place": checkpoint.place,
            "identity": _fields(checkpoint.identity),
            "ranges": checkpoint.ranges,
            "held": checkpoint.held,
            "seams": [(seam.start, seam.end, seam.fingerprint) for seam in checkpoint.seams],
            **({"mirrors": mirrors} if mirrors else {}),
        }
    )


def decode(data: bytes) -> Checkpoint | None:
    """None if it is damaged. A newer version's reads as some other link's, and so is left alone."""
    try:
        record, *notes = (_record(line) for line in data.splitlines())
        if record["version"] != VERSION:
            return Checkpoint(link="")
        identity = _identity(record["identity"])
        return Checkpoint(
            _typed(record["link"], str),
            _typed(record["place"], str),
            identity,
            _typed(record["ranges"], bool),
            _spans(record["held"], identity.size),
            [_seam(*seam) for seam in record["seams"]],
            _finished(*notes[-1]) if notes and notes[-1] else None,
            {
                key: Contribution(_identity(its), _spans(gave, identity.size), _typed(agrees, bool))
                for key, (its, gave, agrees) in _typed(record.get("mirrors", {}), dict).items()
            },
        )
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return None


def load(path: Path) -> Checkpoint | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a pipe would block.
            return None
        with open(path, "rb") as file:
            return decode(file.read(_MAX_BYTES))
    except FileNotFoundError:
        return None


def _write(path: str | Path, data: bytes, mode: int, *, flush: bool) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | files.OPEN_FLAGS | mode, 0o666), "wb") as file:
        file.write(data)
        if flush:
            file.truncate()
            files.flush(file.fileno())


def create(path: Path, checkpoint: Checkpoint) -> None:
    """The first one claims no bytes, so it needs no flush."""
    _write(path, encode(checkpoint), os.O_TRUNC, flush=False)


def save(path: Path, checkpoint: Checkpoint) -> None:
    draft, data = f"{path}{_DRAFT_SUFFIX}", encode(checkpoint)
    try:
        _write(draft, data, os.O_TRUNC, flush=True)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        # On a full disk the old one's block is the only room. Its CRC gives away a torn write.
        Path(draft).unlink(missing_ok=True)
        _write(path, data, 0, flush=True)
    else:
        os.replace(draft, path)


def note_finished(path: Path, finished: Finished) -> None:
    _write(path, _line(finished), os.O_APPEND, flush=False)


def delete(path: Path) -> None:
    Path(f"{path}{_DRAFT_SUFFIX}").unlink(missing_ok=True)
    path.unlink(missing_ok=True)
