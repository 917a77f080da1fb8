"""The folders that Towline writes to."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from towline.units import MIB, format_size
from towline_host.diagnosis import Finding
from towline_host.settings import Settings

_LITTLE_SPACE = 1024 * MIB


def check_state(state: Path) -> Iterator[Finding]:
    yield _writable("State folder", state, "Or set TOWLINE_HOME to another folder, and run `towline install`.")
    if os.name != "nt" and os.path.isdir(state) and state.stat().st_mode & 0o022:
        text = "Other users can replace the files in it, and so the program that your browser starts."
        yield Finding("warning", "State folder", text, f"Run `chmod 700` on {state}.")


def check_downloads(current: Settings) -> Iterator[Finding]:
    yield _writable("Downloads", current.downloads, "Or choose another: `towline config download_folder FOLDER`.")
    for name in current.folders_by_type:
        yield _writable("Type folder", current.type_folder(name), "Or change folders_by_type in the settings.")
    if current.watched:
        yield _writable("Watch folder", current.watched, "Or choose another: `towline config watch_folder FOLDER`.")


def _writable(subject: str, folder: Path, alternative: str) -> Finding:
    nearest = next((path for path in (folder, *folder.parents) if os.path.lexists(path)), folder)
    try:
        # Only a write shows read-only mounts, quotas and access lists.
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"x")
        free = shutil.disk_usage(nearest).free
    except OSError as error:
        cure = f"Make {folder} a folder that you can write to. {alternative}"
        return Finding("fault", subject, f"Cannot write to {folder}: {error.strerror}.", cure)
    text = f"{folder} ({'' if nearest == folder else 'not made yet; '}{format_size(free)} free)"
    if free < _LITTLE_SPACE:
        return Finding("warning", subject, text, f"Free some space. {alternative}")
    return Finding("ok", subject, text)
