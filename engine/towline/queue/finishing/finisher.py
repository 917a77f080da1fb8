"""Takes finished files through their manifests and archive sets.

An item that may need any of them goes from its download to `verifying`, so that it never looks finished too early.
Changes are only noted as they happen. A review in the loop's next round then moves the items on. Whatever a review
changes is noted in turn, so it must leave alone what is already as it should be.
"""

import asyncio
import shutil
from collections.abc import Iterable

from towline.postprocess.kinds import is_manifest
from towline.postprocess.state import Unpacking
from towline.queue.attempts import Context
from towline.queue.finishing.archive_sets import ArchiveSet, ArchiveSets
from towline.queue.finishing.checklists import Checklists
from towline.queue.finishing.checks import LateChecks, verdict
from towline.queue.finishing.extractions import Extractions
from towline.queue.finishing.forecasts import Forecasts
from towline.queue.finishing.reopening import Reopener
from towline.queue.model import Item, Mode, Package
from towline.queue.scheduler import Scheduler
from towline.queue.status import Status
from towline.queue.tally import Tally

_HELD = (Status.VERIFYING, Status.EXTRACTING, Status.QUEUED)


class Finisher:
    def __init__(self, context: Context, scheduler: Scheduler, tally: Tally, occupied: set[Item]) -> None:
        self.held: set[Item] = set()
        """Items that are downloaded and still to be checked or unpacked. The scheduler leaves them alone."""
        self._catalog, self._scheduler, self._tally, self._occupied = context.catalog, scheduler, tally, occupied
        reopener = Reopener(context, scheduler, tally, occupied)
        self._lists = Checklists(self._catalog, self.check_against_checksum, lambda item: self._look_at([item]))
        self._checks = LateChecks(context, reopener, lambda item: self._look_at([item]))
        self._sets = ArchiveSets()
        self._forecasts = Forecasts(context, self._look_at)
        self.extractions = Extractions(context, reopener, self._lists, self._look_at)
        self._places: dict[Item, tuple[str, int, str]] = {}
        """The name, package and folder under which each item was entered in the lists and sets."""
        self._from_hosters: set[int] = set()
        """Packages with a hoster link, all of whose archives are unpacked."""
        self._noted: dict[Item, None] = {}
        self._noted_packages: set[int] = set()
        self._review_due = self._closed = False

    def open(self) -> None:
        catalog = self._catalog
        for item in catalog.items.values():
            self._enter(item)
            self._forecasts.note(item)
            if item.resolution:
                self._from_hosters.add(item.package_id)
        cut_short = {
            i.unpacking.staging for i in catalog.items.values() if i.unpacking and i.unpacking.state == "extracting"
        }
        for staging in filter(None, cut_short):  # While the queue is paused, no new attempt would clear it.
            asyncio.get_running_loop().run_in_executor(None, shutil.rmtree, staging, True)
        catalog.on_downloaded = self._downloaded
        catalog.listeners.add(self._note)
        catalog.package_listeners.add(self._note_package)
        catalog.state_listeners.add(lambda: self._look_at(self.held) if self.held else None)
        involved = self._lists.packages.keys() | self._sets.packages.keys()
        self._look_at(i for id in involved for i in catalog.members[id] if i.status is not Status.COMPLETED)

    @property
    def working(self) -> bool:
        return bool(self.extractions.running or self._checks.tasks or self._lists.tasks)

    @property
    def busy(self) -> bool:
        return self.working or self._review_due

    @property
    def active(self) -> list[Item]:
        return [*self._checks.tasks, *self.extractions.in_use]

    async def forecast(self) -> None:
        """Return once the warnings are up to date."""
        self._review()
        if search := self._forecasts.search:
            await asyncio.shield(search)
            self._review()

    def look_for_tools(self) -> None:
        self._forecasts.look_again()

    async def close(self) -> None:
        """What is unfinished begins again at the next start."""
        self._closed = True
        for item in list(self._checks.tasks):
            self._checks.stop(item)
        tasks = [*self._checks.tasks.values(), *self._lists.tasks.values(), self._forecasts.search]
        await asyncio.gather(self.extractions.close(), *filter(None, tasks), return_exceptions=True)

    # What the queue asks for

    def take_up(self, item: Item) -> None:
        """Go on with an item that has its file."""
        self.held.add(item)
        self._catalog.settle(item, Status.VERIFYING)
        self._look_at([item])

    def try_again(self, item: Item) -> None:
        if item.unpacking and item.unpacking.state == "failed":
            item.unpacking = Unpacking()
        item.error = item.error_kind = None
        self.take_up(item)

    def check_against_checksum(self, item: Item) -> None:
        """The item has a new checksum."""
        # An attempt that is stopping, or is not restarted, may yet finish without it.
        item.unchecked = bool(item.path or item.corrupt_copy) or item.id in self._scheduler.attempts
        item.verified = None
        self._checks.stop(item)
        if item.status is Status.COMPLETED:
            item.error = item.error_kind = None
        if item in self.held or (item.path and item.status in (Status.COMPLETED, Status.FAILED)):
            self.extractions.leave([item])
            self.take_up(item)
        self._catalog.changed(item)

    # Noting changes

    def _downloaded(self, item: Item) -> Status:
        attempt = self._scheduler.attempts.get(item.id)
        if attempt or item.working_name:
            self._tally.note_download(item)
        self._note(item)
        if item.package_id in self._lists.packages:
            self._lists.enter(item)
            self._lists.apply_if_new(item)
        if item.checksum:
            item.unchecked |= not item.verified
            if item.unchecked or item.checksum_source:
                item.verified = None if item.unchecked else verdict(item)
        if not (item.unchecked or item in self._sets or is_manifest(item.listed_name)):
            return Status.COMPLETED
        if attempt:  # If it was restarted at its last moment, it would go back into the line.
            attempt.task.add_done_callback(lambda _: self._scheduler.halt(item) if item.path else None)
        self.held.add(item)
        self._look_at([item])
        return Status.VERIFYING

    def _note(self, item: Item) -> None:
        if item in self.held and not (item.path and item.status in _HELD):
            self.held.remove(item)
            self._checks.stop(item)
            self.extractions.leave([item])
        if item.status is Status.REMOVED or self._places.get(item) != (item.listed_name, item.package_id, item.folder):
            self._regroup(item)
        self._forecasts.note(item)
        if item.resolution and item.package_id not in self._from_hosters:
            self._from_hosters.add(item.package_id)
            self._look_at_sets(item.package_id)
        if item.package_id in self._sets.packages or item.package_id in self._lists.packages:
            # A review takes as long as the set is large, which a volume's mere progress should not cost.
            self._look_at(() if self._sets.is_only_under_way(item) else [item])

    def _regroup(self, item: Item) -> None:
        """It has come, gone, or got another name, package or folder."""
        if self._places.pop(item, None):
            self.extractions.leave([item])
            if others := self._sets.leave(item):
                self._look_at(others)
        if item.status is not Status.REMOVED:
            self._enter(item)
            if item.unpacking and item.unpacking.state != "done" and item not in self._sets:
                item.unpacking = None
            elif item.unpacking and item.unpacking.state == "failed":
                item.unpacking = Unpacking()
        else:
            self._forecasts.withdraw([item])

    def _enter(self, item: Item) -> None:
        self._places[item] = item.listed_name, item.package_id, item.folder
        self._lists.enter(item)
        self._sets.enter(item)

    def _note_package(self, package: Package) -> None:
        gone = package.id not in self._catalog.packages
        if gone or not package.password:
            self.extractions.earlier_passwords.pop(package.id, None)
        if gone:
            self._lists.packages.pop(package.id, None)
            self._sets.packages.pop(package.id, None)
            self._from_hosters.discard(package.id)
        else:
            self._look_at_sets(package.id)

    def _look_at_sets(self, package_id: int) -> None:
        if package_id in self._sets.packages:
            self._noted_packages.add(package_id)
            self._look_at(())

    def _look_at(self, items: Iterable[Item]) -> None:
        self._noted.update(dict.fromkeys(items))
        if not self._review_due:
            self._review_due = True
            asyncio.get_running_loop().call_soon(self._review)

    # The review

    def _review(self) -> None:
        if self._closed:
            return
        while self._noted_packages:
            self._noted.update(dict.fromkeys(self._catalog.members.get(self._noted_packages.pop(), ())))
        items, self._noted, self._review_due = [i for i in self._noted if i.status is not Status.REMOVED], {}, False
        for item in items:
            self._review_file(item)
        seen: set[Item] = set()
        for item in items:
            if item not in self._sets:
                self._forecasts.withdraw([item])
                self._release([item])
            elif item not in seen:
                for archive in self._sets.around(item):
                    seen.update(archive.items)
                    self._review_set(archive)
        self.extractions.dispatch()
        if self.working:
            self._scheduler.heartbeat.start()
        elif not self._scheduler.attempts:
            self._scheduler.poke()

    def _review_file(self, item: Item) -> None:
        if item.status is not Status.COMPLETED:
            self._lists.read(item.package_id)
        self._lists.apply_if_new(item)
        if item.unchecked and item in self.held:
            self._checks.start(item)

    def _review_set(self, archive: ArchiveSet) -> None:
        package = self._catalog.packages[archive.items[0].package_id]
        wanted = archive.wanted(extract=package.extract, from_hoster=package.id in self._from_hosters)
        state = archive.unpacking.state
        self._align(archive, wanted=wanted, state=state)
        if not wanted or state in ("done", "failed"):
            self._forecasts.withdraw(archive.items)
        else:
            self._forecasts.warn(archive)
            if all(map(self._is_ready, archive.items)):
                self._unpack(archive, package)
                return
        self.extractions.leave(archive.items)
        # Until a stopped child has gone and its staging folder with it, nothing shows as finished.
        if not self.extractions.is_running(archive):
            self._release(archive.items)

    def _align(self, archive: ArchiveSet, *, wanted: bool, state: str) -> None:
        """Give every volume the state of its set."""
        for item in archive.items:
            before = item.unpacking
            if not wanted:
                item.unpacking = None
            elif not before or (before.state == "failed" and state != "failed"):
                item.unpacking = Unpacking()
            if item.path and item.status is Status.FAILED and state != "failed" and wanted:
                self.try_again(item)
            elif item.unpacking != before:
                if item.path and before:
                    item.error = item.error_kind = None
                self._catalog.changed(item)

    def _is_ready(self, item: Item) -> bool:
        ours = item in self.held or item.status is Status.COMPLETED
        return ours and not item.unchecked and item not in self._occupied

    def _unpack(self, archive: ArchiveSet, package: Package) -> None:
        may_run = package.enabled and self._catalog.state.mode is Mode.RUNNING
        if may_run:
            self.extractions.enter(archive)
        else:
            self.extractions.leave(archive.items)
        for item in archive.items:
            self.held.add(item)
            self._catalog.settle(item, Status.EXTRACTING if may_run else Status.QUEUED)

    def _release(self, items: Iterable[Item]) -> None:
        for item in items:
            if item in self.held and not item.unchecked and item not in self._lists.tasks:
                failed = item.unpacking and item.unpacking.state == "failed"
                self._catalog.settle(item, Status.FAILED if failed else Status.COMPLETED)
