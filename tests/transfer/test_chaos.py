"""Seeded mixes of faults, pauses and changes of version. CHAOS_ROUNDS=1000 makes a long run."""

import asyncio
import os
import random

import pytest

from tests.origin import Content
from tests.origin import faults as f
from tests.support import names
from towline.errors import ErrorKind
from towline.links import Link
from towline.queue.model import Request
from towline.units import KIB, MIB


def choose_faults(dice, other_version):
    def random_cut(how):
        return lambda exchange: f.cut_after(dice.randrange(600 * KIB), how)(exchange)

    passing = [
        *(f.answer(status) for status in (403, 404, 416, 429, 500, 503)),
        *(random_cut(how) for how in ("close", "reset")),
        f.mid_file(random_cut("stall")),
        f.mid_file(f.hang),
        f.mid_file(f.rate(200 * KIB)),
        f.reset,
        f.page(),
        f.ignore_range,
        f.cap_range(dice.randrange(2 * KIB, MIB)),
        f.shift_range(dice.randrange(-9000, 9000), dice.randrange(20_000, 90_000)),
        f.chunked,
        f.version(other_version),
        f.delay(0.05),
    ]
    lasting = [
        f.no_validators,
        f.headers({"Last-Modified": None}),
        lambda exchange: exchange.headers.update(ETag=f'"node{dice.randrange(3)}"'),
        f.connection_limit(dice.randint(1, 6), f.answer(dice.choice([403, 429, 503]))),
        f.after(dice.randint(1, 40), f.version(other_version)),
    ]
    faults = [
        f.sometimes(dice.uniform(0.05, 0.5), fault, dice.random()) for fault in dice.sample(passing, dice.randint(1, 5))
    ]
    return [f.rate(dice.uniform(6, 30) * MIB), *faults, *dice.sample(lasting, dice.randint(0, 2))]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CHAOS_ROUNDS", 40))))
async def test_the_only_outcomes_are_the_right_bytes_or_a_typed_error(seed, origin, new_queue, folder, record_property):
    dice = random.Random(seed)
    size = dice.choice([dice.randrange(300 * KIB), dice.randrange(5 * MIB), dice.randrange(2 * MIB, 5 * MIB)])
    versions = Content(size, seed=1), Content(size + dice.choice([0, 0, 777]), seed=2)
    file = origin.serve("a.bin", versions[0], *choose_faults(dice, versions[1]))
    queue = await new_queue(stall_timeout=0.5)
    [item] = await queue.add([Request(Link.parse(file.url), connections=dice.choice([2, 8, 32]))], folder)
    for _ in range(dice.randrange(4)):
        await asyncio.sleep(dice.uniform(0, 0.15))
        queue.pause(item)
        await asyncio.sleep(dice.choice([0, 0.02]))
        queue.resume(item)
    await queue.drained()

    record_property("outcome", str(item.error_kind or item.status))
    if item.status == "completed":
        assert any(version.is_in(item.path) for version in versions)
        assert names(folder) == ["a.bin"]
    else:
        assert item.status in ("failed", "waiting_link") and ErrorKind(item.error_kind) is not ErrorKind.UNKNOWN
        assert "a.bin" not in names(folder)
    assert not queue.engine.commons.hosts[origin.base].in_use
