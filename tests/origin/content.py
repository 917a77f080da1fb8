"""A file's bytes, which depend on their position, so that a misplaced range shows. Any size costs no memory."""

import functools
import hashlib
import random
from pathlib import Path

# A prime, so that no alignment, split or 32-bit overflow is a multiple of it.
_PERIOD = 1_048_573


@functools.lru_cache(maxsize=16)
def _block(seed):
    return memoryview(random.Random(seed).randbytes(_PERIOD) * 2)


class Content:
    def __init__(self, size, seed=1):
        self.size, self.seed = size, seed

    def pieces(self, start=0, end=None, piece=_PERIOD):
        end = self.size if end is None else end
        for offset in range(start, end, piece):
            yield _block(self.seed)[offset % _PERIOD :][: min(piece, end - offset)]

    def read(self, start=0, end=None):
        return b"".join(self.pieces(start, end))

    def digest(self, algorithm="sha256"):
        digest = hashlib.new(algorithm)
        for piece in self.pieces():
            digest.update(piece)
        return digest

    def is_in(self, path):
        with Path(path).open("rb") as file:
            return all(file.read(len(piece)) == bytes(piece) for piece in self.pieces()) and not file.read(1)


class Literal(Content):
    def __init__(self, data, seed=1):
        super().__init__(len(data), seed)
        self._data = memoryview(data)

    def pieces(self, start=0, end=None, piece=_PERIOD):
        end = self.size if end is None else end
        return (self._data[offset : min(offset + piece, end)] for offset in range(start, end, piece))
