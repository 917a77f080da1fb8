"""`towline install`, `uninstall`, `extension-path` and `try`."""

import argparse
import contextlib
import shutil
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from towline.errors import InvalidInput
from towline.links import clean_url
from towline_host import endpoint, folders
from towline_host.browsers import files, login, receipt, sandboxes
from towline_host.browsers.catalog import BROWSERS, Browser
from towline_host.browsers.chromium import NoBrowser, find_chromium, has_display
from towline_host.browsers.extension import FAMILIES, add_on_in, folder_in, lay_out
from towline_host.browsers.launcher import launcher_in, write_launcher
from towline_host.browsers.registration import register, unregister
from towline_host.browsers.trial import run_trial
from towline_host.cli.client import Client
from towline_host.cli.output import FAILED, OK, CommandFailed, complain, say

_PASTE_KEYS = "Cmd+Shift+G" if sys.platform == "darwin" else "Ctrl+L"
_STEPS = {
    "chromium": f"""
Now add the extension, once in each browser of the Chromium family:
  1. Open chrome://extensions and switch on Developer mode.
  2. Click "Load unpacked" and choose this folder ({_PASTE_KEYS} lets you paste it):
       {{folder}}
  3. Pin Towline in the toolbar's extensions menu.""",
    "firefox": """
Now add the extension to Firefox:
  1. Open about:debugging#/runtime/this-firefox and click "Load Temporary Add-on".
  2. Choose manifest.json in this folder:
       {folder}
     As a Snap or Flatpak, Firefox needs this file instead:
       {add_on}
It is not signed, so release Firefox keeps it only until it quits. ESR and
Developer Edition keep that file for good, once xpinstall.signatures.required is
false in about:config. Towline's docs/install.md says how to have it signed.""",
}


def install(arguments: argparse.Namespace) -> int:
    named = [_named(name) for name in arguments.browser or ()]
    browsers = list(dict.fromkeys(named)) or [browser for browser in BROWSERS.values() if browser.can_reach_host]
    for browser, problem, cure in sandboxes.obstacles():
        if browser in named or not named:
            complain(f"{browser.title}: {problem} {cure}")
    if not browsers and arguments.start_at_login is None:
        raise CommandFailed(f"Found no supported browser. Name one with --browser: {', '.join(BROWSERS)}.")
    with _state_folder() as state:
        launcher = write_launcher(state)
        done = [browser for browser in browsers if _register(browser, launcher)]
        receipt.write(state, (browser.name for browser in done))
        receipt.refresh_extensions(state)
        extensions = {family: lay_out(state, family) for family in FAMILIES if any(b.family == family for b in done)}
        _set_login_item(arguments.start_at_login)
    if running := endpoint.connect_if_running(str(state)):
        running.close()
        endpoint.connect(str(state)).close()  # An older daemon gives way.
    for family, folder in extensions.items():
        for line in _STEPS[family].split("\n"):
            say(line.format(folder=folder, add_on=add_on_in(state)))
    if done:
        print("\nIf the extension cannot find Towline, run `towline doctor`.")
    return OK if done == browsers else FAILED


def _register(browser: Browser, launcher: Path) -> bool:
    """One browser's unwritable folder does not cost the others their registration."""
    try:
        register(browser, launcher)
    except OSError as error:
        complain(f"Cannot set up {browser.title}: {error.filename or 'the registry'}: {error.strerror}.")
        return False
    say(f"Registered Towline with {browser.title}.")
    return True


def _set_login_item(wanted: bool | None) -> None:
    """With None, a login item that exists is pointed at this installation, and none is made."""
    if wanted or (wanted is None and login.is_enabled()):
        login.enable()
        say("Unfinished downloads will go on when you log in.")
    elif login.disable():
        say("Towline no longer starts when you log in.")


def uninstall(arguments: argparse.Namespace) -> int:
    state = Path(folders.state_folder())
    with _in_words("remove"):
        registered = receipt.read(state).browsers_in_use()
        for browser in BROWSERS.values():
            unregister(browser, state)
            if browser in registered:
                say(f"Removed Towline from {browser.title}.")
        _set_login_item(False)
        for path in (launcher_in(state), add_on_in(state), state / receipt.FILE):
            files.remove(path)
        for folder in filter(Path.is_dir, (folder_in(state, family) for family in FAMILIES)):
            shutil.rmtree(folder)
    if Client.stop_daemon():
        say("Stopped the daemon.")
    if registered:
        say("Now remove the extension on each browser's page of extensions.")
    else:
        say("Towline was not registered with any browser.")
    say(f"Your downloads stay, and so do the queue in {state} and the settings in {folders.settings_file()}.")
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


@contextlib.contextmanager
def _state_folder() -> Iterator[Path]:
    with _in_words("set up"):
        state = Path(folders.state_folder())
        state.mkdir(0o700, parents=True, exist_ok=True)
        yield state


@contextlib.contextmanager
def _in_words(verb: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandFailed(f"Cannot {verb} {error.filename or 'the browser'}: {error.strerror}.") from None
