"""A link that stands for other links: a folder, a Metalink, a torrent, a page."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from towline.checksums import Checksum
from towline.links import Link

_SLASH = re.compile(r"[/\\]")


class Member(NamedTuple):
    link: Link
    path: str = ""
    """Untrusted and relative. It ends in the file's name, unless it is empty."""
    checksum: Checksum | None = None
    resolution: Any = None
    """What a provider needs to find this member again."""

    @property
    def folder(self) -> str | None:
        return "/".join(_SLASH.split(self.path)[:-1]) or None

    @property
    def name(self) -> str | None:
        return _SLASH.split(self.path)[-1] or None


class ManyFiles(Exception):
    """Ends an attempt. The queue puts the members in the item's place."""

    def __init__(self, title: str, members: Sequence[Member]) -> None:
        super().__init__(title)
        self.title, self.members = title, members
