"""Asks about hoster links as they are added, so that a dead one shows before the others are downloaded."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from towline.errors import DownloadError, InvalidInput
from towline.links import MAGNET, host_of
from towline.providers.accounts import Account
from towline.providers.faults import ProviderError
from towline.providers.hostlists import is_among
from towline.providers.outcomes import Finding
from towline.queue.attempts import DEAD_LINK, Context, may_use_provider
from towline.queue.model import Item
from towline.queue.pacing import in_turns
from towline.queue.status import Status
from towline.transfer.names import safe_name

_UNSTARTED = (Status.QUEUED, Status.PAUSED, Status.SKIPPED)
_AT_ONCE = 4
_GONE = (404, 410)

log = logging.getLogger(__name__)


class LinkChecks:
    """They are advice: whatever they find, or fail to, each link still has its turn."""

    def __init__(self, context: Context, on_renamed: Callable[[], None]) -> None:
        self._context, self._roster, self._on_renamed = context, context.engine.roster, on_renamed
        self._tasks: set[asyncio.Task[None]] = set()

    def look_at(self, items: Sequence[Item]) -> None:
        if self._roster.accounts:
            self._run(self._check(items))

    def recheck_refused_accounts(self) -> None:
        """The machine may have left the VPN that a provider objected to."""
        if refused := [account for account in self._roster.accounts if account.refusal]:
            from towline.providers import managing

            self._run(managing.check(self._roster, refused))

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a check failed", exc_info=None if isinstance(error, InvalidInput) else error)

    async def _check(self, items: Sequence[Item]) -> None:
        for account in self._roster.without_list():
            self._roster.lists.keep_fresh(account)
        await self._roster.lists.arrival()
        left = [item async for item in in_turns(items) if self._wanted(item) and self._roster.takers(item.link.url)]
        if not left:
            return
        usable = [account for account in self._roster.accounts if not account.refusal]
        for account in sorted(usable, key=lambda account: not self._roster.provider(account).tells_dead):
            left = await self._ask(account, left)
        self._on_renamed()
        waiting = deque(left)
        await asyncio.gather(*(self._ask_hoster(waiting) for _ in range(_AT_ONCE)))

    def _wanted(self, item: Item) -> bool:
        started = item.status not in _UNSTARTED or item.held or (item.resolution and item.resolution.account)
        return not started and may_use_provider(item) and not item.link.url.startswith(MAGNET)

    async def _ask(self, account: Account, items: list[Item]) -> list[Item]:
        """Return the items of which it is still unknown whether they are dead."""
        provider = self._roster.provider(account)
        settled: set[Item] = set()
        if not (provider.inspects_at_once and (hosts := self._roster.lists.of(account))):
            return items
        urls = ((item, item.link.url) async for item in in_turns(items))
        its_own = deque([item async for item, url in urls if is_among(url, hosts.domains) and not hosts.is_folder(url)])

        async def work() -> None:
            while its_own:
                taken = [its_own.popleft() for _ in range(min(len(its_own), provider.inspects_at_once))]
                if not (batch := list(filter(self._wanted, taken))):
                    continue
                try:
                    findings = await provider.inspect([item.link.url for item in batch])
                except DownloadError as error:
                    log.info("links were not checked: %s", error)
                    if not (isinstance(error, ProviderError) and (error.fault.final or error.fault.host_only)):
                        its_own.clear()
                    continue
                for item in batch:
                    self._record(item, findings.get(item.link.url, Finding()))
                settled.update(batch if provider.tells_dead else ())

        await asyncio.gather(*(work() for _ in range(_AT_ONCE)))
        return [item for item in items if item not in settled]

    async def _ask_hoster(self, items: deque[Item]) -> None:
        """For the links that no provider can check. Many hosters answer 404 for a file that is gone."""
        while items:
            item = items.popleft()
            await asyncio.sleep(0)
            able = [self._roster.provider(account).tells_dead for account in self._roster.takers(item.link.url)]
            if not self._wanted(item) or any(able):
                continue
            try:
                async with self._context.engine.glance(item.link):
                    pass
            except DownloadError as error:
                if error.status in _GONE:
                    self._record(item, Finding(dead=f"{host_of(item.link.url)} answered {error.status}."))

    def _record(self, item: Item, finding: Finding) -> None:
        if finding == Finding() or not self._wanted(item):
            return
        if finding.dead:
            item.warning = f"{DEAD_LINK} {finding.dead}"
        if finding.name and not item.chosen_name:
            self._context.catalog.rename(item, safe_name(finding.name))
        item.bytes_total = finding.size or item.bytes_total
        self._context.catalog.changed(item)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
