"""The links and options that `get` and `add` share, checked before anything starts."""

import argparse
import os
import sys
from dataclasses import dataclass

from towline.checksums import Checksum
from towline.errors import InvalidInput
from towline.links import clean_headers, clean_url, parse_header
from towline.options import MAX_CONNECTIONS_PER_HOST
from towline.units import parse_rate
from towline_host.cli import output

_MAX_LIST_BYTES = 32 << 20


@dataclass(slots=True)
class Wishes:
    urls: list[str]
    bad_lines: int
    headers: dict[str, str]
    name: str | None
    checksum: Checksum | None
    connections: int
    speed_limit: int
    directory: str | None


def read_headers(lines: list[str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in map(parse_header, lines):
        name = name.title()
        headers[name] = f"{headers[name]}{'; ' if name == 'Cookie' else ', '}{value}" if name in headers else value
    return clean_headers(headers)


def read_wishes(arguments: argparse.Namespace) -> Wishes:
    urls = [clean_url(url) for url in arguments.urls]
    listed, bad_lines = _read_list(arguments.input) if arguments.input else ([], 0)
    urls = list(dict.fromkeys(urls + listed))
    if not urls:
        raise InvalidInput(f"no link in {arguments.input}" if arguments.input else "give a URL, or a list with -i")
    for option, given in (("-o", arguments.output), ("--checksum", arguments.checksum)):
        if given and len(urls) > 1:
            raise InvalidInput(f"{option} is for one link, and there are {len(urls)}")
    if arguments.output and os.path.basename(arguments.output) != arguments.output:
        raise InvalidInput("-o takes only a file's name; give the folder with -d")
    if not 1 <= arguments.connections <= MAX_CONNECTIONS_PER_HOST:
        raise InvalidInput(f"-x takes a number from 1 to {MAX_CONNECTIONS_PER_HOST}")
    return Wishes(
        urls,
        bad_lines,
        read_headers(arguments.header),
        arguments.output,
        Checksum.parse(arguments.checksum) if arguments.checksum is not None else None,
        arguments.connections,
        parse_rate(arguments.limit_rate),
        os.path.abspath(os.path.expanduser(arguments.dir)) if arguments.dir else None,
    )


def _read_list(path: str) -> tuple[list[str], int]:
    """One link a line. A bad line is reported, and the rest go on."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, encoding="utf-8-sig") as file:
            text = file.read(_MAX_LIST_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > _MAX_LIST_BYTES:
        raise InvalidInput(f"{path} is over {_MAX_LIST_BYTES >> 20} MiB")
    urls, bad_lines = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and not line.lstrip().startswith("#"):
                urls.append(clean_url(line))
        except InvalidInput as error:
            output.complain(f"{path}, line {number}: {error}")
            bad_lines += 1
    return urls, bad_lines
