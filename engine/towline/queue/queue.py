"""The queue as its users see it. The daemon runs one with a store; `towline get` and the library run one without."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from towline.errors import InvalidInput
from towline.links import Link, name_in
from towline.options import Options
from towline.pipeline import Engine
from towline.queue.attempts import Context, discard_leftovers
from towline.queue.catalog import Catalog
from towline.queue.clock import Clock
from towline.queue.model import Item, Package, Request
from towline.queue.naming import package_name
from towline.queue.scheduler import Scheduler
from towline.queue.status import ACTIONS, RUNNING, Status
from towline.queue.store import Store, StoreError
from towline.retry import History
from towline.system import files
from towline.transfer.job import Segment
from towline.transfer.names import safe_name
from towline.transfer.transfer import link_key


class Progress(NamedTuple):
    bytes_done: int
    bytes_total: int | None
    speed: float
    segments: list[Segment]

    @property
    def seconds_left(self) -> float | None:
        return (self.bytes_total - self.bytes_done) / self.speed if self.speed > 0 and self.bytes_total else None

    @property
    def connections(self) -> int:
        return sum(segment.active for segment in self.segments)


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
        self.scheduler = Scheduler(Context(self.catalog, engine, self.clock, somebody_waiting))
        self._rested = asyncio.Event()
        self.scheduler.on_rest = self._rested.set
        self._keys: dict[tuple[str, str], Item] = {}

    async def __aenter__(self) -> Self:
        await self.catalog.load()
        for item in self.catalog.items.values():
            self._keys[item.folder, item.key] = item
            if item.status in RUNNING or item.status is Status.WAITING_NETWORK:
                self.scheduler.enqueue(item)
            elif item.status in (Status.QUEUED, Status.WAITING_RETRY):
                self.scheduler.watch(item)
        # A crash may have come between recording a file and removing its checkpoint.
        completed = [
            item for item in self.catalog.items.values() if item.status is Status.COMPLETED and item.working_name
        ]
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
        await self.catalog.close()

    def apply(self, options: Options) -> None:
        self.engine.apply(options)
        self.scheduler.poke()

    async def drained(self) -> None:
        """Return when nothing more will happen unasked."""
        while self.catalog.busy or self.scheduler.attempts:
            self._rested.clear()
            await self._rested.wait()

    def progress(self, item: Item) -> Progress:
        attempt = self.scheduler.attempts.get(item.id)
        if attempt and attempt.transfer.answered and item.status is not Status.COMPLETED:
            transfer = attempt.transfer
            speed = transfer.speed if item.status in RUNNING else 0
            return Progress(transfer.bytes_received, transfer.size, speed, transfer.segments())
        return Progress(item.bytes_held, item.bytes_total, 0, [Segment(start, end, end) for start, end in item.held])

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
        """Add a package, or add to the one of that name. It is on disk when this returns."""
        if not requests:
            return []
        items = [self._item(request, Status.PAUSED if paused else Status.QUEUED, handoff) for request in requests]
        existing = package and next((p for p in self.catalog.packages.values() if p.name == package), None)
        name, folder = package or package_name(items), folder.absolute()
        if own_subfolder and existing:
            folder = Path(existing.folder)
        elif own_subfolder and len(items) > 1:
            folder /= safe_name(name)
        drive = await asyncio.to_thread(_make_folder, folder)
        target = existing or Package(next(self.catalog.package_ids), name, str(folder))
        for item in items:
            item.package_id, item.folder, item.drive = target.id, str(folder), drive
            self._give_key(item)
        self.catalog.add(target, items)
        try:
            await self.catalog.saved()
        except StoreError:
            await self.remove(items)
            raise
        for item in items:
            if item.status is Status.QUEUED:
                self.scheduler.watch(item)
        return items

    def _item(self, request: Request, status: Status, handoff: str | None) -> Item:
        chosen = safe_name(request.name) if request.name else None
        return Item(
            id=next(self.catalog.item_ids),
            package_id=0,
            link=request.link,
            key=link_key(request.link.url, chosen or ""),
            folder="",
            drive="",
            name=chosen or safe_name(name_in(request.link.url)),
            added_at=self.clock.now(),
            status=status,
            chosen_name=chosen,
            checksum=request.checksum,
            connections=request.connections,
            speed_limit=request.speed_limit,
            click=handoff is not None,
            handoff=handoff,
        )

    def _give_key(self, item: Item) -> None:
        """Two items for one link must not share a part file."""
        if (item.folder, item.key) in self._keys:
            item.key = link_key(item.key, str(item.id))
        self._keys[item.folder, item.key] = item

    def pause(self, item: Item) -> None:
        if item.status in ACTIONS["pause"]:
            item.retry_at = item.error = item.error_kind = None
            self.catalog.set_status(item, Status.PAUSED)
            self.scheduler.halt(item)

    def resume(self, item: Item) -> None:
        if item.status in ACTIONS["resume"]:
            item.handoff = None
            item.history = replace(item.history, offline_since=None, offline_tries=0)
            self.scheduler.enqueue(item)

    def retry(self, item: Item) -> None:
        if item.status in ACTIONS["retry"]:
            item.history, item.error, item.error_kind = History(), None, None
            self.scheduler.enqueue(item)

    def replace_link(self, item: Item, link: Link) -> None:
        """Go on from a fresh link. The bytes are kept if it leads to the same file."""
        if item.status not in ACTIONS["pause"] | ACTIONS["resume"] | ACTIONS["retry"]:
            raise InvalidInput(f"download {item.id} is {item.status}, and needs no link")
        self.pause(item)
        item.link = replace(link, headers={**item.link.headers, **link.headers})
        item.history, item.error, item.error_kind, item.handoff = History(), None, None, None
        self.scheduler.enqueue(item)

    def limit_speed(self, item: Item, rate: int) -> None:
        if item.status is not Status.UNAVAILABLE:
            item.speed_limit = rate
            if attempt := self.scheduler.attempts.get(item.id):
                attempt.transfer.limit.rate = rate
            self.catalog.changed(item)

    async def remove(self, items: Sequence[Item]) -> None:
        """Unfinished bytes go with an item. A finished file stays."""
        items = [item for item in dict.fromkeys(items) if item.status in ACTIONS["remove"]]
        for item in items:
            self.catalog.set_status(item, Status.REMOVED)
            self.scheduler.halt(item)
        for item in items:
            if attempt := self.scheduler.attempts.get(item.id):
                await asyncio.wait([attempt.task])
            await discard_leftovers(item)
            self._keys.pop((item.folder, item.key), None)


def _make_folder(folder: Path) -> str:
    """Only adding makes a folder. One that vanishes later is waited for."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise InvalidInput(f"{folder} is not a folder") from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f"cannot make the folder {folder}: {getattr(error, 'strerror', error)}") from None
    return files.mount_point(folder)
