"""Speed limits on a clock of the test's own. The benchmark checks them against the wall."""

import asyncio
import types

import pytest

from towline.transfer import ratelimit
from towline.transfer.ratelimit import RateLimit
from towline.units import MIB


class JumpingLoop(asyncio.SelectorEventLoop):
    """Waiting takes no real time. Every timer is a millisecond late, as real ones are."""

    def __init__(self):
        super().__init__()
        self.now, select = 100.0, self._selector.select

        def jump(timeout):
            self.now += timeout + 0.001 if timeout else 0
            return select(0)

        self._selector.select = jump

    def time(self):
        return self.now


@pytest.fixture
def rates(monkeypatch):
    """Run downloads, each a limit and a number of connections, and return their speeds over ten seconds."""

    def run(downloads, meanwhile=lambda: None):
        totals = [0] * len(downloads)

        async def connection(index, limit):
            while True:
                count = limit.slice // (1 + index)
                await limit.pay(count)
                totals[index] += count

        async def main():
            monkeypatch.setattr(ratelimit, "time", types.SimpleNamespace(monotonic=asyncio.get_running_loop().time))
            tasks = [
                asyncio.create_task(connection(index, limit))
                for index, (limit, connections) in enumerate(downloads)
                for _ in range(connections)
            ]
            await asyncio.sleep(1)
            meanwhile()
            totals[:] = [0] * len(downloads)
            await asyncio.sleep(10)
            assert not any(task.done() for task in tasks)

        with asyncio.Runner(loop_factory=JumpingLoop) as runner:
            runner.run(main())
        return [total / 10 for total in totals]

    return run


@pytest.mark.parametrize("rate", [1000, MIB, 500 * MIB])
def test_a_limit_is_accurate(rate, rates):
    assert rates([(RateLimit(rate), 8)]) == pytest.approx([rate], rel=0.02)


def test_the_shared_limit_is_split_evenly_whatever_the_connections(rates):
    shared = RateLimit(6 * MIB)
    downloads = [(RateLimit(0, shared), connections) for connections in (1, 8, 32)]
    assert rates(downloads) == pytest.approx([2 * MIB] * 3, rel=0.03)


@pytest.mark.parametrize("own", [MIB, int(2.5 * MIB)])
def test_what_one_download_may_not_use_goes_to_the_others(own, rates):
    shared = RateLimit(6 * MIB)
    assert rates([(RateLimit(own, shared), 4), (RateLimit(0, shared), 4)]) == pytest.approx(
        [own, 6 * MIB - own], rel=0.03
    )


@pytest.mark.parametrize(("before", "after"), [(1000, 8 * MIB), (8 * MIB, 100_000)])
def test_a_change_takes_effect_at_once(before, after, rates):
    limit = RateLimit(before)
    # The slices that were read before the change still have to be paid for.
    assert rates([(limit, 1)], lambda: setattr(limit, "rate", after)) == pytest.approx([after], rel=0.03, abs=20_000)
