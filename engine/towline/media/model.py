"""What a stream is made of, whichever kind of manifest described it. Every address in here may be a secret."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple
from urllib.parse import urljoin

from towline.errors import DownloadError, ErrorKind
from towline.links import clean_web_url
from towline.sources.base import Range

MAX_FRAGMENTS = 200_000
"""In one track."""
MAX_RENDITIONS = 1000
"""In a master playlist, or a period."""
MAX_SECONDS = 10_000_000


class Kind(StrEnum):
    VIDEO = auto()
    """It may hold the sound too. So is a track whose content nobody states."""
    AUDIO = auto()
    TEXT = auto()


class Key(NamedTuple):
    """For AES-128 in CBC mode."""

    url: str
    iv: bytes


@dataclass(frozen=True, slots=True)
class Fragment:
    url: str = field(repr=False)
    seconds: float = 0
    span: Range | None = None
    key: Key | None = field(default=None, repr=False)
    optional: bool = False
    """Only a rounded duration says that it exists."""


@dataclass(slots=True)
class Section:
    """Fragments that play as one file when put end to end, so any init section is the first of them."""

    fragments: list[Fragment]
    whole_file: bool = False
    """It is one ordinary file, which may have its index at the end."""

    @property
    def seconds(self) -> float:
        return sum(fragment.seconds for fragment in self.fragments)


@dataclass(frozen=True, slots=True, eq=False)
class Rendition:
    """A track on offer. A long film has too many fragments to list those of tracks that nobody wants."""

    kind: Kind
    contents: str | Callable[[], list[Section]] = field(repr=False)
    """An HLS playlist's address, or a call that blocks."""
    height: int | None = None
    bitrate: int = 0
    language: str | None = None
    title: str | None = None
    extension: str = "mp4"
    """Of a container that suits its codecs."""
    file: str | None = field(default=None, repr=False)
    """Its address, where a page offers it as an ordinary file."""


class Track(NamedTuple):
    rendition: Rendition
    sections: list[Section]

    @property
    def seconds(self) -> float:
        return sum(section.seconds for section in self.sections)


def refusal(problem: str) -> DownloadError:
    return DownloadError(ErrorKind.UNSUPPORTED, problem)


def protected() -> DownloadError:
    return refusal("This stream is protected by DRM, and Towline does not download those.")


def live() -> DownloadError:
    return refusal("This is a live stream. Towline downloads only streams that have ended.")


def nothing_on_page() -> DownloadError:
    """As any page in a file's place, so that a login or a click on it can still bring the file."""
    return DownloadError(ErrorKind.NOT_A_FILE, "This is a web page, with no video or audio that Towline can download.")


def malformed(cause: str) -> DownloadError:
    return refusal(f"The stream's manifest cannot be used: {cause}.")


def too_long() -> DownloadError:
    return malformed(f"a track has more than {MAX_FRAGMENTS:,} fragments")


def too_wide() -> DownloadError:
    return malformed(f"it offers more than {MAX_RENDITIONS:,} tracks")


def printable(text: str, most: int) -> str:
    """Somebody else's words, fit for a name or a message."""
    return "".join(filter(str.isprintable, text))[:most]


def address(base: str, reference: str) -> str:
    try:
        return clean_web_url(urljoin(base, reference.strip()))
    except ValueError:
        raise malformed("it names something that is not an http:// or https:// link") from None


def duration(value: float | None) -> float:
    if not 0 <= (value or 0) <= MAX_SECONDS:  # Nor is NaN.
        raise malformed("it states an impossible duration")
    return value or 0


def byte_range(start: int, end: int) -> Range:
    if not 0 <= start < end:
        raise malformed("it states an impossible byte range")
    return Range(start, end)
