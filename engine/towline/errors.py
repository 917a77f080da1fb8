"""Typed failures. Each is classified where it happens; `retry.py` says what follows."""

import errno
from enum import StrEnum, auto


class ErrorKind(StrEnum):
    NETWORK_RESET = auto()
    TIMEOUT = auto()
    DNS_FAILURE = auto()
    NO_CONNECTION = auto()
    TLS_FAILURE = auto()
    RANGE_NOT_SATISFIED = auto()
    RANGE_IGNORED = auto()
    SERVER_ERROR = auto()
    RATE_LIMITED = auto()
    FORBIDDEN = auto()
    NOT_FOUND = auto()
    NOT_A_FILE = auto()
    UNRESTRICT_FAILED = auto()
    PROVIDER_BUSY = auto()
    PROVIDER_DOWN = auto()
    HOSTER_UNAVAILABLE = auto()
    QUOTA_EXCEEDED = auto()
    LINK_DEAD = auto()
    UNSUPPORTED_HOST = auto()
    BAD_CREDENTIALS = auto()
    DISK_FULL = auto()
    PERMISSION_DENIED = auto()
    DESTINATION_UNAVAILABLE = auto()
    FILE_LOCKED = auto()
    FILE_CHANGED = auto()
    FILE_CORRUPT = auto()
    FILE_TRUNCATED = auto()
    RESUME_UNDERFLOW = auto()
    WRONG_PASSWORD = auto()
    ARCHIVE_CORRUPT = auto()
    EXTRACTOR_CRASH = auto()
    VOLUME_MISSING = auto()
    EXTRACTOR_MISSING = auto()
    UNSAFE_ARCHIVE = auto()
    UNSUPPORTED = auto()
    UNKNOWN = auto()


class InvalidInput(ValueError):
    """The caller's mistake, such as a malformed link. The message names the cause."""


class DownloadError(Exception):
    """A failed download. The message is a sentence for people, and holds no secret."""

    def __init__(
        self, kind: ErrorKind, message: str, *, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.retry_after = retry_after


def unexpected(error: BaseException) -> str:
    """Only its type: its text is not ours, and could quote a URL."""
    return f"Towline met an unexpected {type(error).__name__}."


_WINDOWS_SHARING_VIOLATIONS = (32, 33)
_DISK_KINDS = {
    ErrorKind.DISK_FULL: (errno.ENOSPC, errno.EDQUOT, errno.EFBIG),
    ErrorKind.PERMISSION_DENIED: (errno.EACCES, errno.EPERM, errno.EROFS),
    ErrorKind.FILE_LOCKED: (errno.EBUSY, errno.ETXTBSY),
    ErrorKind.DESTINATION_UNAVAILABLE: (
        *(errno.ENOENT, errno.ENOTDIR, errno.ENODEV, errno.ENXIO, errno.EIO),
        *(errno.ESTALE, errno.ENOTCONN, errno.EHOSTDOWN, errno.ETIMEDOUT),
    ),
}


def disk_error(error: OSError, folder: object) -> DownloadError:
    kind = next((kind for kind, codes in _DISK_KINDS.items() if error.errno in codes), ErrorKind.UNKNOWN)
    if getattr(error, "winerror", None) in _WINDOWS_SHARING_VIOLATIONS:
        kind = ErrorKind.FILE_LOCKED
    if kind is ErrorKind.DESTINATION_UNAVAILABLE:
        return DownloadError(kind, f"The folder {folder} is not available ({error.strerror}).")
    return DownloadError(kind, f"Cannot write to {folder}: {error.strerror or error}.")
