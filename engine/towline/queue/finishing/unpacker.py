"""One turn of one archive set: an attempt at unpacking it, and what the policy makes of a failure."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from towline.errors import DownloadError, ErrorKind, InvalidInput, disk_error, unexpected
from towline.postprocess import staging
from towline.postprocess.disposal import dispose
from towline.postprocess.extraction import Extractors
from towline.postprocess.extractor.order import Order
from towline.postprocess.passwords import PasswordList
from towline.postprocess.tools import find_seven_zip
from towline.postprocess.volumes import gather, only_named_rar
from towline.queue.attempts import Context
from towline.queue.finishing.archive_sets import ArchiveSet
from towline.queue.finishing.reopening import LINK_IS_GONE, Reopener
from towline.queue.model import Item
from towline.queue.status import Status
from towline.queue.store import StoreError
from towline.retry import Action, History, decide

MAX_ATTEMPTS = 3
# A volume or a manifest whose name is not known yet would change these.
_MAY_BE_EARLY = (ErrorKind.VOLUME_MISSING, ErrorKind.ARCHIVE_CORRUPT)

log = logging.getLogger(__name__)


class Unpacker:
    def __init__(
        self,
        archive: ArchiveSet,
        context: Context,
        reopener: Reopener,
        extractors: Extractors,
        passwords: Callable[[], list[str]],
    ) -> None:
        self.archive = archive
        self.task: asyncio.Task[None] | None = None
        self.early_failure: DownloadError | None = None
        self.not_before = 0.0
        self._context, self._catalog, self._reopener, self._passwords = context, context.catalog, reopener, passwords
        self._head, self._paths = archive.items[0], {item: item.path or "" for item in archive.items}
        self._extractors, self._state = extractors, archive.unpacking
        self._stopping = self._can_cancel = False

    @property
    def names_to_come(self) -> bool:
        return self._catalog.package_sums[self._head.package_id].unknown_sizes > 0

    def stop(self) -> None:
        """Once the files are whole, they are moved into place all the same."""
        if self.task and self._can_cancel and not self._stopping:
            self.task.cancel()
        self._stopping = True

    def show(self, activity: str) -> None:
        for item in self.archive.items:
            if item.activity != activity and not self._stopping:
                item.activity = activity
                self._catalog.announce(item)

    async def run(self) -> None:
        if self._stopping:
            return
        self._state = self.archive.unpacking
        error, self.early_failure = self.early_failure, None
        try:
            if error:
                self._record(attempts=self._state.attempts + 1)
            else:
                await self._attempt()
                return
        except DownloadError as failure:
            error = failure
        except Exception as failure:
            log.exception("unexpected failure")
            self._record(attempts=self._state.attempts + 1)
            error = DownloadError(ErrorKind.EXTRACTOR_CRASH, unexpected(failure))
        if not self._stopping:
            await self._follow_policy(error)

    async def _attempt(self) -> None:
        folder = self._head.folder
        try:
            await asyncio.to_thread(os.stat, folder)
        except OSError as error:
            raise disk_error(error, folder) from None
        try:
            if await self._is_no_archive():
                self._head.warning = "It is named like a RAR archive but is none, so it was not unpacked."
                self._record(state="done")
            elif self._state.state != "placing" and not self._stopping:
                await self._extract()
            if self._state.state == "placing" and self._state.staging and not self._state.folder:
                title = self.archive.volumes[0].series.stem
                self._record(folder=await asyncio.to_thread(staging.place, self._state.staging, title))
                await self._save()
        except OSError as error:
            self._record(state="pending")
            raise disk_error(error, folder) from None
        finally:
            if self._state.staging:
                await asyncio.to_thread(staging.clear, self._state.staging)
        if self._state.state == "placing":
            await self._finish()

    async def _is_no_archive(self) -> bool:
        """Only its names spoke for unpacking it."""
        package = self._catalog.packages.get(self._head.package_id)
        asked = not package or package.extract or self._head.resolution
        if asked or self.archive.gaps or self.archive.volumes[0].series.scheme not in ("part", "rar"):
            return False
        return await asyncio.to_thread(only_named_rar, list(self._paths.values()))

    async def _extract(self) -> None:
        if self._state.attempts >= MAX_ATTEMPTS:
            raise DownloadError(ErrorKind.EXTRACTOR_CRASH, "Unpacking was cut short each time.")
        before, tried = self._state.attempts, self._passwords()
        path = staging.new_path(self._head.folder, self._head.key)
        # Counted beforehand, in case this is what brings the machine down.
        self._record(state="extracting", attempts=before + 1, staging=path, folder=None)
        self.show("Unpacking: 0%")
        self._can_cancel = True
        try:
            order, _ = await asyncio.gather(asyncio.to_thread(self._order, path, tried), self._save())
            left_out = await self._extractors.extract(order, lambda done: self.show(f"Unpacking: {int(100 * done)}%"))
        except DownloadError as error:
            self._record(state="pending")
            if error.kind is ErrorKind.WRONG_PASSWORD and tried != self._passwords():  # One was given meanwhile.
                self._record(attempts=before)
                return
            raise
        except BaseException:
            self._record(state="pending", attempts=before)
            raise
        finally:
            self._can_cancel = False
        self._record(state="placing", left_out=left_out)
        await self._save()

    def _order(self, path: str, passwords: list[str]) -> Order:
        """It blocks."""
        engine = self._context.engine
        staging.clear_earlier(path)
        volumes = gather(dict(zip(self.archive.volumes, self._paths.values(), strict=True)))
        with contextlib.suppress(InvalidInput):
            passwords = [*passwords, *PasswordList(engine.home).read()]
        tool, reads_rar = find_seven_zip(engine.options.seven_zip) or (None, False)
        return Order(*volumes, path, list(dict.fromkeys(passwords)), tool, reads_rar, engine.options.max_unpacked_size)

    async def _finish(self) -> None:
        cleanup, left_out = self._context.engine.options.archive_cleanup, self._state.left_out
        problem, cleaned = None, False
        if left_out:
            problem = f"Links and special files are never unpacked. The archive is kept, with {left_out:,} of them."
        elif cleanup != "keep" and not self._stopping:
            obstacle = await asyncio.to_thread(dispose, self._paths.values(), trash=cleanup == "trash")
            problem, cleaned = obstacle and f"The archive {obstacle}.", not obstacle
        self._head.warning = problem or self._head.warning
        self._record(state="done", staging=None, cleaned=cleaned)

    async def _follow_policy(self, error: DownloadError) -> None:
        if error.kind in _MAY_BE_EARLY and self.names_to_come:
            self.early_failure = error
            self._record(attempts=max(0, self._state.attempts - 1))
            return
        decision = decide(error, History(self._state.failures), self._context.situation())
        log.info("item %d: %s", self._head.id, error.kind)
        self._record(failures=dict(decision.history.counts))
        suspects = [item for item in self.archive.items if not (item.checksum and item.verified)]
        if error.kind is ErrorKind.WRONG_PASSWORD:
            self._fail(error, "Give its password to go on; nothing is downloaded again.")
        elif error.kind is ErrorKind.VOLUME_MISSING and not self._context.somebody_waiting:
            self._fail(error, "Add what is missing to the package to go on.")
        elif decision.action is not Action.RETRY:
            self._fail(error, decision.sentence.removeprefix(f"{error} "))
        elif self._state.attempts >= MAX_ATTEMPTS and error.kind is not ErrorKind.DESTINATION_UNAVAILABLE:
            self._fail(error, f"Giving up after {MAX_ATTEMPTS} tries.")
        elif error.kind is not ErrorKind.ARCHIVE_CORRUPT:
            self.not_before = self._context.clock.now() + decision.delay
            self.show(decision.sentence)
        elif not suspects:
            self._fail(error, "Its files match their checksums, so another download would not help.")
        elif not all(item.allows("reset") for item in suspects):
            self._fail(error, LINK_IS_GONE)
        else:
            for item in suspects:
                item.error_kind = error.kind.value
            await self._reopener.reopen(suspects, decision)

    def give_up(self, failure: BaseException) -> None:
        """`run` broke off. Left as it is, the set would be started again at once, without end."""
        self._fail(DownloadError(ErrorKind.EXTRACTOR_CRASH, unexpected(failure)), "Not trying again.")

    def _fail(self, error: DownloadError, next_step: str) -> None:
        for item in self.archive.items:
            item.error, item.error_kind = f"{error} {next_step}", error.kind.value
        self._record(state="failed", staging=None)

    def _record(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        for item in self._unchanged():
            item.unpacking = self._state
            self._catalog.changed(item)

    def _unchanged(self) -> list[Item]:
        return [item for item, path in self._paths.items() if item.path == path and item.status is not Status.REMOVED]

    async def _save(self) -> None:
        with contextlib.suppress(StoreError):
            await self._catalog.saved()
