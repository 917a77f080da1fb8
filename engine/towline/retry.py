"""The retry policy as a table, and the one pure function that applies it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from towline.errors import DownloadError
from towline.errors import ErrorKind as Kind
from towline.units import format_duration

BACKOFF_FACTOR = 1.5
JITTER = 0.2
MAX_RETRY_AFTER = 86_400
SHELVE_AT_FAILURES = 15
SHELF_REST = 90
MAX_SHELVINGS = 3
OFFLINE_PATIENCE = 300
# With somebody waiting, a last try may start this late and still time out within 10 s of the first.
UNREACHED_PATIENCE = 3
UNREACHED_CONNECT_TIMEOUT = 6
DESTINATION_RECHECK = 2
QUOTA_RECHECK = 3600
_LONGEST_SPAN_SHOWN = 120


class Action(Enum):
    RETRY = auto()
    FAIL = auto()
    WAIT_FOR_NETWORK = auto()
    WAIT_FOR_LINK = auto()


class Also(Enum):
    """What a rule asks for besides trying again."""

    REFRESH_LINK = auto()
    START_OVER = auto()
    HOLD_HOST = auto()
    NEXT_PROVIDER = auto()
    DISABLE_ACCOUNT = auto()
    DROP_PROVIDER = auto()
    """This account has had its tries with the item, and another takes over."""
    AFTER_A_REST = auto()
    """The item is shelved, and begins with the next provider."""
    THEN_ONE_STREAM = auto()
    THEN_FRESH_LINK = auto()


@dataclass(frozen=True, slots=True)
class Rule:
    retries: int
    delay: tuple[float, float] = (0, 0)
    also: tuple[Also, ...] = ()
    provider_cooldown: float = 0


_REFRESH, _PROVIDER = Also.REFRESH_LINK, Also.NEXT_PROVIDER
POLICY: Mapping[Kind, Rule] = {
    Kind.NETWORK_RESET: Rule(10, (0.3, 30)),
    Kind.TIMEOUT: Rule(10, (0.2, 30)),
    # These two are bounded by OFFLINE_PATIENCE, not by a count.
    Kind.DNS_FAILURE: Rule(0, (1, 30)),
    Kind.NO_CONNECTION: Rule(0, (1, 30)),
    Kind.TLS_FAILURE: Rule(0),
    Kind.RANGE_NOT_SATISFIED: Rule(2, (0.2, 0.2), (_REFRESH, Also.THEN_ONE_STREAM)),
    Kind.RANGE_IGNORED: Rule(3, (0.3, 0.3), (_REFRESH, Also.THEN_ONE_STREAM)),
    Kind.SERVER_ERROR: Rule(5, (2, 60), (_REFRESH,)),
    Kind.RATE_LIMITED: Rule(8, (5, 120), (Also.HOLD_HOST,)),
    Kind.FORBIDDEN: Rule(2, (1, 1), (_REFRESH, Also.THEN_FRESH_LINK)),
    Kind.NOT_FOUND: Rule(1, (2, 2), (_REFRESH,)),
    Kind.NOT_A_FILE: Rule(1, (1, 1), (_REFRESH, Also.THEN_FRESH_LINK)),
    Kind.UNRESTRICT_FAILED: Rule(5, (5, 120), (_PROVIDER,), provider_cooldown=20),
    Kind.PROVIDER_BUSY: Rule(8, (5, 60), (_PROVIDER,), provider_cooldown=12),
    Kind.PROVIDER_DOWN: Rule(5, (10, 180), (_PROVIDER,), provider_cooldown=30),
    Kind.HOSTER_UNAVAILABLE: Rule(5, (5, 30), (_PROVIDER,), provider_cooldown=15),
    Kind.QUOTA_EXCEEDED: Rule(3, (30, 300), (_PROVIDER,), provider_cooldown=60),
    Kind.LINK_DEAD: Rule(0, also=(_PROVIDER,)),
    Kind.UNSUPPORTED_HOST: Rule(0, also=(_PROVIDER,)),
    Kind.BAD_CREDENTIALS: Rule(0, also=(_PROVIDER, Also.DISABLE_ACCOUNT)),
    Kind.DISK_FULL: Rule(0),
    Kind.PERMISSION_DENIED: Rule(0),
    # Waits without a count.
    Kind.DESTINATION_UNAVAILABLE: Rule(0, (DESTINATION_RECHECK, DESTINATION_RECHECK)),
    Kind.FILE_LOCKED: Rule(3, (1, 10)),
    Kind.FILE_CHANGED: Rule(3, (0.3, 0.3), (Also.START_OVER,)),
    Kind.FILE_CORRUPT: Rule(2, (0.5, 0.5), (Also.START_OVER, _REFRESH)),
    Kind.FILE_TRUNCATED: Rule(3, (0.3, 0.3), (_REFRESH,)),
    Kind.RESUME_UNDERFLOW: Rule(2, (0.3, 0.3)),
    Kind.WRONG_PASSWORD: Rule(0),
    Kind.ARCHIVE_CORRUPT: Rule(1, (1, 1), (Also.START_OVER,)),
    Kind.EXTRACTOR_CRASH: Rule(1, (2, 2)),
    Kind.VOLUME_MISSING: Rule(0),
    Kind.EXTRACTOR_MISSING: Rule(0),
    Kind.UNSAFE_ARCHIVE: Rule(0),
    Kind.UNSUPPORTED: Rule(0),
    Kind.UNKNOWN: Rule(5, (1, 60)),
}

OFFLINE_KINDS = frozenset({Kind.DNS_FAILURE, Kind.NO_CONNECTION})
UNREACHABLE_KINDS = OFFLINE_KINDS | {Kind.TLS_FAILURE}
# No other provider would fare better.
_LOCAL_KINDS = frozenset(
    {Kind.DISK_FULL, Kind.PERMISSION_DENIED, Kind.FILE_LOCKED, Kind.RESUME_UNDERFLOW, Kind.UNSUPPORTED}
)
# More bytes on disk say nothing about these.
_OUTLAST_PROGRESS = frozenset({Kind.FILE_CHANGED, Kind.FILE_CORRUPT, Kind.ARCHIVE_CORRUPT, Kind.EXTRACTOR_CRASH})


@dataclass(frozen=True, slots=True)
class History:
    """An item's failures so far. It is stored with the item."""

    counts: Mapping[str, int] = field(default_factory=dict)
    shelvings: int = 0
    best_bytes: int = 0
    offline_since: float | None = None
    offline_tries: int = 0
    one_stream: bool = False
    """Ask without a Range header from now on."""

    @property
    def failures(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True, slots=True)
