"""Makes the MP4 files of a track's sections fit to be played as one. Every call blocks.

A track in the finished file has one codec and one layout of sound. Those of the film decide, not those of an
advertisement that happens to come first.
"""

from collections import Counter

from towline.media import mp4
from towline.media.ffmpeg import Runner, reading, writing
from towline.media.model import refusal

# ffmpeg's concat format does not convert timestamps, so all files must count in the same unit.
COMMON_TIMESCALE = ["-video_track_timescale", "90000"]


def match(runner: Runner, names: list[str], *, with_sound: bool) -> str:
    """Returns the file that is typical of the film. Sound that differs from its sound is converted."""
    movies = {name: mp4.describe(runner.folder / name) for name in names}
    if len({movie.pictures for movie in movies.values()}) > 1:
        raise refusal("The stream's video codec changes on the way, and one file cannot hold that.")
    milliseconds: Counter[object] = Counter()
    for movie in movies.values():
        milliseconds[movie.sound] += round(1000 * movie.seconds) if movie.sound else 0
    typical = max(names, key=lambda name: (milliseconds[movies[name].sound], movies[name].seconds))
    odd = [name for name, movie in movies.items() if movie.sound not in (None, movies[typical].sound)]
    if odd and with_sound:
        encoding = runner.sound_encoding(typical, "mp4")
        for name in odd:
            outputs = ["-map", "0", "-c:v", "copy", *encoding, *COMMON_TIMESCALE, *writing("converted", "mp4")]
            runner.convert([*reading(name, "mp4"), *outputs])
            (runner.folder / "converted").replace(runner.folder / name)
    return typical


def declaring(name: str) -> str:
    """A first entry for a concat list, which takes its streams from that entry. None of the file's packets is used."""
    return f"file {name}\noutpoint -1000\nduration 0\n"
