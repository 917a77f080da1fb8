"""Runs one attempt for the scheduler, and records on the item what came of it."""

import asyncio
import contextlib
import functools
import logging
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from towline import pipeline, retry
from towline.errors import DownloadError, ErrorKind, disk_error
from towline.links import MAGNET
from towline.listing import ManyFiles
from towline.providers.roster import out_of_use
from towline.providers.state import NotYet, Resolution
from towline.queue.catalog import Catalog
from towline.queue.clock import Clock
from towline.queue.connectivity import Connectivity
from towline.queue.copies import KeptCopy
from towline.queue.expanding import expand
from towline.queue.model import Item
from towline.queue.status import RUNNING, Status
from towline.queue.store import StoreError
from towline.retry import Action, Also, Decision, History, Situation
from towline.sources.base import Reply
from towline.transfer import destination
from towline.transfer.checkpoint import Finished
from towline.transfer.fleet import IRREPLACEABLE_PATIENCE
from towline.transfer.job import Job
from towline.transfer.names import safe_name
from towline.transfer.transfer import Transfer

if TYPE_CHECKING:
    from towline.providers.source import ProviderSource

DEAD_LINK = "This link looks dead."
_STATUS_AFTER = {
    Action.RETRY: Status.WAITING_RETRY,
    Action.FAIL: Status.FAILED,
    Action.WAIT_FOR_NETWORK: Status.WAITING_NETWORK,
    Action.WAIT_FOR_LINK: Status.WAITING_LINK,
}
# What a server might do to a Range header that it cannot cope with.
_CHOKING = (ErrorKind.SERVER_ERROR, ErrorKind.NETWORK_RESET, ErrorKind.UNKNOWN)

# A long list has few folders, and a Path is slow to make and to hash.
_folder_path = functools.lru_cache(Path)

