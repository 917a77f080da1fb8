"""`towline password`. Passwords come from a prompt or standard input, never from arguments."""

import argparse

from towline.errors import InvalidInput
from towline_host.cli import output, wording
from towline_host.cli.client import Client
from towline_host.text_files import read_secret


def _typed() -> list[str]:
    """Spaces at either end are part of a password."""
    if not (passwords := [line for line in read_secret("Password: ").split("\n") if line.strip()]):
        raise InvalidInput("no password was given")
    return passwords


def give(arguments: argparse.Namespace) -> int:
    password, *more = _typed()
    if more:
        raise InvalidInput("give one password; `towline password add` takes several")
    result = Client.connect().call("give_password", item=arguments.id, password=password, remember=arguments.remember)
    return output.result(arguments, result, "Trying it now.")


def add(arguments: argparse.Namespace) -> int:
    return _report(arguments, "add_passwords", passwords=_typed())


def count(arguments: argparse.Namespace) -> int:
    return _report(arguments, "count_passwords")


def clear(arguments: argparse.Namespace) -> int:
    return _report(arguments, "clear_passwords")


def _report(arguments: argparse.Namespace, op: str, **fields: object) -> int:
    result = Client.connect().call(op, **fields)
    return output.result(arguments, result, f"The list has {wording.counted(result['count'], 'password')}.")
