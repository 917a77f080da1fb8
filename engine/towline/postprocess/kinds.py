"""What a file's name says it is: a checksum manifest, or a volume of an archive."""

import re
from collections.abc import Collection
from typing import NamedTuple

_HASH = r"(?:md5|sha-?(?:1|224|256|384|512))"
_MANIFEST = re.compile(rf"(?:\.sfv|(?:^|\.|[-_](?=.*txt)){_HASH}|(?:{_HASH}|check|sha)sums?(?:256|512)?)(?:\.txt)?$")
_MANIFEST_ENDINGS = ("sfv", "md5", "1", "224", "256", "384", "512", "sum", "sums", "txt")
_TAR = r"tar(?:\.(?:gz|bz2|xz|zst))?|tgz|tbz2?|txz|tzst"
_VOLUME = re.compile(
    rf"\.(?:part(?P<part>\d{{1,4}})\.rar|(?P<whole>zip|7z|rar|{_TAR})(?:\.(?P<slice>\d{{3,4}}))?"
    r"|(?P<letter>[rs])(?P<old>\d\d)|z(?P<split>\d{2,3}))$",
    re.IGNORECASE | re.ASCII,
)
_WEB_PAGES = ("html", "htm", "php", "asp", "aspx")
LAST = 10_000
"""The number of a split zip's `.zip`, which comes after its `.z01` and the rest."""


class Series(NamedTuple):
    """What the volumes of one archive share."""

    stem: str
    scheme: str
    """`part` for `.part1.rar`, an extension and a dot for `.7z.001`, or else the extension of the one to open."""

    @property
    def is_rar(self) -> bool:
        return self.scheme in ("part", "rar", "rar.")

    @property
    def has_volumes(self) -> bool:
        return self.scheme in ("part", "rar", "zip") or self.scheme.endswith(".")

    def name(self, number: int, digits: int = 1) -> str:
        if self.scheme == "part":
            return f"{self.stem}.part{number:0{digits}}.rar"
        if self.scheme.endswith("."):
            return f"{self.stem}.{self.scheme}{number:03}"
        if self.scheme == "rar" and number > 1:
            return f"{self.stem}.{'rs'[(number - 2) // 100]}{(number - 2) % 100:02}"
        if self.scheme == "zip" and number != LAST:
            return f"{self.stem}.z{number:02}"
        return f"{self.stem}.{self.scheme}"

    def gaps(self, numbers: Collection[int]) -> list[int]:
        """Only the archive itself knows whether more follow the highest."""
        highest = max((number for number in numbers if number != LAST), default=0)
        needed = [*range(1, highest), *([LAST] if self.scheme == "zip" else [])]
        return [number for number in needed if number not in numbers]


class Volume(NamedTuple):
    series: Series
    number: int
    digits: int = 1

    @property
    def key(self) -> Series:
        return Series(self.series.stem.casefold(), self.series.scheme)

    @property
    def doubtful(self) -> bool:
        """Other files end like this too, such as `game.z64`. Alone, it is no archive."""
        return self.number != {"rar": 1, "zip": LAST}.get(self.series.scheme, self.number)


def is_manifest(name: str) -> bool:
    ending = name[-16:].lower()
    # The first test spares a long list of links the slower one.
    return ending.endswith(_MANIFEST_ENDINGS) and _MANIFEST.search(ending) is not None


def volume_of(name: str) -> Volume | None:
    """Files that merely are archives inside, such as .docx and .iso, are none."""
    match = _VOLUME.search(name, 1)
    if not match:
        return None
    stem = name[: match.start()]
    if match["part"]:
        return Volume(Series(stem, "part"), int(match["part"]), len(match["part"]))
    if match["old"]:
        return Volume(Series(stem, "rar"), int(match["old"]) + (2 if match["letter"] in "rR" else 102))
    if match["split"]:
        return Volume(Series(stem, "zip"), int(match["split"]))
    extension = match["whole"].lower()
    if match["slice"]:
        return Volume(Series(stem, f"{extension}."), int(match["slice"]))
    return Volume(Series(stem, extension), LAST if extension == "zip" else 1)


def is_placeholder(name: str) -> bool:
    """Taken from a link that does not say what its file is called."""
    _, dot, extension = name.rpartition(".")
    return not dot or extension.lower() in _WEB_PAGES


def describe_gaps(sample: Volume, gaps: list[int]) -> str:
    names = [sample.series.name(number, sample.digits) for number in gaps[:3]]
    more = f" and {len(gaps) - 3} more" if len(gaps) > 3 else ""
    return f"{', '.join(names)}{more} {'is' if len(gaps) == 1 else 'are'} missing"
