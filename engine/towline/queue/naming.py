"""A name for a package that was given none."""

import os
import re

from towline.links import host_of

_VOLUME_TAIL = re.compile(r"(?:[\W_]+(?:part|vol|disc|cd|z|r)?|(?<=\d)e)?\d*$", re.IGNORECASE)
_BROKEN_WORD = re.compile(r"[\W_]+[^\W\d_]*$")
_MIN_SHARED = 3


def package_name(names: list[str], url: str) -> str:
    """What the file names share, or else the host."""
    if len(names) == 1:
        return names[0]
    stems = [os.path.splitext(name)[0] for name in names]
    name = os.path.commonprefix(stems)  # noqa: RUF071
    following = {stem[len(name) :][:1] for stem in stems}
    if following != {""}:
        mid_word = name[-1:].isalpha() and any(map(str.isalpha, following))
        name = (_BROKEN_WORD if mid_word else _VOLUME_TAIL).sub("", name)
    return name if len(name) >= _MIN_SHARED else host_of(url).partition(":")[0].strip("[") or "links"
