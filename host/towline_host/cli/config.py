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
    name = key and key.partition(".")[0]
    if arguments.reset or arguments.value is not None:
        values = settings.change(path, {key: arguments.value}).shown()
        # A watch folder needs a daemon to watch it.
        if client := Client.connect() if name == "watch_folder" and values[name] else Client.if_running():
            client.call("get_settings")  # Makes it read the file now.
    else:
        values = settings.load(path).shown()
    if key and name not in values:
        if arguments.reset:
            return output.result(arguments, {}, f"{key} is removed.")
        raise InvalidInput(f"{key}: no such key")
    shown = {name: values[name]} if key else values
    if arguments.json:
        output.as_json(shown)
        return OK
    if not key:
        output.say(f"# {path}")
    for name, value in shown.items():
        output.say(f"{name} = {json.dumps(value, ensure_ascii=False, separators=(', ', ' = '))}")
    return OK
