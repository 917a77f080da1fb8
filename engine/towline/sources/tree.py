"""Walks a folder on a server, to any depth within the limits, and names its files."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple
from urllib.parse import quote

from towline.errors import DownloadError, ErrorKind
from towline.links import Link
from towline.listing import Member

MAX_FILES = 100_000
MAX_FOLDERS = 10_000
MAX_DEPTH = 32

Steps = tuple[bytes, ...]
"""The way from the link's folder down to another."""


class Entry(NamedTuple):
    name: bytes
    is_folder: bool
    unique: str | None = None
    """Where a server shows a link as the folder that it leads to, this is the same for both."""


Listing = list[Entry] | DownloadError
Reader = Callable[[list[Steps]], Awaitable[list[Listing]]]


def too_many(what: str) -> DownloadError:
    return DownloadError(ErrorKind.UNSUPPORTED, f"The folder has more than {what}. Add its parts one by one.")


def readable(name: bytes) -> str:
    """Names are bytes on the wire. Those that are not UTF-8 are nearly always Latin-1."""
    try:
        return name.decode()
    except UnicodeDecodeError:
        return name.decode("latin-1")


async def walk(link: Link, unique: str | None, read: Reader, at_once: int) -> list[Member]:
    """The files of each folder by name, and then its subfolders. `read` is given up to `at_once` folders."""
    found: list[tuple[Steps, bytes]] = []
    waiting: list[tuple[Steps, frozenset[str | None]]] = [((), frozenset({unique}))]
    folders = 0
    while waiting:
        batch = waiting[-at_once:]
        del waiting[-at_once:]
        for (steps, ancestors), listing in zip(batch, await read([steps for steps, _ in batch]), strict=True):
            if isinstance(listing, DownloadError):
                if not steps:
                    raise listing
                # It fails as a download of its own, so that the gap shows and the rest arrives.
                found.append((steps, b""))
                continue
            for name, entry in {entry.name: entry for entry in listing if _is_plain(entry.name)}.items():
                if not entry.is_folder:
                    found.append((steps, name))
                elif not (entry.unique and entry.unique in ancestors):
                    waiting.append(((*steps, name), ancestors | {entry.unique}))
                    folders += 1
            _check_limits(len(found), folders, len(steps))
    if not found:
        raise DownloadError(ErrorKind.UNSUPPORTED, "The folder holds no files.")
    return [_member(link, (*steps, name)) for steps, name in sorted(found)]


async def unless_unreadable(listing: Awaitable[list[Entry]]) -> Listing:
    try:
        return await listing
    except DownloadError as error:
        if error.kind not in (ErrorKind.FORBIDDEN, ErrorKind.NOT_FOUND):
            raise
        return error


def _check_limits(files: int, folders: int, depth: int) -> None:
    for count, limit, what in (
        (files, MAX_FILES, "files"),
        (folders, MAX_FOLDERS, "folders"),
        (depth, MAX_DEPTH, "levels"),
    ):
        if count > limit:
            raise too_many(f"{limit:,} {what}")


def _member(link: Link, steps: Steps) -> Member:
    url = link.url.removesuffix("/") + "".join(f"/{quote(step, safe='')}" for step in steps)
    return Member(Link(url, link.headers), "/".join(map(readable, steps)))


def _is_plain(name: bytes) -> bool:
    return name not in (b"", b".", b"..") and b"/" not in name
