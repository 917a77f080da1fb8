"""Finds the discontinuities that a manifest fails to mark, from the first bytes of each fragment."""

from collections.abc import Callable

from towline.media import containers, mp4

Beginning = Callable[[int], bytes]


def split(numbers: list[int], beginning: Beginning) -> list[list[int]]:
    """A section's fragments, as the sections that they really are."""
    match containers.format_of(beginning(numbers[0])) if numbers else None:
        case "mpegts":
            return _where_streams_change(numbers, beginning)
        case "mp4":
            return _where_the_clock_goes_back(numbers, beginning)
    return [numbers]


def _where_streams_change(numbers: list[int], beginning: Beginning) -> list[list[int]]:
    """ffmpeg would lose the new ones."""
    parts: list[list[int]] = [[]]
    known_streams: set[tuple[int, int]] = set()
    known_sound: dict[int, int] = {}
    for number in numbers:
        start = beginning(number)
        streams, sound = containers.declared_streams(start), containers.first_sound(start)
        other_sound = any(known_sound.get(stream, layout) != layout for stream, layout in sound.items())
        if other_sound or (known_streams and streams - known_streams):
            parts.append([])
            known_streams, known_sound = set(), {}
        known_streams |= streams
        known_sound |= sound
        parts[-1].append(number)
    return parts


def _where_the_clock_goes_back(numbers: list[int], beginning: Beginning) -> list[list[int]]:
    """ffmpeg mends that in MPEG-TS. In MP4 it would crowd the frames that follow into one instant."""
    parts: list[list[int]] = [[]]
    init: list[int] = []
    reached: dict[bytes, int] = {}
    for number in numbers:
        start = beginning(number)
        times, has_init = mp4.decode_times(start), any(mp4.boxes(start, b"moov"))
        if has_init:
            init = [] if times else [number]
        if (has_init or init) and any(time <= reached.get(track, -1) for track, time in times.items()):
            parts.append([*init])
            reached = {}
        reached |= times
        parts[-1].append(number)
    return parts