class Situation:
    now: float
    chance: float
    """A random number in [0, 1), for jitter."""
    attempt_began: float = 0
    bytes_held: int = 0
    reached_host: bool = True
    can_refresh: bool = False
    retry_limit: int = 0
    somebody_waiting: bool = False
    other_provider_free: bool = False
    """A provider that this item has not yet asked could take it now."""
    other_provider_left: bool = False
    """One could take it, now or later, once this one's tries are spent."""
    provider_rest: float | None = None
    """Seconds until any provider may be asked."""
    final: bool = False
    """The provider's answer would be the same again."""
    plainly_offline: bool = False
    """The machine has no way to the host, so there is nothing to be patient about."""
    captive_portal_likely: bool = False
    wait_for_network: bool = True
    utc_offset: int = 0
    """Seconds by which the user's clock is ahead."""


@dataclass(frozen=True, slots=True)
class Decision:
    action: Action
    sentence: str
    history: History
    delay: float = 0
    also: tuple[Also, ...] = ()


def decide(error: DownloadError, history: History, situation: Situation) -> Decision:
    rule = POLICY[error.kind]
    history = _credit_progress(history, situation.bytes_held)
    also, shelvings = rule.also, history.shelvings
    if error.kind in OFFLINE_KINDS:
        action, delay, history, next_step = _when_offline(rule, history, situation)
    else:
        history = replace(history, offline_since=None, offline_tries=0)
        action, delay, history, next_step = _when_online(error, rule, history, situation)
    if history.shelvings > shelvings:
        also += (Also.AFTER_A_REST,)
    if action in _GIVING_UP and situation.other_provider_left and error.kind not in _LOCAL_KINDS:
        action, delay, history, next_step = _hand_over(error.kind, history, situation)
        also += (Also.DROP_PROVIDER,)
    if action is Action.FAIL and situation.bytes_held and Also.START_OVER not in rule.also:
        again = "the same command" if situation.somebody_waiting else "Retry"
        next_step += f" The bytes so far are kept, and {again} continues from them."
    return Decision(action, f"{error} {next_step}", history, delay, also)


_Step = tuple[Action, float, History, str]
_GIVING_UP = (Action.FAIL, Action.WAIT_FOR_LINK)
_SWITCHING = "Trying another provider now."


def _hand_over(kind: Kind, history: History, situation: Situation) -> _Step:
    """Each account is dropped only once, so this ends."""
    delay = (situation.provider_rest or 0) if situation.final else 0
    history = replace(history, counts={**history.counts, kind.value: 1})
    return (
        Action.RETRY,
        delay,
        history,
        f"Trying another provider {_when(delay, situation)}." if delay else _SWITCHING,
    )


def credit_answer(history: History) -> History:
    """A provider has answered for its job, which may take days. Its passing outages must not add up."""
    counts = {
        kind: count for kind, count in history.counts.items() if kind not in (Kind.PROVIDER_DOWN, Kind.PROVIDER_BUSY)
    }
    return replace(history, counts=counts, offline_since=None, offline_tries=0)


def _credit_progress(history: History, bytes_held: int) -> History:
    if bytes_held <= history.best_bytes:
        return history
    counts = {kind: count for kind, count in history.counts.items() if kind in _OUTLAST_PROGRESS}
    return History(counts, best_bytes=bytes_held, one_stream=history.one_stream)


