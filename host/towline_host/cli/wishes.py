"""The links and options that `get` and `add` share, checked before anything starts."""

import argparse
import os
from dataclasses import dataclass

from towline.checksums import Checksum
from towline.errors import InvalidInput
from towline.links import clean_url
from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.units import parse_rate
from towline_host import lists, text_files
from towline_host.cli import output
from towline_host.cli.arguments import full_path
from towline_host.lists import metalinks
from towline_host.lists.entries import Entry, join_headers, link_of, starts_as_link

_SHOWN_BAD_LINES = 100


@dataclass(slots=True)
class Wishes:
    entries: list[Entry]
    bad_lines: int
    connections: int
    speed_limit: int
    directory: str | None
    extract: bool
    password: str | None


def identity(entry: Entry) -> str:
    """The same link under another name or in another folder is another download."""
    return f"{entry.url} {entry.folder or ''}/{entry.name or ''}{entry.media or ''}"


def read_wishes(arguments: argparse.Namespace, default_folder: str | None = None) -> Wishes:
    entries = [entry for word in arguments.urls for entry in _entries_for(word)]
    listing = _read_list(arguments.input) if arguments.input else lists.Listing()
    given = entries + listing.entries
    entries = list({identity(entry): entry for entry in given}.values())
    if not entries:
        source = arguments.input and text_files.label(arguments.input)
        raise InvalidInput(f"no link in {source}" if source else "give a URL, or a list with -i")
    if len(entries) < len(given) and not arguments.quiet:
        output.complain(f"links that are given more than once are fetched once ({len(given) - len(entries)} left out)")
    for option, value in (("-o", arguments.output), ("--checksum", arguments.checksum), ("--mirror", arguments.mirror)):
        if value and len(entries) > 1:
            raise InvalidInput(f"{option} is for one link, and there are {len(entries)}")
    if arguments.output == "-":
        raise InvalidInput("-o takes a file's name; Towline writes out of order, so it cannot write to standard output")
    if arguments.output and (os.path.dirname(arguments.output) or arguments.output in (os.curdir, os.pardir)):
        raise InvalidInput("-o takes only a file's name; give the folder with -d")
    if not 1 <= arguments.connections <= MAX_CONNECTIONS_PER_HOST:
        raise InvalidInput(f"-x takes a number from 1 to {MAX_CONNECTIONS_PER_HOST}")
    headers = join_headers(arguments.header)
    checksum = str(Checksum.parse(arguments.checksum)) if arguments.checksum is not None else None
    mirrors, media = list(map(clean_url, arguments.mirror)), (arguments.quality or "").strip() or None
    for entry in entries:
        entry.name, entry.checksum = arguments.output or entry.name, checksum or entry.checksum
        entry.headers = headers | entry.headers
        entry.mirrors += mirrors
        entry.media = media
        if entry.mirrors or entry.media:
            link_of(entry)  # It raises where these do not go together.
    directory = full_path(arguments.dir or default_folder)
    limit, extract = parse_rate(arguments.limit_rate), arguments.extract or bool(arguments.password)
    return Wishes(entries, len(listing.problems), arguments.connections, limit, directory, extract, arguments.password)


def _entries_for(word: str) -> list[Entry]:
    if not starts_as_link(word.strip()):
        if word.lower().endswith(metalinks.SUFFIXES):
            return lists.read(word).entries
        if os.path.isfile(word):
            raise InvalidInput(f"{word} is a file; to read a list of links from it, write -i {word}")
    return [Entry(clean_url(word))]


def _read_list(path: str) -> lists.Listing:
    listing = lists.read(path)
    for number, cause in listing.problems[:_SHOWN_BAD_LINES]:
        output.complain(f"{text_files.label(path)}, line {number}: {cause}")
    if (more := len(listing.problems) - _SHOWN_BAD_LINES) > 0:
        output.complain(f"and {more} more bad lines")
    return listing
