"""Lays the extension out as a folder that a browser can load."""

import base64
import hashlib
from pathlib import Path
from typing import Any, Literal

import towline
from towline_host.browsers import files

Family = Literal["chromium", "firefox"]


def manifest(family: Family) -> dict[str, Any]:
    shared, own = files.template("extension"), files.template(f"{family}-extension")
    permissions = sorted(shared["permissions"] + own.get("permissions", []))
    return shared | own | {"permissions": permissions, "version": towline.__version__}


def extension_id(family: Family = "chromium") -> str:
    """Chromium derives it from the manifest's key, so it is the same in every folder."""
    if family == "firefox":
        return str(manifest(family)["browser_specific_settings"]["gecko"]["id"])
    digest = hashlib.sha256(base64.b64decode(manifest(family)["key"])).hexdigest()
    return "".join(chr(ord("a") + int(digit, 16)) for digit in digest[:32])


def lay_out(parent: Path, family: Family = "chromium") -> Path:
    """Make or refresh the folder, and return it."""
    source, folder = files.shipped("extension"), parent / f"{family}-extension"
    wanted = {folder / path.relative_to(source): path.read_bytes() for path in source.rglob("*") if path.is_file()}
    wanted[folder / "manifest.json"] = files.as_json(manifest(family))
    for path, content in wanted.items():
        files.put(path, content)
    for path in folder.rglob("[!.]*"):
        if path.is_file() and path not in wanted:
            path.unlink(missing_ok=True)
    return folder
