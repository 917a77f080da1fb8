"""Text for the terminal, and exit codes."""

import argparse
import re
import sys

OK, FAILED, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class CommandFailed(Exception):
    pass


def printable(text: str) -> str:
    """Text from a server or a list must not steer the terminal."""
    return _CONTROL.sub("?", text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def as_json(value: object) -> None:
    import json

    print(json.dumps(value), flush=True)


def result(arguments: argparse.Namespace, value: object, sentence: str) -> int:
    if arguments.json:
        as_json(value)
    else:
        say(sentence)
    return OK


def table(titles: tuple[str, ...], rows: list[tuple[str, ...]], notes: list[str | None] | None = None) -> None:
    """The last column is not padded. A row's note goes beneath it."""
    widths = [max(len(row[column]) for row in (titles, *rows)) for column in range(len(titles) - 1)]
    for row, note in zip([titles, *rows], [None, *(notes or [None] * len(rows))], strict=True):
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=False)]
        sys.stdout.write(printable("  ".join([*cells, row[-1]])) + "\n")
        if note:
            sys.stdout.write(" " * (widths[0] + 2) + printable(note) + "\n")


def complain(text: str) -> None:
    print(f"towline: {printable(text)}", file=sys.stderr, flush=True)
