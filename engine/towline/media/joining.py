"""Makes one playable file of the fragments, without re-encoding. Every call blocks."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from towline.media import breaks, containers, splicing, subtitles
from towline.media.ffmpeg import Runner, reading, writing
from towline.media.journal import Journal
from towline.media.languages import three_letter_code
from towline.media.layout import Tally
from towline.media.model import Kind, Rendition, printable, refusal
from towline.media.naming import MUXERS
from towline.media.qualities import Quality, language_of
from towline.units import MIB

_PROBED_BLOCKS = 24
# Starting ffmpeg takes longer than copying a short section, and a film with advertisements has hundreds.
_SECTIONS_PER_RUN = 16
# Tracks that start further apart than this are on different clocks.
_SAME_CLOCK_SECONDS = 30
_MAX_SUBTITLE_BYTES = 64 * MIB
_CLASSIC_CODECS = {"h264", "hevc", "mpeg2video", "mpeg4", "aac", "ac3", "eac3", "mp2", "mp3"}
_SUBTITLE_CODECS = {"mp4": "mov_text", "mov": "mov_text", "matroska": "srt", "webm": "webvtt"}


@dataclass(slots=True)
class _Input:
    name: str
    format: str
    piped: Iterator[bytes] | None = None
    lengths: list[float] = field(default_factory=list)
    """The seconds of each section, where other tracks must keep in step with them."""
    absence: float = 0
    """For how many seconds the film runs before this track has a section."""


class Joiner:
    def __init__(self, quality: Quality, tally: Tally, journal: Journal, runner: Runner) -> None:
        self._quality, self._tally, self._journal, self._runner = quality, tally, journal, runner
        layout = self._layout = tally.layout
        self._sections = [layout.sections(track) for track in range(len(layout.tracks))]
        self._has_whole_files = [any(each.whole_file for each in track.sections) for track in layout.tracks]
        self._clock_at = functools.cache(self._read_clock)

    def concatenate(self) -> tuple[Path, str]:
        """For one section, with no ffmpeg. Returns the file and its format."""
        self._runner.write("joined", self._blocks(0, 0))
        return self._runner.folder / "joined", self._format(0, 0)

    def fits(self, extension: str) -> bool:
        """Into MPEG-TS, ffmpeg would write any other codec as data that nothing plays."""
        if extension not in ("ts", "mov"):
            return True
        firsts = ((track, self._filled(track)[0]) for track in range(len(self._quality.media)))
        return all(self._runner.codecs(self._sample(*each), self._format(*each)) <= _CLASSIC_CODECS for each in firsts)

    def join(self, extension: str) -> Path:
        muxer = MUXERS[extension]
        for track in range(len(self._quality.media)):
            if not self._has_whole_files[track]:
                marked = self._sections[track]
                self._sections[track] = [part for numbers in marked for part in breaks.split(numbers, self._beginning)]
        inputs = [self._input(0, [])]
        inputs += [self._input(track, inputs[0].lengths) for track in range(1, len(self._quality.media))]
        starts = [self._start(track) if len(self._layout.tracks) > 1 else 0 for track in range(len(inputs))]
        arguments = []
        for each, start in zip(inputs, starts, strict=True):
            # ffmpeg would start each input at 0, and so lose the distance between sound and pictures.
            delay = each.absence or start - min(starts)
            arguments += ["-fflags", "+genpts", "-itsoffset", f"{delay:f}", *reading(each.name, each.format)]
        outputs = [*self._selection(0, 0, self._filled(0)), "-c", "copy"]
        if len(inputs) > 1:
            outputs = ["-map", "0:V:0?", "-map", "1:a:0", "-c", "copy"]
        outputs += _labels("a:0", self._quality.media[-1]) if self._quality.media[-1].kind is Kind.AUDIO else []
        for number, (name, rendition) in enumerate(self._subtitle_files(inputs[0], min(starts))):
            arguments += reading(name, "webvtt")
            outputs += ["-map", f"{len(inputs) + number}:s:0", f"-c:s:{number}", _SUBTITLE_CODECS[muxer]]
            outputs += _labels(f"s:{number}", rendition)
        self._runner.convert([*arguments, *outputs, *writing("joined", muxer)], inputs[0].piped or ())
        return self._runner.folder / "joined"

    def _start(self, track: int) -> float:
        """When it begins on the first track's clock. One with another clock begins when that track does."""
        own, lead = (track, self._filled(track)[0]), (0, self._filled(0)[0])
        if self._format(*own) in containers.PACKED_AUDIO:
            comparable = containers.packed_clock(self._first_block(*own)) is not None
        else:
            comparable = (self._format(*own) == "mpegts") == (self._format(*lead) == "mpegts")
        start, lead_start = self._clock_at(*own), self._clock_at(*lead)
        return start if comparable and abs(start - lead_start) < _SAME_CLOCK_SECONDS else lead_start

    def _selection(self, track: int, input_number: int, sections: list[int]) -> list[str]:
        """The streams that a track contributes."""
        starts = (self._beginning(number) for section in sections for number in self._sections[track][section])
        # A muted camera declares sound and sends none, and ffmpeg fails on that unless it takes only what is usable.
        mute = self._format(track, sections[0]) == "mpegts" and not any(map(containers.has_sound, starts))
        wanted = ["a:0"] if track or self._quality.audio_only else ["V:0?", "a:u?" if mute else "a?"]
        return [word for stream in wanted for word in ("-map", f"{input_number}:{stream}")]

    # Pictures and sound

    def _filled(self, track: int) -> list[int]:
        """Its sections that have fragments. A DASH period may lack a track."""
        return [section for section, numbers in enumerate(self._sections[track]) if numbers]

    def _input(self, track: int, lead_lengths: list[float]) -> _Input:
        first, *others = self._filled(track)
        if others or first:
            return self._concatenated(track, lead_lengths)
        name, piped = self._source(track, first, may_pipe=not track)
        return _Input(name, self._format(track, first), piped)

    def _source(self, track: int, section: int, *, may_pipe: bool) -> tuple[str, Iterator[bytes] | None]:
        """A pipe saves a copy on disk, but an ordinary file has to be sought in."""
        if may_pipe and not self._has_whole_files[track]:
            return "-", self._blocks(track, section)
        name = f"track{track}-{section}"
        if not (self._runner.folder / name).exists():
            self._runner.write(name, self._blocks(track, section))
        return name, None

    def _concatenated(self, track: int, lead_lengths: list[float]) -> _Input:
        """Each section has a clock and an order of streams of its own, so each is made a file first."""
        container = "mp4" if MUXERS.get(self._quality.extension) == "mp4" else "matroska"
        filled, count = self._filled(track), len(self._sections[track])
        for start in range(0, len(filled), _SECTIONS_PER_RUN):
            self._make_files(track, filled[start : start + _SECTIONS_PER_RUN], container)
        names, with_sound = [f"section{track}-{section}" for section in filled], track == len(self._quality.media) - 1
        lines = [splicing.declaring(splicing.match(self._runner, names, container, with_sound=with_sound))]
        # Sound follows the pictures' lengths, or the two would drift apart a little at every break.
        lengths = lead_lengths if len(lead_lengths) == count else []
        if not track and len(self._layout.tracks) > 1:
            lengths = [self._length(section, container) for section in range(count)]
        lines += [
            f"file section{track}-{section}\n" + (f"duration {sum(lengths[section:end]):f}\n" if lengths else "")
            for section, end in itertools.pairwise([*filled, count])
        ]
        self._runner.write(f"list{track}", ["".join(lines).encode()])
        return _Input(f"list{track}", "concat", lengths=lengths, absence=sum(lengths[: filled[0]]))

    def _make_files(self, track: int, sections: list[int], container: str) -> None:
        longest = max(sections, key=lambda section: len(self._sections[track][section]))
        sources = [self._source(track, section, may_pipe=section == longest) for section in sections]
        inputs, outputs, copying = [], [], splicing.copying(container)
        for number, (section, (name, _)) in enumerate(zip(sections, sources, strict=True)):
            inputs += ["-fflags", "+genpts", *reading(name, self._format(track, section))]
            outputs += [
                *self._selection(track, number, [section]),
                *copying,
                *writing(f"section{track}-{section}", container),
            ]
        self._runner.convert([*inputs, *outputs], sources[sections.index(longest)][1] or ())
        for name, piped in sources:
            if not piped:
                (self._runner.folder / name).unlink()

    def _length(self, section: int, container: str) -> float:
        """In seconds, of the file that was made of one of the first track's sections."""
        return self._runner.describe(f"section0-{section}", container).seconds if self._sections[0][section] else 0

    def _read_clock(self, track: int, section: int) -> float:
        """The timestamp, in seconds, at which a section begins."""
        if not self._sections[track][section]:
            return 0
        if (format := self._format(track, section)) in containers.PACKED_AUDIO:
            return containers.packed_clock(self._first_block(track, section)) or 0
        return self._runner.start_time(self._sample(track, section), format)

    def _sample(self, track: int, section: int) -> str:
        """A file with enough of the section for ffprobe."""
        if self._has_whole_files[track]:
            return self._source(track, section, may_pipe=False)[0]
        self._runner.write("beginning", itertools.islice(self._blocks(track, section), _PROBED_BLOCKS))
        return "beginning"

    def _first_block(self, track: int, section: int) -> bytes:
        return self._beginning(self._sections[track][section][0])

    def _beginning(self, number: int) -> bytes:
        return next(self._journal.read(self._tally.blocks[number]), b"")

    def _format(self, track: int, section: int) -> str:
        if format := containers.format_of(self._first_block(track, section)):
            return format
        raise refusal("The stream's fragments are in a format that Towline does not know.")

    def _blocks(self, track: int, section: int) -> Iterator[bytes]:
        for number in self._sections[track][section]:
            for place, data in enumerate(self._journal.read(self._tally.blocks[number])):
                yield data if place or self._layout.fragments[number].span else data[containers.lead_in(data) :]

    # Subtitles

    def _subtitle_files(self, lead: _Input, origin: float) -> Iterator[tuple[str, Rendition]]:
        for track in range(len(self._quality.media), len(self._layout.tracks)):
            if text := subtitles.to_webvtt(self._cues(track, lead, origin)):
                self._runner.write(f"text{track}", [text])
                yield f"text{track}", self._layout.tracks[track].rendition

    def _cues(self, track: int, lead: _Input, origin: float) -> Iterator[subtitles.Cue]:
        sections, offset = self._layout.tracks[track].sections, 0.0
        blocks = [[self._tally.blocks[number] for number in numbers] for numbers in self._sections[track]]
        if sum(block.length for section in blocks for each in section for block in each) > _MAX_SUBTITLE_BYTES:
            raise refusal(f"The stream's subtitles are over {_MAX_SUBTITLE_BYTES // MIB} MiB.")
        matched = len(sections) == len(lead.lengths)
        for number, section in enumerate(sections):
            start = functools.partial(self._clock_at, 0, number) if matched and number else lambda: origin
            fragments = (b"".join(self._journal.read(each)) for each in blocks[number])
            for cue in subtitles.read_cues(fragments, start):
                yield cue._replace(start=cue.start + offset, end=cue.end + offset)
            offset += lead.lengths[number] if matched else section.seconds


def _labels(stream: str, rendition: Rendition) -> list[str]:
    title = printable(rendition.title or "", 100)
    labels = {"language": three_letter_code(language_of(rendition)), "title": title, "handler_name": title}
    return [word for name, text in labels.items() if text for word in (f"-metadata:s:{stream}", f"{name}={text}")]
