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
        current = settings.change(path, {key: arguments.value})
        # A watch folder needs a daemon to watch it.
        if client := Client.connect() if name == "watch_folder" and current.watched else Client.if_running():
            client.call("get_settings")  # Makes it read the file now.
    else:
        current = settings.load(path)
    values = current.shown()
    if key and name not in values:
        if arguments.reset:
            return output.result(arguments, {}, f"{key} is removed.")
        settings.check_key(key)
    if arguments.json:
        output.as_json({name: values[name]} if key else values)
    elif key:
        output.say(_line(name, values[name]))
    else:
        output.say(f"# {path}")
        for name, value in values.items():
            where = f"  # {current.downloads}" if name == "download_folder" and not value else ""
            output.say(_line(name, value) + where)
    return OK


def _line(key: str, value: object) -> str:
    """With these separators, JSON is TOML."""
    return f"{key} = {json.dumps(value, ensure_ascii=False, separators=(', ', ' = '))}"
