"""Makes the files of a track's sections fit to be played as one. Every call blocks.

A track in the finished file has one codec and one layout of sound. Those of the film decide, not those of an
advertisement that happens to come first.
"""

from collections import Counter

from towline.media.ffmpeg import Runner, reading, writing
from towline.media.model import refusal

# ffmpeg's concat format does this by itself for H.264 only.
_PARAMETERS_AT_KEY_FRAMES = ["-bsf:v", "hevc_mp4toannexb", "-tag:v", "hev1"]


def copying(container: str) -> list[str]:
    """ffmpeg's concat format does not convert timestamps, so all files must count in the same unit."""
    return ["-c", "copy", *(["-video_track_timescale", "90000"] if container == "mp4" else [])]


def match(runner: Runner, names: list[str], container: str, *, with_sound: bool) -> str:
    """Returns the file that is typical of the film. Sound that differs from its sound is converted."""
    movies = {name: runner.describe(name, container) for name in names}
    if len(codecs := {movie.pictures for movie in movies.values()}) > 1:
        change = "A part of the stream has no pictures" if None in codecs else "The stream's video codec changes"
        raise refusal(f"{change}, and one file cannot hold that.")
    milliseconds: Counter[object] = Counter()
    for movie in movies.values():
        milliseconds[movie.sound] += round(1000 * movie.seconds) if movie.sound else 0
    typical = max(names, key=lambda name: (milliseconds[movies[name].sound], movies[name].seconds))
    usual = movies[typical].sound
    odd = {name for name, movie in movies.items() if with_sound and movie.sound not in (None, usual)}
    if odd and usual and usual[0] == "vorbis":  # No encoder can be made to use the film's code books.
        raise refusal("The stream's Vorbis sound changes, and one file cannot hold that.")
    for_sound = runner.sound_encoding(typical, container) if odd else []
    for_pictures = _PARAMETERS_AT_KEY_FRAMES if len({movie.hevc_parameters for movie in movies.values()}) > 1 else []
    for name in names:
        if changes := [*for_pictures, *(for_sound if name in odd else [])]:
            outputs = ["-map", "0", *copying(container), *changes, *writing("converted", container)]
            runner.convert([*reading(name, container), *outputs])
            (runner.folder / "converted").replace(runner.folder / name)
    return typical


def declaring(name: str) -> str:
    """A first entry for a concat list, which takes its streams from that entry. None of the file's packets is used."""
    return f"file {name}\noutpoint -1000\nduration 0\n"
