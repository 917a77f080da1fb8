"""The misbehaving server: `origin.serve("a.bin", size, faults.cut_after(1000), ...)`."""

from tests.origin import faults
from tests.origin.content import Content
from tests.origin.server import Origin, origin_in_thread

__all__ = ["Content", "Origin", "faults", "origin_in_thread"]
