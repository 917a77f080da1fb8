"""`towline get`: the queue in this process, unstored."""

import argparse
import logging
import os
from dataclasses import replace
from pathlib import Path

from towline.links import scheme_of
from towline.options import Options
from towline_host import folders, startup
from towline_host.cli.wishes import read_wishes
from towline_host.text_files import read_text


def get(arguments: argparse.Namespace) -> int:
    wishes = read_wishes(arguments, default_folder=os.curdir)
    options = _options()
    if wishes.speed_limit:
        options = replace(options, speed_limit=wishes.speed_limit)
    # Failures reach the user as sentences. TOWLINE_DEBUG adds the details.
    if os.environ.get("TOWLINE_DEBUG"):
        logging.basicConfig(level=logging.DEBUG, format="%(relativeCreated)6d %(message)s")
    else:
        logging.disable()
    startup.load_engine({scheme_of(entry.url) for entry in wishes.entries})
    from towline_host.cli.foreground import run_in_foreground

    return startup.run(run_in_foreground(wishes, options, quiet=arguments.quiet, as_json=arguments.json))


def _options() -> Options:
    path = folders.settings_file()
    if not os.path.lexists(path) or _concerns_only_the_daemon(path):
        return Options()  # Without importing pydantic, which would add a quarter to the start.
    from towline_host import settings

    return settings.load(Path(path)).options


def _concerns_only_the_daemon(path: str) -> bool:
    import tomllib

    try:
        return tomllib.loads(read_text(path)).keys() <= {"download_folder", "watch_folder", "clicks_wait"}
    except tomllib.TOMLDecodeError:
        return False
