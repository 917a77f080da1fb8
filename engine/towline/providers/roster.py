"""The accounts as the engine uses them: which take a link, and whose turn it is.

A link that no provider takes gets no further than this, so nothing here loads pydantic.
"""

import asyncio
import importlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from towline.errors import InvalidInput
from towline.links import MAGNET, is_web
from towline.providers import accounts
from towline.providers.accounts import Account
from towline.providers.budget import CallBudget
from towline.providers.cooldowns import Cooldowns
from towline.providers.hostlists import HostList, HostLists, hostname, is_among
from towline.providers.jobs import Jobs
from towline.providers.state import Resolution
from towline.sources.http.client import HttpClient

if TYPE_CHECKING:
    from towline.providers.base import Provider

_REREAD_SECONDS = 1

log = logging.getLogger(__name__)


class Turn(NamedTuple):
    account: Account
    rest: float
    """Seconds left of its cooldown."""
    gap: float
    """Seconds until its provider takes the next start."""

    @property
    def wait(self) -> float:
        return max(self.rest, self.gap)

    @property
    def activity(self) -> str | None:
        return f"Waiting until {self.account.label} may be asked again" if self.rest else None


def hoster_of(url: str) -> str:
    return MAGNET if url.startswith(MAGNET) else ".".join(hostname(url).split(".")[-2:])


class Roster:
    def __init__(self, home: Path | None, client: HttpClient) -> None:
        self.now: Callable[[], float] = time.time
        self.cooldowns = Cooldowns()
        self.lists = HostLists(home and home / "hosts.json", self._fetch_hosts, lambda: self.now())
        self.jobs = Jobs(home and home / "jobs.json")
        self.problem: str | None = None
        """Why the accounts file cannot be read."""
        self.unanswered: dict[str, str] = {}
        """By account, why its last check got no answer."""
        self.adding_torrent = asyncio.Lock()
        """So that a torrent's files add it to another provider only once."""
        self._path, self._client = home and home / "accounts.json", client
        self._accounts: Sequence[Account] = ()
        self._stamp: object = None
        self._look_again_at = 0.0
        self._budgets: dict[str, CallBudget] = {}

    # The accounts

    @property
    def accounts(self) -> Sequence[Account]:
        """Another process may have changed the file."""
        if time.monotonic() >= self._look_again_at:
            self._reread()
        return self._accounts

    def _reread(self) -> None:
        self._look_again_at = time.monotonic() + _REREAD_SECONDS
        if not self._path:
            return
        try:
            found = self._path.stat()
            stamp: object = found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino
        except OSError:
            stamp = None
        if stamp == self._stamp:
            return
        self._stamp = stamp
        try:
            self._accounts, self.problem = accounts.load(self._path), None
        except InvalidInput as error:
            self.problem = str(error)
            log.warning("%s", error)
        self.lists.read()

    def current(self) -> list[Account]:
        """As the file has them now, to be shown or changed."""
        self._reread()
        if self.problem:
            raise InvalidInput(self.problem)
        return list(self._accounts)

    def store(self, changed: Sequence[Account]) -> None:
        assert self._path
        accounts.save(self._path, changed)
        self._accounts = changed

    def update(self, account: Account) -> None:
        """Unless it has been removed meanwhile."""
        self.store([account if other.id == account.id else other for other in self.current()])

    def take_out_of_use(self, account: Account, reason: str) -> None:
        refused = replace(account, refusal=reason)
        try:
            self.update(refused)
        except InvalidInput as error:
            log.warning("%s", error)
            self._accounts = [refused if other.id == account.id else other for other in self._accounts]

    def notices(self) -> list[str]:
        refusals = [out_of_use(account.refusal) for account in self.accounts if account.refusal]
        return [f"{self.problem}.", *refusals] if self.problem else refusals

    def provider(self, account: Account, connect_timeout: float | None = None) -> "Provider":
        if account.base not in self._budgets:
            self._budgets[account.base] = CallBudget(account.service.rates)
        kind: type[Provider] = importlib.import_module(account.service.module).Client
        timeout = connect_timeout or self._client.options.connect_timeout
        return kind(account, self._client, self._budgets[account.base], timeout)

    async def _fetch_hosts(self, account: Account) -> HostList:
        await asyncio.to_thread(importlib.import_module, account.service.module)  # Downloads go on meanwhile.
        return await self.provider(account).hosts()

    # Links

    def without_list(self) -> list[Account]:
        return [account for account in self.accounts if not account.refusal and not self.lists.of(account)]

    def may_take(self, url: str, resolution: Resolution | None) -> bool:
        """False where it is sure that the link is none of the providers' business."""
        if url.startswith(MAGNET):
            return True
        if not (self.accounts or self.problem) or not is_web(url):
            return False
        for account in self.accounts:
            if not account.refusal:
                self.lists.keep_fresh(account)
        return bool(self.problem or self.without_list() or self.takers(url, resolution))

    def takers(self, url: str, resolution: Resolution | None = None) -> list[Account]:
        """The only accounts that the link may be shown to, out of use or not."""
        if url.startswith(MAGNET):
            return list(self.accounts)
        gave_it = resolution.handles if resolution else ()
        return [
            account
            for account in self.accounts
            if account.id in gave_it
            or (is_web(url) and (hosts := self.lists.of(account)) and is_among(url, hosts.domains))
        ]

    def candidates(self, url: str, resolution: Resolution) -> list[Account]:
        takers = self.takers(url, resolution)
        usable = [account for account in takers if not account.refusal and account.id not in resolution.refused]
        if resolution.dead:  # Each provider's opinion is heard once, whatever the number of its accounts.
            heard = {account.provider for account in takers if account.id in resolution.asked}
            return [account for account in usable if account.provider not in heard]
        return usable

    def turn(self, url: str, resolution: Resolution) -> Turn | None:
        """The account to ask next. One that has served the item, or is working for it, keeps it."""
        now, hoster = self.now(), hoster_of(url)

        def rank(account: Account) -> tuple[object, ...]:
            asked = account.id in resolution.asked
            its_own = account.id == resolution.account and not asked
            rest = self.cooldowns.rest(account, hoster, now)
            unreachable = self.cooldowns.is_unreachable(account, now)
            return not (its_own and resolution.has_job), rest, asked, unreachable, not its_own

        account = min(self.candidates(url, resolution), key=rank, default=None)
        if account is None:
            return None
        polls = resolution.pending_since is not None and account.id == resolution.account
        return Turn(
            account, self.cooldowns.rest(account, hoster, now), 0 if polls else self.cooldowns.gap(account, now)
        )

    async def close(self) -> None:
        await self.lists.close()


def out_of_use(refusal: str) -> str:
    return f"{refusal} The account is out of use until `towline account check` succeeds."