def _when(delay: float, situation: Situation) -> str:
    """The sentence is shown for as long as the wait lasts, so a long span in it would soon be wrong."""
    if delay <= _LONGEST_SPAN_SHOWN:
        return f"in {format_duration(delay)}"
    minutes = int(situation.now + situation.utc_offset + delay) // 60
    return f"at {minutes // 60 % 24:02}:{minutes % 60:02}"


def _backoff(rule: Rule, attempt: int, chance: float) -> float:
    base, cap = rule.delay
    return min(cap, base * BACKOFF_FACTOR ** min(attempt - 1, 40) * (1 + JITTER * chance))


def _when_offline(rule: Rule, history: History, situation: Situation) -> _Step:
    since = situation.attempt_began if history.offline_since is None else history.offline_since
    history = replace(history, offline_since=since, offline_tries=history.offline_tries + 1)
    delay = _backoff(rule, history.offline_tries, situation.chance)
    elapsed = situation.now - since
    if situation.plainly_offline:
        return _wait_for_network(history, situation)
    if situation.other_provider_free:
        return Action.RETRY, 0, history, _SWITCHING
    if situation.somebody_waiting and not situation.reached_host and elapsed + delay > UNREACHED_PATIENCE:
        return Action.FAIL, 0, history, "Giving up: check the link and your connection."
    if elapsed < OFFLINE_PATIENCE:
        return Action.RETRY, delay, history, f"Trying again in {format_duration(delay)}."
    return _wait_for_network(history, situation)


def _wait_for_network(history: History, situation: Situation) -> _Step:
    if situation.wait_for_network:
        return Action.WAIT_FOR_NETWORK, 0, history, "Waiting for the network to come back."
    return Action.FAIL, 0, history, "Giving up, because waiting for the network is switched off."


def _when_online(error: DownloadError, rule: Rule, history: History, situation: Situation) -> _Step:
    kind = error.kind
    if kind is Kind.DESTINATION_UNAVAILABLE:
        return Action.RETRY, rule.delay[0], history, "The download goes on when it is back."
    if kind is Kind.TLS_FAILURE and situation.captive_portal_likely:
        return _wait_for_network(history, situation)

    count = history.counts.get(kind, 0) + 1
    history = replace(history, counts={**history.counts, kind.value: count})
    allowed = (situation.retry_limit or rule.retries) if rule.retries else 0
    if situation.final or (kind is Kind.NOT_FOUND and not situation.can_refresh):
        allowed = 0
    if (Also.NEXT_PROVIDER in rule.also or kind in UNREACHABLE_KINDS) and situation.other_provider_free:
        return Action.RETRY, 0, history, _SWITCHING
    if count > allowed:
        return _when_exhausted(kind, rule, history, situation, count)

    # A provider's Retry-After is in its cooldown, and does not bind the others.
    asked = min(error.retry_after or 0, MAX_RETRY_AFTER) if situation.provider_rest is None else situation.provider_rest
    if history.failures >= SHELVE_AT_FAILURES:
        return _shelve(history, max(SHELF_REST, asked))
    if kind is Kind.FILE_CHANGED and count == allowed:
        # A file that differs on every request can still be had from one response.
        history = replace(history, one_stream=True)
    delay = max(_backoff(rule, count, situation.chance), asked)
    verb = "Starting over" if Also.START_OVER in rule.also else "Trying again"
    return Action.RETRY, delay, history, f"{verb} {_when(delay, situation)} (retry {count} of {allowed})."


def _when_exhausted(kind: Kind, rule: Rule, history: History, situation: Situation, count: int) -> _Step:
    if Also.THEN_ONE_STREAM in rule.also and not history.one_stream:
        return Action.RETRY, rule.delay[0], replace(history, one_stream=True), "Going on as one stream."
    if Also.THEN_FRESH_LINK in rule.also and situation.bytes_held and not situation.somebody_waiting:
        return Action.WAIT_FOR_LINK, 0, history, "The bytes so far are kept. Waiting for a fresh link."
    if kind is Kind.QUOTA_EXCEEDED and not situation.somebody_waiting:
        return Action.RETRY, QUOTA_RECHECK, history, "Every account is spent. Looking again in an hour."
    return (
        Action.FAIL,
        0,
        history,
        f"Giving up after {count} tries." if count > 1 and not situation.final else "Not trying again.",
    )


def _shelve(history: History, rest: float) -> _Step:
    if history.shelvings >= MAX_SHELVINGS:
        return Action.FAIL, 0, history, f"Giving up after {MAX_SHELVINGS} rests brought no progress."
    halved = {kind: count // 2 for kind, count in history.counts.items()}
    history = replace(history, counts=halved, shelvings=history.shelvings + 1)
    return Action.RETRY, rest, history, f"After so many failures, resting for {format_duration(rest)}."
