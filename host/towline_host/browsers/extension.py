"""Lays the extension out as a folder that a browser can load."""

import base64
import hashlib
from pathlib import Path

import towline
from towline_host.browsers import files

_TEMPLATE = "chromium-extension"


def extension_id() -> str:
    """Chromium derives it from the manifest's key, so it is the same in every folder."""
    digest = hashlib.sha256(base64.b64decode(files.template(_TEMPLATE)["key"])).hexdigest()
    return "".join(chr(ord("a") + int(digit, 16)) for digit in digest[:32])


def lay_out(parent: Path) -> Path:
    """Make or refresh the folder, and return it."""
    source, folder = files.shipped("extension"), parent / "chromium-extension"
    wanted = {folder / path.relative_to(source): path.read_bytes() for path in source.rglob("*") if path.is_file()}
    wanted[folder / "manifest.json"] = files.as_json(files.template(_TEMPLATE) | {"version": towline.__version__})
    for path, content in wanted.items():
        files.put(path, content)
    for path in folder.rglob("[!.]*"):
        if path.is_file() and path not in wanted:
            path.unlink(missing_ok=True)
    return folder
