"""Text for the terminal, and exit codes."""

import argparse
import functools
import re
import shutil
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


def table(
    titles: tuple[str, ...],
    rows: list[tuple[str, ...]],
    notes: list[str | None] | None = None,
    *,
    spare: tuple[str, ...] = (),
) -> None:
    """The last column is never cut. A narrow terminal loses the `spare` ones, in that order. Notes go beneath rows."""
    widths = {column: max(len(row[column]) for row in (titles, *rows)) + 2 for column in range(len(titles) - 1)}
    if screen := _screen_width():
        wanted = min(screen // 3, max(len(row[-1]) for row in (titles, *rows)))
        for title in spare:
            if sum(widths.values()) + wanted > screen:
                del widths[titles.index(title)]
    for row, note in zip([titles, *rows], [None, *(notes or [None] * len(rows))], strict=True):
        line = "".join(row[column].ljust(width) for column, width in widths.items()) + row[-1]
        sys.stdout.write(printable(line) + "\n")
        if note:
            paragraph(" " * next(iter(widths.values()), 2), note)


def paragraph(lead: str, text: str) -> None:
    """On a terminal, text that runs over goes on beneath its own start. Paths stay whole, to be copied."""
    text = printable(text)
    if (screen := _screen_width()) and len(lead) + len(text) > screen:
        import textwrap

        indent = " " * (len(lead) if len(lead) <= screen // 3 else 2)
        lead = lead if lead.strip() else indent
        print(
            textwrap.fill(
                text,
                screen,
                break_long_words=False,
                break_on_hyphens=False,
                initial_indent=lead,
                subsequent_indent=indent,
            )
        )
    else:
        print(lead + text)


@functools.cache
def _screen_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def complain(text: str) -> None:
    print(f"towline: {printable(text)}", file=sys.stderr, flush=True)
