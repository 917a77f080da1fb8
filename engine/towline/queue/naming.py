"""A name for a package that was given none."""

import os
import re

from towline.links import host_of
from towline.queue.model import Item

_VOLUME_TAIL = re.compile(r"(?:[\W_]+(?:part|vol|disc|cd|z|r)?|(?<=\d)e)?\d*$", re.IGNORECASE)
_MIN_SHARED = 3


def package_name(items: list[Item]) -> str:
    """What the file names share, or else the host."""
    if len(items) == 1:
        return items[0].name
    shared = os.path.commonprefix([os.path.splitext(item.name)[0] for item in items])  # noqa: RUF071
    name = _VOLUME_TAIL.sub("", shared)
    return name if len(name) >= _MIN_SHARED else host_of(items[0].link.url).partition(":")[0].strip("[") or "links"
