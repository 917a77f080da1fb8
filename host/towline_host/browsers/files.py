"""The files that ship with Towline, and writing the ones that a browser reads."""

import json
import os
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(name: str) -> Path:
    """`extension` or `manifests`. An editable install has a copy too, but that one goes stale."""
    checkout = _PACKAGE.parent.parent
    in_checkout = _PACKAGE.parent.name == "host" and (checkout / "pyproject.toml").exists()
    return checkout / name if in_checkout else _PACKAGE.parent / "towline_data" / name


def template(name: str) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads((shipped("manifests") / f"{name}.json").read_bytes())
    return fields


def as_json(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, indent=2).encode() + b"\n"


def put(path: Path, content: bytes, mode: int = 0o644) -> None:
    """A running browser never sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.is_file() or path.read_bytes() != content:
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(path)
    path.chmod(mode)
