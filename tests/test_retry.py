"""The retry policy, alone and as the queue applies it."""

import email.utils
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.origin import faults as f
from tests.support import ManualClock, assert_whole, free_port, until
from towline.errors import DownloadError
from towline.errors import ErrorKind as Kind
from towline.links import Link
from towline.queue.model import Request
from towline.queue.store import Store
from towline.retry import OFFLINE_KINDS, POLICY, Action, Also, History, Situation, decide


def run(kinds, **situation):
    """The decisions for these failures in a row, until one is not a retry."""
    history, now, decisions = History(), 0, []
    for kind in kinds:
        decision = decide(DownloadError(kind, "It failed."), history, Situation(now, **{"chance": 0, **situation}))
        decisions.append(decision)
        history, now = decision.history, now + decision.delay
        if decision.action is not Action.RETRY:
            break
    return decisions


@pytest.mark.parametrize(("wait", "words"), [(30, "again in 30 s"), (900, "again at 12:15")])
def test_a_long_wait_is_given_as_a_time_of_day(wait, words):
    noon = Situation(86_400 + 10 * 3600, 0, utc_offset=2 * 3600)
    error = DownloadError(Kind.RATE_LIMITED, "It failed.", retry_after=wait)
    assert words in decide(error, History(), noon).sentence


def test_every_kind_has_a_rule():
    assert set(POLICY) == set(Kind)


@pytest.mark.parametrize(
    ("kind", "delays"),
    [
        (Kind.SERVER_ERROR, [2, 3, 4.5, 6.75, 10.125]),
        (Kind.FORBIDDEN, [1, 1]),
        (Kind.FILE_LOCKED, [1, 1.5, 2.25]),
        (Kind.FILE_CORRUPT, [0.5, 0.5]),
        (Kind.QUOTA_EXCEEDED, [30, 45, 67.5]),
        (Kind.TLS_FAILURE, []),
        (Kind.DISK_FULL, []),
        (Kind.NOT_FOUND, []),
    ],
)
def test_delays_grow_until_the_retries_are_spent(kind, delays):
    *retries, last = run([kind] * 99, somebody_waiting=True)
    assert [decision.delay for decision in retries] == delays and last.action is Action.FAIL


def test_jitter_spreads_a_delay_but_keeps_the_cap():
    delays = [decision.delay for decision in run([Kind.RATE_LIMITED] * 10, chance=0.99, retry_limit=10)]
    assert 5 < delays[0] <= 6 and delays[-1] == 120


def test_the_users_limit_replaces_only_counts_above_zero():
    assert len(run([Kind.FORBIDDEN] * 99, retry_limit=7)) == 8
    assert len(run([Kind.DISK_FULL] * 99, retry_limit=7)) == 1


def test_shelving_rests_halves_and_ends():
    decisions = run([Kind.TIMEOUT] * 999, retry_limit=1000)
    rests = [index for index, decision in enumerate(decisions) if decision.delay == 90]
    assert rests == [14, 22, 30] and decisions[14].history.counts == {"timeout": 7}
    assert len(decisions) == 39 and decisions[-1].action is Action.FAIL


def test_progress_past_the_best_clears_counts_and_shelvings():
    history, error = (
        History({"timeout": 9, "file_corrupt": 1}, shelvings=2, best_bytes=100),
        DownloadError(Kind.TIMEOUT, ""),
    )
    assert decide(error, history, Situation(0, 0, bytes_held=100)).history.counts["timeout"] == 10
    after = decide(error, history, Situation(0, 0, bytes_held=101)).history
    assert after == History({"timeout": 1, "file_corrupt": 1}, best_bytes=101)


def test_being_offline_counts_toward_nothing_and_ends_in_waiting():
    decisions = run([Kind.DNS_FAILURE, Kind.NO_CONNECTION] * 99, retry_limit=1)
    assert decisions[-1].action is Action.WAIT_FOR_NETWORK and decisions[-1].history.failures == 0
    assert 300 <= sum(decision.delay for decision in decisions) <= 330


def test_somebody_waiting_hears_soon_of_a_host_never_reached():
    decisions = run([Kind.NO_CONNECTION] * 99, somebody_waiting=True, reached_host=False)
    assert decisions[-1].action is Action.FAIL and sum(decision.delay for decision in decisions) <= 3


