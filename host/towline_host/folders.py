"""Where Towline keeps its own files. `TOWLINE_HOME` moves all of them into one folder."""

import os

import platformdirs


def _home() -> str | None:
    home = os.environ.get("TOWLINE_HOME")
    return os.path.abspath(os.path.expanduser(home)) if home else None


def state_folder() -> str:
    return _home() or platformdirs.user_state_dir("towline", appauthor=False)


def settings_file() -> str:
    return os.path.join(_home() or platformdirs.user_config_dir("towline", appauthor=False), "settings.toml")
