"""Hands a file to the desktop: open it, or show it in its folder. Every call blocks."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from towline.errors import InvalidInput


def _launch(*command: str | Path) -> None:
    if not shutil.which(command[0]):
        raise InvalidInput(f"{command[0]} is not installed, so Towline cannot open files")
    nowhere = subprocess.DEVNULL
    child = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
    threading.Thread(target=child.wait, daemon=True).start()


def open_file(path: Path) -> None:
    if not path.exists():
        raise InvalidInput(f"{path} is no longer there")
    if sys.platform == "win32":
        os.startfile(path)
    else:
        _launch("open" if sys.platform == "darwin" else "xdg-open", path)


def reveal(path: Path) -> None:
    if not path.exists():
        open_file(path.parent)
    elif sys.platform == "win32":
        _launch("explorer", "/select,", path)
    elif sys.platform == "darwin":
        _launch("open", "-R", path)
    elif not _ask_file_manager(path):
        open_file(path.parent)


def _ask_file_manager(path: Path) -> bool:
    name = "org.freedesktop.FileManager1"
    call = [f"--dest={name}", "/org/freedesktop/FileManager1", f"{name}.ShowItems"]
    command = ["dbus-send", "--session", "--print-reply", *call, f"array:string:{path.as_uri()}", "string:"]
    try:
        return subprocess.run(command, capture_output=True, timeout=5).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