def test_a_dead_link_with_bytes_waits_for_a_fresh_one_unless_somebody_waits():
    assert run([Kind.FORBIDDEN] * 9, bytes_held=1)[-1].action is Action.WAIT_FOR_LINK
    assert "kept" in run([Kind.FORBIDDEN] * 9, bytes_held=1, somebody_waiting=True)[-1].sentence


def test_a_free_provider_is_tried_at_once():
    [decision] = run([Kind.PROVIDER_DOWN], other_provider_free=True)
    assert decision.delay == 0 and Also.NEXT_PROVIDER in decision.also


COUNTED = sorted(set(Kind) - OFFLINE_KINDS - {Kind.DESTINATION_UNAVAILABLE, Kind.QUOTA_EXCEEDED})


@given(st.lists(st.sampled_from(COUNTED), min_size=1, max_size=6), st.integers(0, 1000), st.floats(0, 0.999))
def test_without_progress_any_mix_of_failures_ends(kinds, retry_limit, chance):
    decisions = run(kinds * 100, retry_limit=retry_limit, chance=chance, can_refresh=True)
    assert len(decisions) < 60 and all(decision.sentence.startswith("It failed. ") for decision in decisions)


def in_a_minute_by_a_wrong_clock(exchange):
    moment = time.time() - 9999
    dates = [email.utils.formatdate(moment + offset, usegmt=True) for offset in (0, 60)]
    exchange.headers |= dict(zip(("Date", "Retry-After"), dates, strict=True))


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    "header", [f.headers({"Retry-After": "60"}), in_a_minute_by_a_wrong_clock], ids=["seconds", "date"]
)
async def test_retry_after_is_obeyed(status, header, origin, new_queue, folder):
    clock, file = ManualClock(), origin.serve("a.bin", 1000, f.on([1], f.both(f.answer(status), header)))
    queue = await new_queue(clock=clock)
    [item] = await queue.add([Request(Link.parse(file.url))], folder)
    await until(lambda: item.status == "waiting_retry" and not queue.scheduler.attempts)
    assert item.retry_at == clock.now() + 60 and f"{status} " in item.error and "in 1 min" in item.error
    clock.advance(60)
    await queue.drained()
    assert_whole(item, file.content)
    assert len(file.exchanges) == 2


async def test_a_rate_limit_holds_the_hosts_other_items_but_no_others(new_origin, new_queue, folder):
    busy, calm, clock = await new_origin(), await new_origin(), ManualClock()
    files = [busy.serve("a", 10, f.on([1], f.answer(429))), busy.serve("b", 10), calm.serve("c", 10)]
    queue = await new_queue(clock=clock, parallel_downloads=1)
    items = await queue.add([Request(Link.parse(file.url)) for file in files], folder)
    await until(lambda: items[2].status == "completed")
    assert not files[1].exchanges
    clock.advance(5)
    await queue.drained()
    assert {item.status for item in items} == {"completed"}


async def test_counts_survive_a_restart_and_retry_clears_them(origin, new_queue, folder, tmp_path):
    clock, file = ManualClock(), origin.serve("a.bin", 1000, f.answer(502))
    first = await new_queue(Store(tmp_path / "queue.db"), clock=clock)
    [item] = await first.add([Request(Link.parse(file.url))], folder)
    await until(lambda: item.status == "waiting_retry")
    await first.catalog.saved()
    second = await new_queue(Store(tmp_path / "queue.db"))
    await second.drained()
    [item] = second.catalog.items.values()
    assert (item.status, len(file.exchanges)) == ("failed", 6) and "Giving up after 6 tries" in item.error
    second.retry(item)
    assert replace(item.history, best_bytes=0) == History()


async def test_a_closed_port_fails_soon_with_its_cause(fetch):
    item = await fetch(f"http://127.0.0.1:{free_port()}/a.bin")
    assert (item.status, item.error_kind) == ("failed", "no_connection") and "refused" in item.error


def test_a_machine_that_is_plainly_offline_waits_at_once_and_counts_nothing():
    [decision] = run([Kind.DNS_FAILURE], plainly_offline=True, other_provider_free=True, bytes_held=5)
    assert decision.action is Action.WAIT_FOR_NETWORK and not decision.history.failures


@pytest.mark.parametrize(("kind", "handed_over"), [(Kind.TLS_FAILURE, True), (Kind.DISK_FULL, False)])
def test_another_provider_takes_over_unless_the_fault_is_here(kind, handed_over):
    [decision] = run([kind], other_provider_left=True)
    assert (decision.action is Action.RETRY) == (Also.DROP_PROVIDER in decision.also) == handed_over
