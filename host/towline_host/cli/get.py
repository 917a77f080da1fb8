"""`towline get`: the queue in this process, unstored."""

import argparse
import logging
import os
from dataclasses import replace
from pathlib import Path

from towline.options import Options
from towline_host import folders, startup
from towline_host.cli.wishes import read_wishes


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
    startup.load_engine(http=not all(entry.url.startswith(("ftp", "sftp")) for entry in wishes.entries))
    from towline_host.cli.foreground import run_in_foreground

    return startup.run(run_in_foreground(wishes, options, quiet=arguments.quiet, as_json=arguments.json))


def _options() -> Options:
    path = Path(folders.settings_file())
    if not os.path.exists(path):
        return Options()  # Without importing pydantic.
    from towline_host import settings

    return settings.load(path).options
