"""Text for the terminal, and exit codes."""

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


def complain(text: str) -> None:
    print(f"towline: {printable(text)}", file=sys.stderr, flush=True)
