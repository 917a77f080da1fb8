"""Runs a subcommand, and turns users' mistakes into a message and an exit code."""

import importlib
import io
import os
import sys

from towline.errors import InvalidInput
from towline_host.cli import output
from towline_host.cli.arguments import parser
from towline_host.cli.output import FAILED, INTERRUPTED, WRONG_USAGE, CommandFailed
from towline_host.endpoint import Unreachable


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = parser().parse_args()
    module, _, function = arguments.handler.partition(":")
    try:
        code = getattr(importlib.import_module(f"towline_host.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except InvalidInput as error:
        output.complain(str(error))
        code = WRONG_USAGE
    except (CommandFailed, Unreachable) as error:
        output.complain(str(error))
        code = FAILED
    except KeyboardInterrupt:
        code = INTERRUPTED
    except BrokenPipeError:  # As in `towline list | head`.
        code = FAILED
    # Everything is closed and flushed. Taking the interpreter apart would only cost time.
    os._exit(code)
