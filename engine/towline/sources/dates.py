"""The dates that servers state, as Unix time. None is for one that cannot be read."""

import calendar
import contextlib
import email.utils
from datetime import datetime

_FTP_DIGITS = len("YYYYMMDDhhmmss")


def http_date(text: str) -> float | None:
    parts = email.utils.parsedate_tz(text)
    with contextlib.suppress(ValueError, OverflowError):
        return calendar.timegm(parts[:6]) - (parts[9] or 0) if parts else None
    return None


def modified_at(modified: str) -> float | None:
    """`Identity.modified` is a validator, so it is kept as sent: HTTP's date, FTP's digits or SFTP's seconds."""
    digits = modified[:_FTP_DIGITS]
    if not digits.isdecimal():
        return http_date(modified)
    with contextlib.suppress(ValueError):
        is_ftp = len(digits) == _FTP_DIGITS
        return datetime.strptime(f"{digits}Z", "%Y%m%d%H%M%S%z").timestamp() if is_ftp else int(digits)
    return None
