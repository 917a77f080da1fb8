"""Runs a subcommand, and turns users' mistakes into a message and an exit code."""

import gc
import importlib
import io
import os
import sys

from towline.errors import InvalidInput
from towline_host.cli import output
from towline_host.cli.arguments import parse
from towline_host.cli.output import FAILED, INTERRUPTED, WRONG_USAGE, CommandFailed
from towline_host.endpoint import Unreachable


def main() -> None:
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        # Or no file with an accent in its name could be written, by this process or by a daemon that it starts.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    gc.set_threshold(10_000)  # At the usual 700, it would keep looking through imports and listings for nothing.
    _prepare_streams()
    try:
        arguments = parse(sys.argv[1:])
        module, _, function = arguments.handler.partition(":")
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
    except OSError as error:  # Such as a full disk behind standard output.
        output.complain(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
        code = FAILED
    # Everything is closed and flushed. Taking the interpreter apart would only cost time.
    os._exit(code)


def _prepare_streams() -> None:
    """A closed stream, as after `>&-`, is filled, or the first download's file would get its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
