"""A file drawn as its byte ranges, at their true position and width."""

from collections.abc import Mapping, Sequence

from rich.text import Text

_SHADES = "·░▒▓█"
_ASCII_SHADES = ".-+=#"


def draw(segments: Sequence[Mapping[str, int]], size: int | None, width: int, *, ascii_only: bool = False) -> Text:
    """Each cell is as dark as it is full, and bright where a connection is writing."""
    shades = _ASCII_SHADES if ascii_only else _SHADES
    if not size:
        return Text(shades[0] * width, "dim")
    filled, writing = [0] * width, set()
    for segment in segments:
        # In units of 1/width bytes, so that a cell is exactly `size` long.
        start, end = segment["start"] * width, min(segment["position"], size) * width
        for cell in range(start // size, -(-end // size)):
            filled[cell] += min(end, (cell + 1) * size) - max(start, cell * size)
        if segment["active"]:
            writing.add(min(end // size, width - 1))
    text = Text()
    for cell, amount in enumerate(filled):
        shade = 4 if amount >= size else 1 + 3 * amount // size if amount else 0
        text.append(shades[shade], "bright_yellow" if cell in writing else "cyan" if amount else "dim")
    return text
