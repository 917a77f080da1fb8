"""The hours in which the queue runs or is limited, in local time."""

import re
import time
from collections.abc import Iterable

from towline.errors import InvalidInput
from towline.options import Options, Window
from towline.units import parse_rate

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = 24 * 60
_TIME = r"(\d\d?):([0-5]\d)"
_WINDOW = re.compile(rf"([a-z, -]*?) *{_TIME} *- *{_TIME}(?: +(\S.*))?")


def parse_window(text: str, *, limited: bool) -> Window:
    """`[DAYS] HH:MM-HH:MM`, and then a speed if it is `limited`."""
    match = _WINDOW.fullmatch(text.strip().lower().replace("\N{EN DASH}", "-"))
    if not match or bool(match[6]) != limited:
        example = "mon-fri 09:00-17:00 500K" if limited else "23:00-07:00' or 'sat,sun 00:00-24:00"
        raise InvalidInput(f"{text[:60]!r} is not a window; write it like '{example}'")
    start, end = (60 * int(match[group]) + int(match[group + 1]) for group in (2, 4))
    if start >= _DAY or end > _DAY or start == end:
        raise InvalidInput(f"{text[:60]!r} needs two different times from 00:00 to 24:00")
    return Window(_days(match[1]), start, end, parse_rate(match[6]) if limited else 0)


def _days(text: str) -> frozenset[int]:
    days: set[int] = set()
    for span in re.sub(" *- *", "-", text).replace(",", " ").split():
        first, last = _day(span.partition("-")[0]), _day(span.rpartition("-")[2])
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(days or range(7))


def _day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise InvalidInput(f"{name[:20]!r} is not a day; write mon, tue, wed, thu, fri, sat or sun")


def _open(windows: Iterable[Window], now: float) -> list[Window]:
    local = time.localtime(now)
    today, minute = local.tm_wday, 60 * local.tm_hour + local.tm_min

    def is_open(window: Window) -> bool:
        # One that passes midnight belongs to the day on which it starts.
        day = today if minute >= window.start else (today - 1) % 7
        return day in window.days and (minute - window.start) % _DAY < ((window.end - window.start) % _DAY or _DAY)

    return [window for window in windows if is_open(window)]


def may_run(options: Options, now: float) -> bool:
    return not options.run_windows or bool(_open(options.run_windows, now))


def speed_limit(options: Options, now: float) -> int:
    """The lowest of the limits that apply, or 0."""
    limits = [options.speed_limit, *(window.speed_limit for window in _open(options.limit_windows, now))]
    return min(filter(None, limits), default=0)
