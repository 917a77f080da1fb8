"""The daemon's figures as words."""

from towline.units import format_duration, format_size
from towline_host.cli.client import Fields

_QUEUED = ("queued", "waiting_retry", "waiting_network")
ACTIVE = ("resolving", "downloading", "verifying", "extracting")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def as_many_as_fit(parts: list[str], width: int, separator: str = ", ") -> str:
    """The first one always."""
    while parts[1:] and len(separator.join(parts)) > width:
        parts = parts[:-1]
    return separator.join(parts)


def share(figures: Fields) -> str:
    total = figures["bytes_total"]
    return f"{100 * figures['bytes_done'] // total}%" if total else format_size(figures["bytes_done"])


def speed(figures: Fields) -> str:
    return f"{format_size(figures['speed'])}/s" if figures["speed"] else ""


def time_left(figures: Fields) -> str:
    if not figures["seconds_left"]:
        return ""
    return ("over " if figures.get("unknown_sizes") else "") + format_duration(figures["seconds_left"])


def pace(figures: Fields) -> str:
    left = time_left(figures)
    return ", ".join(filter(None, [speed(figures), left and f"{left} left"]))


def remark(item: Fields) -> str | None:
    """What there is to say beside an item's figures."""
    served = item["provider"] and f"Through {item['provider']}."
    verified = item["verified"] and f"Verified: {item['verified']}."
    unpacked = item["unpacked"] and f"Unpacked to {item['unpacked']}"
    error = item["error"]
    if error and item["wants_password"]:
        error += f" (`towline password give {item['id']}`)"
    remarks = error, item["warning"] != item["error"] and item["warning"], served, verified, unpacked
    return " ".join(filter(None, [*remarks, item["activity"]])) or None


def statuses(counts: dict[str, int]) -> str:
    """Waiting items count with the queued ones."""
    groups = {"active": ACTIVE, "queued": _QUEUED}
    numbers = {name: sum(counts.get(status, 0) for status in members) for name, members in groups.items()}
    numbers |= {status: count for status, count in sorted(counts.items()) if status not in ACTIVE + _QUEUED}
    words = {name: f"{count} {name}" for name, count in numbers.items() if count}
    if waiting := counts.get("waiting_network"):
        words["queued"] += f" ({waiting} waiting for the network)"
    return ", ".join(words.values()) or "empty"


def run(summary: Fields) -> str:
    amount = f"{counted(summary['files'], 'file')}, {format_size(summary['bytes'])}"
    return f"{amount} in {format_duration(summary['seconds'])}, {summary['failures']} failed"


def hold_up(overview: Fields) -> str | None:
    if overview["mode"] != "running":
        return f"The queue is {overview['mode']}; `towline queue start` starts it."
    if not overview["in_window"]:
        return "The queue waits for the hours in the setting run_windows."
    return "This machine is offline." if overview["offline"] else None
