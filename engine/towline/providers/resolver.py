"""Gets one item's direct link from the account whose turn it is."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from towline.errors import DownloadError, ErrorKind
from towline.links import MAGNET, origin_of
from towline.providers import faults, members
from towline.providers.accounts import Account
from towline.providers.base import Provider
from towline.providers.faults import ProviderError
from towline.providers.hostlists import HostList, is_among
from towline.providers.outcomes import Delayed, Direct, Listing, Outcome, Pending
from towline.providers.roster import Roster, hoster_of, out_of_use
from towline.providers.state import NotYet, Resolution

POLL_SECONDS = 5
_SLOWEST_POLL_SECONDS = 30
MAX_DELAY_SECONDS = 3600
_NO_LIST = HostList(frozenset())


class NoAccount(DownloadError):
    pass


class Resolver:
    def __init__(
        self, roster: Roster, url: str, state: Resolution, connect_timeout: float, on_change: Callable[[], None]
    ) -> None:
        self.roster, self.url, self.state = roster, url, state
        self.reached = False
        self._connect_timeout, self._on_change = connect_timeout, on_change
        self._booked: Account | None = None

    def book_start(self) -> None:
        """As the attempt is made, so that starts that must be apart come in the order of the line."""
        turn = None if self.state.direct_url else self.roster.turn(self.url, self.state)
        if turn and not turn.wait and self.state.pending_since is None:
            self.roster.cooldowns.note_start(turn.account, self.roster.now())
            self._booked = turn.account

    def change(self, **fields: Any) -> None:
        self.state = replace(self.state, **fields)
        self._on_change()

    @property
    def account(self) -> Account | None:
        return next((account for account in self.roster.accounts if account.id == self.state.account), None)

    async def resolve(self) -> None:
        """Leave a fresh direct link in `state`, or raise NotYet, ManyFiles or DownloadError."""
        self.state = self.state.without_link()
        turn = self.roster.turn(self.url, self.state)
        if turn is None:
            raise self._no_account()
        if turn.rest or (turn.gap and turn.account != self._booked):
            raise NotYet(turn.wait, turn.activity)
        await self.ask(turn.account)

    def _no_account(self) -> NoAccount:
        takers = self.roster.takers(self.url, self.state)
        if refusal := next((account.refusal for account in takers if account.refusal), None):
            return NoAccount(ErrorKind.BAD_CREDENTIALS, out_of_use(refusal))
        if self.roster.problem:
            return NoAccount(ErrorKind.BAD_CREDENTIALS, f"{self.roster.problem}.")
        if takers:
            return NoAccount(ErrorKind.UNSUPPORTED_HOST, "No account is left that could take this link.")
        return NoAccount(
            ErrorKind.UNSUPPORTED_HOST,
            "Towline fetches magnet links through a debrid account, and has none. "
            "Add one in the options page, or with `towline account add`.",
        )

    async def ask(self, account: Account) -> None:
        if account.id != self.state.account:
            self.state = replace(self.state, account=account.id, delay=None, pending_since=None)
        self.change(origin=account.origin)
        try:
            direct = await self._direct(self.roster.provider(account, self._connect_timeout))
        except ProviderError as error:
            self.reached = True
            self._note_fault(account, error)
            raise
        self.reached = True
        self.change(
            label=account.label,
            origin=origin_of(direct.url),
            direct_url=direct.url,
            name=direct.name,
            size=direct.size,
            connections=direct.connections,
            validators=(),
            delay=None,
            pending_since=None,
        )

    def _note_fault(self, account: Account, error: ProviderError) -> None:
        self.roster.cooldowns.note(account, hoster_of(self.url), error, self.roster.now())
        if error.kind is ErrorKind.BAD_CREDENTIALS:
            self.roster.take_out_of_use(account, str(error))
        if error.fault.ends_job:
            jobs = dict(self.state.jobs)
            if not self.state.delay and account.id in jobs:
                self.roster.jobs.forget(account, self.url, jobs.pop(account.id))
            self.change(jobs=jobs, delay=None, pending_since=None)

    async def _direct(self, provider: Provider) -> Direct:
        outcome = await self._first_step(provider)
        if isinstance(outcome, Listing):
            outcome = await self._pick(provider, outcome)
        if isinstance(outcome, Pending):
            share = "" if outcome.progress is None else f": {int(100 * min(1, max(0, outcome.progress)) + 1e-9)}%"
            raise self._pending(provider.account, f"is fetching it{share}")
        if isinstance(outcome, Delayed):
            if outcome.id != self.state.delay:
                self.change(delay=outcome.id, name=outcome.name, size=outcome.size, pending_since=None)
            elif self.roster.now() - (self.state.pending_since or self.roster.now()) > MAX_DELAY_SECONDS:
                raise provider.error(faults.JOB_FAILED, "not ready after an hour")
            raise self._pending(provider.account, "is preparing the link")
        if not isinstance(outcome, Direct):
            raise provider.error(faults.NO_SUCH_FILE)
        return outcome

    async def _first_step(self, provider: Provider) -> Outcome:
        state, id = self.state, provider.account.id
        if state.delay:
            outcome = await provider.poll_delayed(state.delay)
            if isinstance(outcome, Direct):
                return outcome._replace(name=outcome.name or state.name, size=outcome.size or state.size)
            return outcome
        if id in state.handles:
            return await self._unrestrict(provider, state.handles[id])
        if id not in state.jobs:
            if rejoined := await self._rejoin(provider):
                return rejoined
            outcome = await self._submit(provider)
            if state.path is not None and isinstance(outcome, Direct | Delayed):
                raise provider.error(faults.NO_SUCH_FILE)  # One file, where another provider saw a folder.
            if not isinstance(outcome, Pending):
                return outcome
            self.change(jobs={**state.jobs, id: outcome.job})
        return await provider.poll(self.state.jobs[id])

    async def _rejoin(self, provider: Provider) -> Outcome | None:
        """Take up a job that another item or an earlier `towline get` began. That it is gone is no failure."""
        account = provider.account
        if not (job := self.roster.jobs.find(account, self.url)):
            return None
        try:
            outcome = await provider.poll(job)
        except ProviderError as error:
            if not error.fault.ends_job:
                raise
            self.roster.jobs.forget(account, self.url, job)
            return None
        self.change(jobs={**self.state.jobs, account.id: job})
        return outcome

    async def _submit(self, provider: Provider) -> Outcome:
        account, is_magnet = provider.account, self.url.startswith(MAGNET)
        one_of_several = is_magnet and self.state.path is not None
        async with self.roster.adding_torrent if one_of_several else contextlib.nullcontext():
            if one_of_several and (job := self.roster.jobs.find(account, self.url)):
                return Pending(job)
            outcome = await (provider.add_magnet(self.url) if is_magnet else self._unrestrict(provider, self.url))
            if isinstance(outcome, Pending):
                self.roster.jobs.note(account, self.url, outcome.job)
            return outcome

    async def _unrestrict(self, provider: Provider, url: str) -> Outcome:
        self.roster.cooldowns.note_start(provider.account, self.roster.now())
        hosts = self.roster.lists.of(provider.account) or _NO_LIST
        return await provider.unrestrict(url, hosts if is_among(url, hosts.domains) else _NO_LIST)

    async def _pick(self, provider: Provider, listing: Listing) -> Outcome:
        entry = members.own_entry(listing, self.url, self.state, provider.account)
        if entry and entry.direct:
            return entry.direct
        if entry and entry.handle:
            return await self._unrestrict(provider, entry.handle)
        raise provider.error(faults.NO_SUCH_FILE)

    def _pending(self, account: Account, doing: str) -> NotYet:
        now = self.roster.now()
        since = self.state.pending_since or now
        self.change(label=account.label, pending_since=since)
        seconds = min(_SLOWEST_POLL_SECONDS, max(POLL_SECONDS, (now - since) / 20))
        return NotYet(seconds, f"{account.service.title} {doing}", polled=True)
