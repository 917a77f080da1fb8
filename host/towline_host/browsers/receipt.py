"""What `towline install` has done: for which browsers, and from which installation."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from towline_host.browsers import extension, files
from towline_host.browsers.catalog import BROWSERS, Browser
from towline_host.browsers.registration import manifests_of

FILE = "installed.json"


class Receipt(NamedTuple):
    environment: str
    """The Python environment that the browsers start."""
    browsers: list[str]

    @property
    def is_ours(self) -> bool:
        return os.path.realpath(self.environment) == os.path.realpath(sys.prefix)

    def browsers_in_use(self) -> list[Browser]:
        """Those in the receipt, and installed ones that find a registration anyway, such as another browser's."""
        return [b for b in BROWSERS.values() if b.name in self.browsers or (b.can_reach_host and all(manifests_of(b)))]


def read(state: Path) -> Receipt:
    try:
        fields = json.loads((state / FILE).read_bytes())
        return Receipt(str(fields["environment"]), list(map(str, fields["browsers"])))
    except (OSError, ValueError, LookupError, TypeError):
        return Receipt(sys.prefix, [])


def write(state: Path, browsers: Iterable[str]) -> None:
    receipt = Receipt(sys.prefix, sorted({*read(state).browsers, *browsers}))
    files.put(state / FILE, files.as_json(receipt._asdict()), 0o600)


def refresh_extensions(state: Path) -> None:
    """The folders follow the installation that the browsers start, and no other that happens to run."""
    if read(state).is_ours:
        for family in extension.FAMILIES:
            if extension.folder_in(state, family).is_dir():
                extension.lay_out(state, family)
