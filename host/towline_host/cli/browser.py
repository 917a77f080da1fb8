"""`towline install`, `extension-path` and `try`."""

import argparse
import contextlib
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from towline.errors import InvalidInput
from towline.links import clean_url
from towline_host import folders
from towline_host.browsers.chromium import NoBrowser, find_chromium, has_display
from towline_host.browsers.extension import lay_out
from towline_host.browsers.launcher import write_launcher
from towline_host.browsers.registration import BROWSERS, Browser, register
from towline_host.browsers.trial import run_trial
from towline_host.cli.output import OK, CommandFailed, say

_PASTE_KEYS = "Cmd+Shift+G" if sys.platform == "darwin" else "Ctrl+L"
_STEPS = {
    "chromium": f"""
Now add the extension, once in each browser of the Chromium family:
  1. Open chrome://extensions and switch on Developer mode.
  2. Click "Load unpacked" and choose this folder ({_PASTE_KEYS} lets you paste it):
       {{folder}}
  3. Pin Towline in the toolbar's extensions menu.
If it is there already, click its reload button instead.""",
    "firefox": """
Now add the extension to Firefox:
  1. Open about:debugging#/runtime/this-firefox and click "Load Temporary Add-on".
  2. Choose manifest.json in this folder:
       {folder}
The extension is not signed, so Firefox keeps it only until it quits. docs/extension.md has the ways round that.""",
}


def install(arguments: argparse.Namespace) -> int:
    browsers = [_named(name) for name in arguments.browser or ()] or _present()
    with _state_folder() as state:
        launcher = write_launcher(state)
        extensions = {family: lay_out(state, family) for family in dict.fromkeys(b.family for b in browsers)}
        for browser in dict.fromkeys(browsers):
            register(browser, launcher)
            say(f"Registered Towline with {browser.title}.")
    for family, folder in extensions.items():
        for line in _STEPS[family].split("\n"):
            say(line.format(folder=folder))
    return OK


def extension_path(arguments: argparse.Namespace) -> int:
    with _state_folder() as state:
        say(str(lay_out(state, arguments.browser)))
    return OK


def try_it(arguments: argparse.Namespace) -> int:
    url = arguments.url and clean_url(arguments.url)
    # So that the browser is closed and its profile deleted, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        program = find_chromium()
        if not has_display():
            raise NoBrowser("There is no display to open a browser on. Without one, use `towline get URL`.")
        with _state_folder() as state:
            say("Opening Chromium in a scratch profile. Click a link to a large file, then the Towline icon.")
            run_trial(program, state, url)
    except NoBrowser as error:
        raise CommandFailed(str(error)) from None
    say("Unfinished downloads go on in the background: see `towline list`.")
    return OK


def _named(name: str) -> Browser:
    if name.lower() not in BROWSERS:
        raise InvalidInput(f"unknown browser {name!r}; choose from {', '.join(BROWSERS)}")
    return BROWSERS[name.lower()]


def _present() -> list[Browser]:
    if browsers := [browser for browser in BROWSERS.values() if browser.is_present]:
        return browsers
    raise CommandFailed(f"Found no supported browser. Name one with --browser: {', '.join(BROWSERS)}.")


@contextlib.contextmanager
def _state_folder() -> Iterator[Path]:
    """Also puts into words any file that cannot be written meanwhile."""
    try:
        state = Path(folders.state_folder())
        state.mkdir(0o700, parents=True, exist_ok=True)
        yield state
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandFailed(f"Cannot set up {error.filename or 'the browser'}: {error.strerror}.") from None
