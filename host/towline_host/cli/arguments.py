"""Reads the command line. With argparse, because the alternatives alone take half of the time that `list` may."""

import argparse
import os

import towline
from towline.errors import InvalidInput
from towline_host.cli.grammar import COMMANDS, GROUPS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        raise InvalidInput(f"{message}. See `{self.prog} --help`.")


def root_parser(kind: type[Parser] = Parser) -> Parser:
    root = kind(
        prog="towline",
        usage="towline COMMAND ...",
        description="A fast download manager that does not lose bytes.",
        epilog="Start with `towline get URL`, or `towline install` for your browser. Each command has its own --help.",
    )
    root.add_argument("-V", "--version", action="version", version=f"towline {towline.__version__}")
    return root


def parse(words: list[str]) -> argparse.Namespace:
    """Exits after --help or --version, and raises InvalidInput on wrong usage."""
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    elif words[:1] == ["--json"] and words[1:]:
        words = [words[1], "--json", *words[2:]]
    if not words or words[0] not in COMMANDS:
        _without_command(words)
    name, *rest = words
    command = COMMANDS[name]
    parser = command.declare(Parser(prog=f"towline {name}", description=command.description))
    arguments, unknown = parser.parse_known_args(rest, argparse.Namespace(command=name, json=False))
    # As in `get URL -q URL`. This way is slower, and argparse has it only for a command without subcommands.
    if unknown and "action" not in arguments:
        arguments, unknown = parser.parse_known_intermixed_args(rest, argparse.Namespace(command=name, json=False))
    if unknown:
        from towline_host.cli import hints

        parser.error(hints.unknown_arguments(name, unknown))
    return arguments


def _without_command(words: list[str]) -> "NoReturn":
    root = root_parser()
    # As arguments, the commands are laid out by argparse, under headings, to the terminal's width.
    for title, commands in GROUPS.items():
        group = root.add_argument_group(title)
        for command in commands:
            group.add_argument(command.name, nargs="?", help=command.help)
    if not words:
        root.exit(2, root.format_help())
    root.parse_known_args(words[:1])
    from towline_host.cli import hints

    root.error(hints.unknown_command(words[0]))


def full_path(typed: str | None) -> str | None:
    """The daemon has another current folder, and a shell leaves the ~ in `--dir=~/iso`."""
    try:
        return os.path.abspath(os.path.expanduser(typed)) if typed else None
    except FileNotFoundError:
        raise InvalidInput("the current folder has been deleted; go to another, or give -d a full path") from None


def place(arguments: argparse.Namespace) -> dict[str, str | None]:
    """--top, --bottom or --before, as a request's fields."""
    return {"to": arguments.to or "bottom", "before": arguments.before}
