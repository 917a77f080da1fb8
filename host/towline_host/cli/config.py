"""`towline config`. It works on the file, so it can mend one that keeps the daemon from starting."""

import argparse
import json
from pathlib import Path

from towline.errors import InvalidInput
from towline_host import folders, settings
from towline_host.cli import output
from towline_host.cli.client import Client
from towline_host.cli.output import OK


def config(arguments: argparse.Namespace) -> int:
    path, key = Path(folders.settings_file()), arguments.key
    if arguments.reset and (not key or arguments.value is not None):
        raise InvalidInput("--reset takes a key and no value")
    if arguments.reset or arguments.value is not None:
        values = settings.change(path, {key: arguments.value}).shown()
        if client := Client.if_running():
            client.call("get_settings")  # Makes it read the file now.
    else:
        values = settings.load(path).shown()
        if key and key not in values:
            raise InvalidInput(f"{key}: no such key")
    if not key:
        output.say(f"# {path}")
    for name, value in values.items():
        if key in (None, name):
            output.say(f"{name} = {json.dumps(value, ensure_ascii=False)}")
    return OK
