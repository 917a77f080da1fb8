"""The queue as its users see it. The daemon runs one with a store; `towline get` and the library run one without."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from towline.checksums import Checksum
from towline.errors import DownloadError, InvalidInput
from towline.links import Link
from towline.options import Options
from towline.pipeline import Engine
from towline.postprocess.passwords import check_password
from towline.postprocess.state import Unpacking
from towline.queue import intake, progress
from towline.queue.attempts import Context, discard_leftovers
from towline.queue.catalog import Catalog
from towline.queue.clock import Clock
from towline.queue.connectivity import Connectivity
from towline.queue.finishing.finisher import Finisher
from towline.queue.model import Item, Mode, Package, Request
from towline.queue.pacing import in_turns
from towline.queue.progress import JointProgress, Progress
from towline.queue.scheduler import Scheduler
from towline.queue.status import ACTIONS, RUNNING, TRANSITIONS, UNDER_WAY, Status
from towline.queue.store import Store, StoreError
from towline.queue.tally import Tally
from towline.retry import History


class Queue:
    def __init__(
        self,
        engine: Engine,
        store: Store | None = None,
        *,
        somebody_waiting: bool = False,
        clock: Clock | None = None,
    ) -> None:
        self.engine = engine
        self.catalog = Catalog(store)
        self.clock = clock or Clock()
        self.network = Connectivity(engine, self.clock)
        self.tally = Tally(self.catalog, self.clock)
        self.occupied: set[Item] = set()
        """Their files are being moved, and nothing else may touch those."""
        self.catalog.on_new_status = self.tally.note
        context = Context(self.catalog, engine, self.clock, somebody_waiting, self.network)
        self.scheduler = Scheduler(context)
        self.finisher = Finisher(context, self.scheduler, self.tally, self.occupied)
        self.scheduler.heartbeat.other_work = lambda: self.finisher.working
        self.scheduler.on_rest = self._rest
        self.scheduler.on_quick_file = self.tally.note_quick_file
        self._rested = asyncio.Event()

    async def __aenter__(self) -> Self:
        await self.catalog.load()
        self.finisher.open()
        self.scheduler.follow_rules()
        for item in self.catalog.items.values():
            if item.path and item.working_name and Status.COMPLETED in TRANSITIONS[item.status]:
                self.catalog.set_status(item, Status.COMPLETED)  # A crash came just before it showed.
            elif item.path and (item.status in UNDER_WAY or (item.unchecked and item.status is Status.COMPLETED)):
                self.finisher.take_up(item)
            elif item.status in RUNNING or item.status is Status.WAITING_NETWORK:
                self.scheduler.enqueue(item)
            elif item.status in (Status.QUEUED, Status.WAITING_RETRY):
                self.scheduler.watch(item)
        # A crash may have come between recording a file and removing its checkpoint.
        completed = [item for item in self.catalog.items.values() if item.path and item.working_name]
        self._tidying = asyncio.create_task(self._tidy(completed))
        return self

    async def _tidy(self, completed: list[Item]) -> None:
        for item in completed:
            await discard_leftovers(item)
            item.working_name = None
            self.catalog.changed(item)

    async def __aexit__(self, *_: object) -> None:
        self._tidying.cancel()
        await self.scheduler.close()
        await self.finisher.close()
        await self.catalog.close()

    # The whole queue

    def apply(self, options: Options) -> None:
        before = self.engine.options
        self.engine.apply(options)
        self.finisher.look_for_tools()
        if not options.wait_for_network:
            self.scheduler.outages.give_up()
        if (options.interface, options.proxy) != (before.interface, before.proxy):
            self.network.notice(True)
        if options.interface and options.interface != before.interface:
            # Open connections would go on by the way that the user has just ruled out.
            for attempt in self.scheduler.running_attempts():
                self.scheduler.restart(attempt.item)
        self.scheduler.follow_rules()

    def set_mode(self, mode: Mode) -> None:
        self.catalog.state.mode = mode
        self.scheduler.let_through.clear()
        self.scheduler.follow_rules()

    async def drained(self) -> None:
        """Return when nothing more will happen unasked."""
        while self.catalog.busy or self.scheduler.attempts or self.finisher.busy:
            self._rested.clear()
            await self._rested.wait()

    def _rest(self) -> None:
        if self.catalog.state.mode is Mode.STOPPED or not (self.catalog.enabled_sums.under_way or self.finisher.busy):
            self.tally.end_run()
        self._rested.set()

    def progress(self, item: Item) -> Progress:
        return progress.of_item(item, self.scheduler.attempts.get(item.id))

    def joint_progress(self, package: Package | None = None) -> JointProgress:
        """Of one package, or of everything. The cost depends only on how many items are running."""
        catalog, attempts = self.catalog, self.scheduler.running_attempts()
        if package is None:
            return progress.of_many(catalog.sums, catalog.enabled_sums, attempts, self.tally.quick_files_speed())
        sums, own = catalog.package_sums[package.id], [a for a in attempts if a.item.package_id == package.id]
        return progress.of_many(sums, sums, own, self.tally.quick_files_speed(package.id))

    # Items

    async def add(
        self,
        requests: Sequence[Request],
        folder: Path,
        *,
        package: str | None = None,
        own_subfolder: bool = False,
        paused: bool = False,
        handoff: str | None = None,
    ) -> list[Item]:
        """Add a package, or add to the one of that name, duplicates and all. It is on disk when this returns."""
        if not requests:
            return []
        place = intake.find_place(self.catalog, requests, folder, package, own_subfolder=own_subfolder)
        return await self.add_at(place, requests, paused=paused, handoff=handoff)

    async def add_at(
        self, place: intake.Place, requests: Sequence[Request], *, paused: bool = False, handoff: str | None = None
    ) -> list[Item]:
        self.finisher.look_for_tools()
        items = await intake.take_in(self.catalog, requests, place, self.clock.now(), paused=paused, handoff=handoff)
        self.catalog.on_arrival(items)
        for adopted in [item for item in items if item.path]:
            await self._clean_up_after(adopted)
        await self.finisher.forecast()
        try:
            await self.catalog.saved()
        except StoreError:
            await self.remove(items)
            raise
        async for item in in_turns(items):
            if item.status is Status.QUEUED and not item.path:
                self.scheduler.watch(item)
        self.scheduler.link_checks.look_at(items)
        return items

    async def _clean_up_after(self, adopted: Item) -> None:
        """The run that finished its file may have been killed before it removed the working name."""
        with contextlib.suppress(DownloadError):
            folder = await self.engine.commons.folder(Path(adopted.folder))
            await discard_leftovers(replace(adopted, working_name=folder.unfinished.get(adopted.key)))

    def adopt_file(self, item: Item, path: str, size: int, served_name: str | None, unpacked: str | None) -> None:
        """Complete an item that has not started with the file of an earlier run, which was `unpacked` to there."""
        self.catalog.rename(item, os.path.basename(path))
        item.path, item.served_name = path, served_name
        item.bytes_total, item.held = size, [(0, size)]
        if unpacked and os.path.exists(unpacked):
            item.unpacking = Unpacking("done", folder=unpacked, cleaned=not os.path.exists(path))
        else:
            item.unchecked = item.checksum is not None
        self.catalog.set_status(item, Status.COMPLETED)

    def pause(self, item: Item) -> None:
        if item.allows("pause"):
            self._set_aside(item, Status.PAUSED)

    def skip(self, item: Item) -> None:
        if item.allows("skip"):
            self._set_aside(item, Status.SKIPPED)

    def _set_aside(self, item: Item, status: Status) -> None:
        item.retry_at = item.error = item.error_kind = None
        self.catalog.set_status(item, status)
        self.scheduler.halt(item)

    def resume(self, item: Item) -> None:
        if item.allows("resume"):
            item.handoff = None
            item.history = replace(item.history, offline_since=None, offline_tries=0)
            self._go_on(item)

    def retry(self, item: Item) -> None:
        if item.allows("retry"):
            item.history, item.error, item.error_kind = History(), None, None
            self._go_on(item)

    def _go_on(self, item: Item) -> None:
        """A file that is whole is not downloaded again."""
        attempt = self.scheduler.attempts.get(item.id)
        if item.path and not (attempt and not attempt.task.done()):
            self.finisher.try_again(item)
        else:
            self.scheduler.enqueue(item)

    def give_password(self, item: Item, password: str) -> list[Item]:
        """Try it on every archive of the item's package that wants one. Return their items."""
        if not item.wants_password:
            raise InvalidInput(f"download {item.id} needs no password")
        package, password = self.catalog.packages[item.package_id], check_password(password)
        if package.password:
            self.finisher.extractions.earlier_passwords.setdefault(package.id, []).append(package.password)
        package.password = password
        self.catalog.package_changed(package)
        locked = [member for member in self.catalog.items_of([package]) if member.wants_password]
        for member in locked:
            self.retry(member)
        return locked

    def replace_link(self, item: Item, link: Link) -> None:
        """Go on from a fresh link. The bytes are kept if it leads to the same file."""
        if item.path or item.status not in ACTIONS["pause"] | ACTIONS["resume"] | ACTIONS["retry"]:
            raise InvalidInput(f"download {item.id} is {item.status}, and needs no link")
        self.refuse_if_occupied(item)
        self.pause(item)
        item.link = replace(link, headers={**item.link.headers, **link.headers})
        item.history, item.error, item.error_kind, item.handoff = History(), None, None, None
        item.resolution = None
        self.scheduler.enqueue(item)

    def refuse_if_occupied(self, item: Item) -> None:
        if item in self.occupied:
            raise InvalidInput(f"{item.name} is being moved; try again when that is done")

    def set_checksum(self, item: Item, checksum: Checksum) -> None:
        if item.status is Status.UNAVAILABLE:
            raise InvalidInput(f"download {item.id} needs a newer Towline")
        self.refuse_if_occupied(item)
        if item.corrupt_copy and checksum != item.checksum:  # What failed was the old checksum, perhaps a typo.
            item.history = History()
            self.retry(item)
        item.checksum, item.checksum_source = checksum, None
        self.finisher.check_against_checksum(item)
        attempt = self.scheduler.attempts.get(item.id)
        if attempt and attempt.resumable and item.status in RUNNING and not item.path:
            self.scheduler.restart(item)

    def limit_speed(self, item: Item, rate: int) -> None:
        if item.status is not Status.UNAVAILABLE:
            item.speed_limit = rate
            if attempt := self.scheduler.attempts.get(item.id):
                attempt.transfer.limit.rate = rate
            self.catalog.changed(item)

    async def remove(self, items: Sequence[Item]) -> None:
        """Unfinished bytes go with an item. A finished file stays."""
        removed = []
        async for item in in_turns(self.running_last(items)):
            if item.allows("remove"):
                self.catalog.set_status(item, Status.REMOVED)
                self.scheduler.halt(item)
                removed.append(item)
        for item in removed:
            await self.release_files(item)

    def running_last(self, items: Sequence[Item]) -> list[Item]:
        """The order in which to halt many, or each slot set free would start another of them."""
        return sorted(items, key=lambda item: item.id in self.scheduler.attempts)

    async def release_files(self, item: Item) -> None:
        """Wait for a halted item's attempt to end, and delete its part file."""
        if attempt := self.scheduler.attempts.get(item.id):
            await asyncio.wait([attempt.task])
        await discard_leftovers(item)