log = logging.getLogger(__name__)
OnAnswer = Callable[[Reply], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Context:
    catalog: Catalog
    engine: pipeline.Engine
    clock: Clock
    somebody_waiting: bool
    network: Connectivity

    def situation(self) -> Situation:
        """What the retry policy needs to know of any failure."""
        now, options = self.clock.now(), self.engine.options
        return Situation(
            now,
            self.clock.chance(),
            retry_limit=options.retry_limit,
            somebody_waiting=self.somebody_waiting,
            wait_for_network=options.wait_for_network,
            utc_offset=time.localtime(now).tm_gmtoff,
        )


def may_use_provider(item: Item) -> bool:
    link = item.link
    return link.url.startswith(MAGNET) or not (item.click or link.media is not None or link.mirrors or link.pieces)


def last_host(item: Item) -> str:
    """The origin that it was last waiting on, which for a hoster link is a provider's."""
    return (item.resolution and item.resolution.origin) or item.origin


class Attempt:
    def __init__(
        self,
        item: Item,
        context: Context,
        on_change: Callable[[], None],
        on_answer: OnAnswer,
        *,
        polls_only: bool = False,
    ) -> None:
        self.item = item
        self.polls_only = polls_only
        """It asks how a provider's job is doing, and takes no slot."""
        self.stopping = False
        self._told = False
        self._on_answer = on_answer
        self.error: DownloadError | None = None
        self.decision: Decision | None = None
        self.members: list[Item] = []
        """The items that took this one's place."""
        self._context, self._catalog, self._on_change = context, context.catalog, on_change
        self.began = context.clock.now()
        self._connect_timeout = context.engine.options.connect_timeout
        if context.somebody_waiting and not self._reached_before:
            self._connect_timeout = min(self._connect_timeout, retry.UNREACHED_CONNECT_TIMEOUT)
        self._provided: ProviderSource | None = None
        self.transfer = self._prepare()
        self._kept_copy = KeptCopy.of(item, search=context.somebody_waiting and not self._reached_before)
        if not self._kept_copy:
            item.unchecked = False  # The transfer knows the checksum from its start.
        self._work = asyncio.create_task(self._run())
        self.task = asyncio.create_task(self._settle())

    @property
    def _reached_before(self) -> bool:
        return bool(self.item.history.failures or self.item.history.best_bytes)

    def _prepare(self) -> Transfer:
        item, engine, job = self.item, self._context.engine, self._job()
        if not (may_use_provider(item) and engine.roster.may_take(item.link.url, item.resolution)):
            item.resolution = item.activity = None
            return engine.prepare(item.link, job, self._connect_timeout)
        state = item.resolution or Resolution()
        if item.refresh_link:
            state, item.refresh_link = state.without_link(), False
        transfer, self._provided = engine.prepare_provided(item.link, job, self._connect_timeout, state, self._resolved)
        self._provided.polls_only = self.polls_only
        return transfer

    async def _run(self) -> None:
        item, copy = self.item, self._kept_copy
        if copy:
            await copy.check(self._report)
            item.unchecked = item.checksum != copy.checksum
        if not (copy and copy.is_right):
            await pipeline.attempt(self.transfer, item.drive)

    async def _restore(self, copy: KeptCopy) -> Finished:
        """Afterwards it is like any file that a transfer has just finished."""
        item = self.item
        await discard_leftovers(item)
        item.corrupt_copy, item.working_name, self.transfer.name = str(copy.path), item.name, item.name
        return await asyncio.to_thread(copy.restore, Path(item.folder), item.name)

    def _resolved(self) -> None:
        self._copy_resolution()
        self.transfer.job.connections = min(self.transfer.job.connections, self.connections)
        self._catalog.changed(self.item)

    def _copy_resolution(self) -> None:
        if self._provided and not self.stopping:  # Or else the user may have given it a new link.
            item, state = self.item, self._provided.resolver.state
            item.resolution = None if state == Resolution() else state
            if not (item.chosen_name or item.held or self.transfer.name) and state.name:
                self._catalog.rename(item, safe_name(state.name))
            item.bytes_total = item.bytes_total or state.size

    @property
    def connections(self) -> int:
        """The most that the user and the provider allow."""
        stated = self.item.resolution and self.item.resolution.connections
        return min(self.item.connections, stated or self.item.connections)

    def _job(self) -> Job:
        item, options = self.item, self._context.engine.options
        counts = item.history.counts
        choked = sum(counts.get(kind, 0) for kind in _CHOKING)
        # A server that is preparing a file gets more time with each try.
        patience = options.stall_timeout * (1 if item.held else 2.5) * 2 ** min(counts.get(ErrorKind.TIMEOUT, 0), 10)
        return Job(
            item.key,
            _folder_path(item.folder),
            item.chosen_name,
            item.working_name,
            item.checksum,
            item.connections,
            item.speed_limit,
            one_stream=item.history.one_stream,
            without_range=not item.held and choked > 0 and choked % 2 == 0,
            known_forbidden=counts.get(ErrorKind.FORBIDDEN, 0) == 1,
            start_over=item.start_over,
            refresh_link=item.refresh_link,
            adopt=self._context.somebody_waiting,
            answer_timeout=min(patience, IRREPLACEABLE_PATIENCE),
            click=item.click,
            on_answer=self._on_answer,
            on_change=self._report,
            warn=self._warn,
            tell=self._tell,
        )

    def _tell(self, sentence: str) -> None:
        if not self.stopping:
            self.item.activity, self._told = sentence, True
            self._catalog.announce(self.item)

    def _warn(self, sentence: str) -> None:
        self.item.warning = self.item.warning or sentence

    @property
    def resumable(self) -> bool:
        return self.transfer.replaceable and not self.transfer.job.one_stream

    @property
    def verifying(self) -> bool:
        return self.transfer.verifying or bool(self._kept_copy and self._kept_copy.in_hand)

    def stop(self) -> None:
        """The bytes are saved before `task` ends."""
        if not self.stopping:
            self.stopping = True
            self._work.cancel()

    def _report(self) -> None:
        item = self.item
        self._copy_progress()
        if item.status in RUNNING and not self.stopping:
            item.error = item.error_kind = None
            self._catalog.set_status(item, Status.VERIFYING if self.verifying else Status.DOWNLOADING)
        self._on_change()

    def _copy_progress(self) -> None:
        item, transfer = self.item, self.transfer
        self._copy_resolution()
        if self._told:
            item.activity, self._told = None, False
        if self._provided and (transfer.answered or transfer.finished):
            item.activity = None
            item.warning = None if (item.warning or "").startswith(DEAD_LINK) else item.warning
        self._catalog.rename(item, transfer.name or item.name)
        item.working_name = transfer.working_name or item.working_name
        if not self.stopping:  # Or else the user may have given it a new one.
            item.link = transfer.link
        if transfer.held is not None:
            item.held = transfer.held
        if transfer.answered:
            item.bytes_total, item.start_over, item.refresh_link = transfer.size, False, False

    async def _settle(self) -> None:
        item, error = self.item, None
        try:
            await self._work
        except (Exception, asyncio.CancelledError) as ending:
            error = ending
        self._copy_progress()
        finished = self.transfer.finished
        if self._kept_copy and self._kept_copy.is_right and item.status is not Status.REMOVED:
            try:
                finished = await self._restore(self._kept_copy)
            except OSError as problem:
                item.unchecked, error = True, disk_error(problem, item.folder)
        if self.transfer.set_aside:
            await self._replace_corrupt_copy(str(self.transfer.set_aside))
        if isinstance(error, DownloadError) and error.kind in retry.UNREACHABLE_KINDS:
            await self._context.network.look()
        if item.status is Status.REMOVED:
            item.path = os.path.join(item.folder, finished.name) if finished else item.path
            return
        if isinstance(error, ManyFiles) and not self.stopping and not item.handoff:
            try:
                self.members = await expand(self._catalog, item, error, self._context.clock.now())
                return
            except DownloadError as refusal:
                error = refusal
        if finished:
            await self._complete(finished)
        elif isinstance(error, DownloadError) and not self.stopping:
            self.error = error
            if not item.handoff:
                self._fail(error)
        elif isinstance(error, NotYet) and not self.stopping:
            self._wait(error)
        else:
            self._catalog.changed(item)

    def _wait(self, reason: NotYet) -> None:
        item = self.item
        item.activity, item.retry_at = reason.activity, self._context.clock.now() + reason.seconds
        if reason.polled:
            item.history, item.error, item.error_kind = retry.credit_answer(item.history), None, None
        self._catalog.set_status(item, Status.QUEUED)

    async def _complete(self, finished: Finished) -> None:
        item = self.item
        self._catalog.rename(item, finished.name)
        item.path, item.verified = os.path.join(item.folder, finished.name), finished.verified
        item.served_name = None if self.transfer.name == finished.name else self.transfer.name
        item.bytes_total, item.held = finished.size, [(0, finished.size)]
        item.error = item.error_kind = item.retry_at = None
        item.history, item.finished_at = History(), self._context.clock.now()
        self._catalog.changed(item)
        # Until the queue has its path on record, the checkpoint is what says that the file is ours.
        # Only when that is gone too does it show as completed, so nobody then finds litter in the folder.
        with contextlib.suppress(StoreError):
            await self._catalog.saved()
            await self._replace_corrupt_copy(None)
            await self.transfer.clean_up()
            item.working_name = None
        if item.path and item.status is not Status.REMOVED:
            self._catalog.set_status(item, Status.COMPLETED)

    async def _replace_corrupt_copy(self, path: str | None) -> None:
        old, self.item.corrupt_copy = self.item.corrupt_copy, path
        if old and old != path:
            with contextlib.suppress(OSError):
                await asyncio.to_thread(Path(old).unlink)

    def _fail(self, error: DownloadError) -> None:
        item, context, source = self.item, self._context, self.transfer.source
        host = last_host(item)
        situation = replace(
            context.situation(),
            attempt_began=self.began,
            bytes_held=item.bytes_held,
            reached_host=source.reached or self._reached_before,
            can_refresh=source.can_refresh,
        )
        # `towline get` says at once that a host it never reached is not there.
        if situation.wait_for_network and (situation.reached_host or not context.somebody_waiting):
            if error.kind is ErrorKind.TLS_FAILURE:
                situation = replace(situation, captive_portal_likely=context.network.suspects_portal(host))
            elif error.kind in retry.OFFLINE_KINDS:
                situation = replace(situation, plainly_offline=context.network.cuts_off(host))
        error, decision = self._decide(error, situation)
        self.decision = decision
        log.info("item %d: %s", item.id, decision.sentence)
        item.error, item.error_kind, item.history = decision.sentence, error.kind.value, decision.history
        item.start_over |= Also.START_OVER in decision.also
        item.refresh_link = Also.REFRESH_LINK in decision.also
        item.retry_at = situation.now + decision.delay if decision.action is Action.RETRY else None
        self._catalog.set_status(item, _STATUS_AFTER[decision.action])

    def _decide(self, error: DownloadError, situation: Situation) -> tuple[DownloadError, Decision]:
        item = self.item
        if not self._provided:
            return error, retry.decide(error, item.history, situation)
        from towline.providers.failover import decide_for

        account = self._provided.resolver.account
        verdict, decision = decide_for(self._provided.resolver, error, item.history, situation)
        self._copy_resolution()
        item.activity = None
        # Another account may well fetch the file, and the user must still hear of this one.
        if error.kind is ErrorKind.BAD_CREDENTIALS and account and account.refusal and decision.action is Action.RETRY:
            item.warning = item.warning or out_of_use(account.refusal)
        return verdict, decision


async def discard_leftovers(item: Item) -> None:
    """Delete the item's part file and checkpoint. A finished file stays."""
    if item.working_name:
        try:
            await asyncio.to_thread(destination.clean_up, Path(item.folder, item.working_name), item.key)
        except OSError as error:
            log.warning("item %d: cannot remove its part file: %s", item.id, error.strerror)
