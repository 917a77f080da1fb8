"""Gives items the checksums that their package's manifests list for them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from towline.checksums import Checksum
from towline.errors import InvalidInput
from towline.postprocess.kinds import is_manifest
from towline.postprocess.manifests import Manifest, strength
from towline.queue.catalog import Catalog
from towline.queue.model import Item
from towline.queue.pacing import in_turns
from towline.queue.status import UNDER_WAY, Status


@dataclass(slots=True)
class _Lists:
    """One package's. What was read stays in force when its manifest is cleared from the queue."""

    coming: set[Item] = field(default_factory=set)
    unread: set[Item] = field(default_factory=set)
    reading: set[Item] = field(default_factory=set)
    """The manifests, at their three stages."""
    new_files: set[Item] = field(default_factory=set)
    """Not looked up since they came, got another name or were downloaded."""
    by_name: defaultdict[str, dict[Item, Manifest]] = field(default_factory=lambda: defaultdict(dict))
    files: defaultdict[str, set[Item]] = field(default_factory=lambda: defaultdict(set))


class Checklists:
    def __init__(self, catalog: Catalog, on_checksum: Callable[[Item], None], on_read: Callable[[Item], None]) -> None:
        self.packages: dict[int, _Lists] = {}
        self.tasks: dict[Item, asyncio.Task[None]] = {}
        self._catalog, self._on_checksum, self._on_read = catalog, on_checksum, on_read

    def enter(self, item: Item) -> None:
        """It is new, has a new name, or has just been downloaded."""
        lists = self.packages.get(item.package_id)
        if is_manifest(item.listed_name):
            if not lists:
                lists = self.packages[item.package_id] = _Lists()
                for member in self._catalog.members[item.package_id]:
                    lists.files[member.listed_name.casefold()].add(member)
            (lists.unread if item.path else lists.coming).add(item)
        elif lists:
            lists.files[item.listed_name.casefold()].add(item)
            lists.new_files.add(item)

    def awaited(self, package_id: int) -> bool:
        """A manifest is on its way."""
        lists = self.packages.get(package_id)
        coming = (item for item in (lists.coming if lists else ()) if item.package_id == package_id)
        return bool(lists and lists.reading) or any(i.status in UNDER_WAY and is_manifest(i.name) for i in coming)

    def read(self, package_id: int) -> None:
        if lists := self.packages.get(package_id):
            for item in [item for item in lists.unread if item not in self.tasks]:
                lists.unread.remove(item)
                lists.coming.discard(item)
                if item.path:
                    lists.reading.add(item)
                    self.tasks[item] = asyncio.create_task(self._read(item, item.path, lists))

    async def _read(self, item: Item, path: str, lists: _Lists) -> None:
        try:
            manifest = await asyncio.to_thread(Manifest.read, item.listed_name, path)
            async for name in in_turns(manifest.names):
                lists.by_name[name][item] = manifest
                for member in list(lists.files.get(name, ())):
                    self._apply(member)
        except InvalidInput as problem:
            has_company = any(name != item.listed_name.casefold() for name in lists.files)
            if has_company and item.status is not Status.REMOVED:
                item.warning = f"It verifies nothing, because {problem}."
                self._catalog.changed(item)
        finally:
            lists.reading.remove(item)
            del self.tasks[item]
            self._on_read(item)

    def apply_if_new(self, item: Item) -> None:
        if (lists := self.packages.get(item.package_id)) and item in lists.new_files:
            lists.new_files.remove(item)
            self._apply(item)

    def _apply(self, item: Item) -> None:
        """A checksum of the user's goes first, and then the strongest."""
        lists, name = self.packages.get(item.package_id), item.listed_name
        if not lists or (item.checksum and not item.checksum_source) or not item.allows("remove") or is_manifest(name):
            return
        offers = [
            (strength(checksum), len(source.folder), source.id, checksum, manifest.name)
            for source, manifest in lists.by_name.get(name.casefold(), {}).items()
            if (checksum := _listed(item, source, manifest))
        ]
        if not offers or (item.unpacking and item.unpacking.cleaned):
            return
        *_, checksum, source_name = max(offers)
        if not item.checksum or (checksum != item.checksum and strength(checksum) >= strength(item.checksum)):
            item.checksum, item.checksum_source = checksum, source_name
            self._on_checksum(item)


def _listed(item: Item, source: Item, manifest: Manifest) -> Checksum | None:
    try:
        beneath = () if item.folder == source.folder else Path(item.folder).relative_to(source.folder).parts
    except ValueError:
        return None
    in_link = [folder for folder in unquote(urlsplit(item.link.url).path).split("/")[:-1] if folder]
    return manifest.checksum_for(item.listed_name, beneath, in_link)
