"""What the child is told, and what its back ends share."""

from typing import NamedTuple

from towline.errors import DownloadError, ErrorKind

FILES = "files"
"""The staging folder's subfolder for the members."""
ABANDONED = "-old"
"""Added to a staging folder's name while it is being deleted."""


class Order(NamedTuple):
    volumes: list[str]
    """In the order of their bytes."""
    names: list[str]
    """What 7-Zip expects each to be called."""
    opened: int
    """Which of them 7-Zip is given."""
    staging: str
    passwords: list[str]
    seven_zip: str | None
    reads_rar: bool
    max_size: int


class Member(NamedTuple):
    name: str
    kind: str = "file"
    """Or `folder`, `copy`, or `other` for links and devices."""
    size: int = 0
    modified: float | None = None
    mode: int = 0
    original: str = ""
    """Of a copy or a hard link: the earlier member that has its bytes."""


class WrongPassword(Exception):
    def __init__(self, *, or_damaged: bool = False) -> None:
        self.or_damaged = or_damaged


class DamagedUnderPassword(Exception):
    """The password passed a check that a wrong one rarely does, and the data is bad."""


def damaged(detail: str = "") -> DownloadError:
    return DownloadError(ErrorKind.ARCHIVE_CORRUPT, f"The archive is damaged{f' ({detail})' if detail else ''}.")


def unsafe(reason: str) -> DownloadError:
    return DownloadError(ErrorKind.UNSAFE_ARCHIVE, f"The archive is not unpacked, because {reason}.")


def volume_missing() -> DownloadError:
    return DownloadError(ErrorKind.VOLUME_MISSING, "The archive has more volumes than the package holds.")


def needs_seven_zip(what: str) -> DownloadError:
    from towline.postprocess.tools import INSTALL_HINT

    return DownloadError(ErrorKind.EXTRACTOR_MISSING, f"To unpack {what}, {INSTALL_HINT}.")
