"""A name for a package that was given none."""

import os
import re

from towline.links import host_of

_VOLUME_TAIL = re.compile(r"(?:[\W_]+(?:part|vol|disc|cd|z|r)?|(?<=\d)e)?\d*$", re.IGNORECASE)
_MIN_SHARED = 3


def package_name(names: list[str], url: str) -> str:
    """What the file names share, or else the host."""
    if len(names) == 1:
        return names[0]
    shared = os.path.commonprefix([os.path.splitext(name)[0] for name in names])  # noqa: RUF071
    name = _VOLUME_TAIL.sub("", shared)
    return name if len(name) >= _MIN_SHARED else host_of(url).partition(":")[0].strip("[") or "links"
