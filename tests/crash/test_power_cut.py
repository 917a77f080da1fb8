"""A power cut keeps only what was flushed. No checkpoint may ever claim more."""

import os
import random
from pathlib import Path

from tests.origin import Content
from tests.origin import faults as f
from tests.support import assert_whole, until
from towline.links import Link
from towline.queue.model import Request
from towline.system import files
from towline.transfer import checkpoint, keeper
from towline.units import KIB, MIB


class Platter:
    """The part file as it was when its last flush began, beside each checkpoint that might have reached the disk."""

    def __init__(self, part, monkeypatch):
        self.flushed, self.cuts, self.at_rename = b"", [], None
        flush, write, rename = files.flush, checkpoint._write, files.rename_new

        def flushing(fd):
            before = part.read_bytes() if part.exists() and os.path.samestat(os.fstat(fd), part.stat()) else None
            flush(fd)
            self.flushed = self.flushed if before is None else before

        def writing(path, data, mode, *, flush):
            if mode != os.O_APPEND:
                self.cuts.append((self.flushed, data))
            write(path, data, mode, flush=flush)

        def renaming(source, target):
            self.at_rename = self.at_rename or self.flushed
            rename(source, target)

        monkeypatch.setattr(files, "flush", flushing)
        monkeypatch.setattr(checkpoint, "_write", writing)
        monkeypatch.setattr(files, "rename_new", renaming)


async def test_every_checkpoint_claims_only_flushed_bytes(origin, new_queue, fetch, folder, monkeypatch):
    monkeypatch.setattr(keeper, "CHECKPOINT_INTERVAL", 0.05)
    dice, content = random.Random(3), Content(12 * MIB + 5)
    file = origin.serve("a.bin", content, f.rate(256 * KIB), f.sometimes(0.3, f.cut_after(100 * KIB)))
    platter, queue = Platter(folder / "a.bin.part", monkeypatch), await new_queue()
    [item] = await queue.add([Request(Link.parse(file.url))], folder)
    await until(lambda: item.bytes_held > 4 * MIB)
    queue.pause(item)
    queue.resume(item)
    await queue.drained()
    assert_whole(item, content, folder)
    assert platter.at_rename == content.read()

    cuts = [cut for cut in platter.cuts if checkpoint.decode(cut[1]).held]
    assert len(cuts) >= 3
    for flushed, record in cuts:
        assert all(flushed[start:end] == content.read(start, end) for start, end in checkpoint.decode(record).held)

    file.faults.clear()
    for flushed, record in dice.sample(cuts, 3):
        Path(item.path).unlink()
        (folder / "a.bin.part").write_bytes(flushed)
        (folder / "a.bin.part.towline").write_bytes(record)
        item = await fetch(file.url)
        assert_whole(item, content, folder)
