"""What operations work on, and how requests name things in it."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from towline.errors import InvalidInput
from towline.queue.handoffs import Handoffs
from towline.queue.intake import beneath
from towline.queue.model import Item, Package
from towline.queue.queue import Queue
from towline.queue.store import Store
from towline_host import protocol
from towline_host.daemon.live_settings import LiveSettings
from towline_host.daemon.proxy_guard import ProxyGuard
from towline_host.daemon.refusal import Refusal


class Scope:
    def __init__(self, queue: Queue, settings: LiveSettings, store: Store) -> None:
        self.queue, self.settings, self.store = queue, settings, store
        self.catalog = queue.catalog
        self.handoffs = Handoffs(queue)
        self.proxy_guard = ProxyGuard(queue.engine.client)
        self.adding = asyncio.Lock()
        """Held while adding, so that each of two batches finds its duplicates in the other."""
        self.watch_problem: str | None = None

    def notices(self) -> list[str]:
        notices = [self.watch_problem] if self.watch_problem else []
        if self.settings.problem:
            notices.append(f"The last good settings stay in use. {self.settings.problem}")
        if self.store.set_aside:
            notices.append(
                f"The stored queue was damaged, and is kept as {self.store.set_aside}. "
                "Add an unfinished link again to go on from its bytes."
            )
        return notices + self.queue.engine.roster.notices()

    def find_item(self, id: str) -> Item | None:
        item = self.catalog.items.get(id_number(id))
        return None if item is None or self.handoffs.hides(item) else item

    def item(self, id: str) -> Item:
        if (item := self.find_item(id)) is None:
            raise Refusal("not_found", f"There is no download {id}.")
        return item

    def package(self, reference: str) -> Package:
        """By its id, or else by its name."""
        if package := self.catalog.packages.get(id_number(reference)):
            return package
        named = [package for package in self.catalog.packages.values() if package.name == reference]
        if not named:
            raise Refusal("not_found", f"There is no package {reference}.")
        if len(named) > 1:
            raise InvalidInput(f"{len(named)} packages are called {reference}; give the ID of one")
        return named[0]

    def typed_folder(self, text: str | None) -> Path | None:
        """A folder as a person types it: a full path, one that starts with ~, or one beneath the download folder."""
        if not text or not text.strip():
            return None
        path = Path(os.path.expanduser(text.strip()))
        return path if path.is_absolute() else beneath(self.settings.current.downloads, text.strip())

    def items_of(self, packages: Iterable[Package]) -> list[Item]:
        return [item for item in self.catalog.items_of(packages) if not self.handoffs.hides(item)]

    def all_items(self) -> list[Item]:
        return self.items_of(self.catalog.package_order())


def id_number(text: str) -> int:
    """0, which nothing has, for a text that is no id."""
    return int(text) if text.isascii() and text.isdigit() else 0


def ids_of(items: Sequence[Item]) -> list[str]:
    return [str(item.id) for item in items[: protocol.MAX_IDS]]


def affected(items: Sequence[Item]) -> protocol.Affected:
    return protocol.Affected(ids=ids_of(items), count=len(items))
