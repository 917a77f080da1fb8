"""`towline completion`."""

import argparse

import shtab

from towline_host.cli.arguments import parser
from towline_host.cli.output import OK


def completion(arguments: argparse.Namespace) -> int:
    print(shtab.complete(parser(files=shtab.FILE, folders=shtab.DIRECTORY), arguments.shell))
    return OK
