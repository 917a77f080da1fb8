"""`towline completion`."""

import argparse
from typing import Any

import shtab

from towline_host.cli.arguments import Parser, root_parser
from towline_host.cli.grammar import COMMANDS, add_subcommands
from towline_host.cli.output import OK

_PATHS: dict[object, object] = {"FILE": shtab.FILE, "DIR": shtab.DIRECTORY}


class _MarksPaths(Parser):
    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        argument = super().add_argument(*names, **options)
        if kind := _PATHS.get(argument.metavar):
            vars(argument)["complete"] = kind
        return argument


def completion(arguments: argparse.Namespace) -> int:
    root = root_parser(_MarksPaths)
    add_subcommands(root, COMMANDS.values(), "COMMAND")
    print(shtab.complete(root, arguments.shell))
    return OK
