"""An archive's volumes on disk. Every call blocks."""

import contextlib
import itertools
import os

from towline.errors import DownloadError, ErrorKind
from towline.postprocess.kinds import LAST, Volume, describe_gaps, volume_of


def gather(known: dict[Volume, str]) -> tuple[list[str], list[str], int]:
    """The paths in order, their proper names, and which to open. Those that left the queue are in the folder."""
    sample = next(iter(known))
    paths = {volume.number: path for volume, path in known.items()}
    # Where one of ours had to take a number, the plain names are another download's.
    if all(volume_of(os.path.basename(path)) == own for own, path in known.items()) and _may_have_more(known):
        folder, stem = os.path.dirname(known[sample]), sample.key.stem
        for name in os.listdir(folder):
            volume = volume_of(name) if name.casefold().startswith(stem) else None
            if volume and volume.key == sample.key and os.path.isfile(path := os.path.join(folder, name)):
                paths.setdefault(volume.number, path)
        paths = _without_strays(paths, max(volume.number for volume in known))
    if gaps := sample.series.gaps(paths):
        raise DownloadError(ErrorKind.VOLUME_MISSING, f"{describe_gaps(sample, gaps)}.")
    numbers = sorted(paths)
    digits = min(volume.digits for volume in known)
    names = [sample.series.name(number, digits) for number in numbers]
    return [paths[number] for number in numbers], names, numbers.index(LAST) if LAST in paths else 0


def _without_strays(paths: dict[int, str], highest_known: int) -> dict[int, str]:
    """A short volume before a gap is the set's last, and those beyond the gap are left over from another."""
    end = next(number for number in itertools.count(highest_known) if number + 1 not in paths)
    with contextlib.suppress(OSError):
        if os.path.getsize(paths[end]) < os.path.getsize(paths[min(paths)]):
            return {number: path for number, path in paths.items() if number <= end or number == LAST}
    return paths


def _may_have_more(known: dict[Volume, str]) -> bool:
    """Spares each of thousands of plain archives a search of their folder."""
    (volume, path), *others = known.items()
    second = {"zip": ".z01", "rar": ".r00"}.get(volume.series.scheme)
    if second and not others and not volume.doubtful:
        return any(os.path.exists(os.path.splitext(path)[0] + ending) for ending in (second, second.upper()))
    return volume.series.has_volumes


def only_named_rar(paths: list[str]) -> bool:
    """Every RAR volume begins alike, and damage would not hit them all just there."""
    for path in paths:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if file.read(4) != b"Rar!":
                continue
        return False
    return len(paths) > 1
