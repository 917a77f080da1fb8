"""Where this code is, and whether it is newer than a daemon's. The bridge uses this, so: standard library only.

An edition is a line of text that tells installations apart. The daemon records its own, and clients compare theirs.
"""

import os

_FILE = "daemon.edition"
_HERE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_IN_CLONE = os.path.basename(_HERE) == "host" and os.path.exists(os.path.join(_HERE, os.pardir, "pyproject.toml"))

ROOT = os.path.dirname(_HERE) if _IN_CLONE else _HERE
# An editable install has a copy of the data too, but that one goes stale.
DATA = ROOT if _IN_CLONE else os.path.join(ROOT, "towline_data")
_VERSION_FILE = os.path.join(ROOT, "engine" if _IN_CLONE else "", "towline", "__init__.py")
# Looking at every file would slow each command. git writes this log at each pull, and an installer makes
# this folder anew, even where it links the files from its cache.
_STAMP = os.path.join(ROOT, ".git", "logs", "HEAD") if _IN_CLONE else DATA


def current() -> str:
    """The version, the time of the last change, and the folder. All as on disk now, not as this process loaded it."""
    try:
        with open(_VERSION_FILE, "rb") as file:
            version = file.read().partition(b'__version__ = "')[2].partition(b'"')[0].decode()
        changed = max(os.stat(path).st_mtime_ns for path in (_VERSION_FILE, _STAMP) if os.path.exists(path))
    except (OSError, ValueError):  # It is being replaced just now.
        return ""
    return f"{version} {changed} {ROOT}"


def supersedes(edition: str, other: str) -> bool:
    """Never true both ways for two folders, so two installations cannot take turns for ever."""
    if edition == other or not (edition and other):
        return False
    try:
        (rank, root), (other_rank, other_root) = _parse(edition), _parse(other)
    except ValueError:
        return True
    # A daemon imports late, so it must not outlive its own files, even for a downgrade.
    return root == other_root or not os.path.isdir(other_root) or rank > other_rank


def _parse(edition: str) -> tuple[tuple[list[int], int], str]:
    version, changed, root = edition.split(" ", 2)
    numbers = version.removesuffix(version.lstrip("0123456789.")).strip(".")
    return ([int(number) for number in numbers.split(".")], int(changed)), root


def of_daemon(state: str) -> str:
    """The edition of the daemon that runs, or ran last. Empty once it has given way."""
    try:
        with open(os.path.join(state, _FILE), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def record(state: str, edition: str) -> None:
    """Only for the holder of the daemon's lock."""
    try:
        with open(os.open(os.path.join(state, _FILE), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(os.fsencode(edition))
    except OSError:  # A full disk must not keep the daemon from starting.
        pass
