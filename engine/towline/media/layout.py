"""Numbers the fragments of a download's tracks, and keeps count of which have arrived."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping

from towline.media.journal import Block
from towline.media.model import Fragment, Kind, Track
from towline.transfer.job import Segment
from towline.transfer.spans import Span, Spans


class Layout:
    """The tracks take turns, so the download goes through the film once, from the front."""

    def __init__(self, tracks: list[Track]) -> None:
        self.tracks = tracks
        listed = [[fragment for section in track.sections for fragment in section.fragments] for track in tracks]
        order = sorted(
            (place / len(fragments), track, place)
            for track, fragments in enumerate(listed)
            for place in range(len(fragments))
        )
        self.fragments: list[Fragment] = [listed[track][place] for _, track, place in order]
        self.track_of = [track for _, track, _ in order]
        self.numbers: list[list[int]] = [[] for _ in tracks]
        """Each track's fragments, in its own order."""
        for number, track in enumerate(self.track_of):
            self.numbers[track].append(number)

    def kind_of(self, number: int) -> Kind:
        return self.tracks[self.track_of[number]].rendition.kind

    def sections(self, track: int) -> list[list[int]]:
        numbers = iter(self.numbers[track])
        return [list(itertools.islice(numbers, len(section.fragments))) for section in self.tracks[track].sections]

    def fingerprint(self) -> str:
        """Of the stream's shape. Any part of an address may be a signature, so none goes into it."""
        digest = hashlib.sha256()
        for rendition, sections in self.tracks:
            digest.update(
                ascii((rendition.kind.value, rendition.height, rendition.bitrate, rendition.language)).encode()
            )
            for section in sections:
                digest.update(ascii([(each.seconds, each.span) for each in section.fragments]).encode())
        return digest.hexdigest()[:32]


class Tally:
    def __init__(self, layout: Layout) -> None:
        self.blocks: dict[int, list[Block]] = {}
        """Of each fragment that is whole."""
        self.bytes = 0
        self.layout = layout
        self._done = Spans()
        self._lengths = [0] * len(layout.fragments)
        self._stated_left = 0
        # By track, for the fragments of unstated size: bytes and seconds that have arrived, and seconds to come.
        self._bytes, self._seconds, self._seconds_left = ([0.0] * len(layout.tracks) for _ in range(3))
        for number in range(len(layout.fragments)):
            self._expect(number, 1)

    def _expect(self, number: int, sign: int) -> None:
        fragment = self.layout.fragments[number]
        if fragment.span and fragment.span.end:
            self._stated_left += sign * (fragment.span.end - fragment.span.start)
        else:
            self._seconds_left[self.layout.track_of[number]] += sign * fragment.seconds

    def add(self, number: int, blocks: list[Block]) -> None:
        length = self._lengths[number] = sum(block.length for block in blocks)
        self.blocks[number] = blocks
        self.bytes += length
        self._done.add(number, number + 1)
        self._expect(number, -1)
        self._bytes[self.layout.track_of[number]] += length
        self._seconds[self.layout.track_of[number]] += self.layout.fragments[number].seconds

    @property
    def missing(self) -> Iterator[int]:
        return (number for gap in self._done.gaps(len(self._lengths)) for number in range(*gap))

    @property
    def count_left(self) -> int:
        return len(self._lengths) - len(self.blocks)

    @property
    def bytes_left(self) -> int:
        """An estimate, which is 0 where there is nothing to go by."""
        left = float(self._stated_left)
        for number, track in enumerate(self.layout.tracks):
            seconds = self._seconds[number]
            left += self._seconds_left[number] * (
                self._bytes[number] / seconds if seconds else track.rendition.bitrate / 8
            )
        return max(0, round(left)) if self.count_left else 0

    def segments(self, active: Mapping[int, int]) -> list[Segment]:
        """As if the fragments lay end to end. `active` has the bytes so far of those on their way."""
        share = self.bytes_left // max(1, self.count_left)
        runs = [(start, end, None) for start, end in self._done]
        segments, position, reached = [], 0, 0
        coming = [(number, number + 1, received) for number, received in active.items()]
        for start, end, received in sorted([*runs, *coming], key=lambda run: run[0]):
            position, reached = position + share * (start - reached), end
            length = sum(self._lengths[start:end]) if received is None else share
            filled = length if received is None else min(received, length)
            segments.append(Segment(position, position + filled, position + length, received is not None))
            position += length
        return segments

    @property
    def held(self) -> list[Span]:
        return list(Spans((segment.start, segment.end) for segment in self.segments({})))
