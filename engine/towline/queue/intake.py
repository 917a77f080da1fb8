"""Turns requests into items, in a package and a folder."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from towline.errors import InvalidInput
from towline.links import name_in
from towline.queue.catalog import Catalog
from towline.queue.model import Item, Package, Priority, Request
from towline.queue.naming import package_name
from towline.queue.pacing import in_turns
from towline.queue.status import Status
from towline.system import files
from towline.transfer.names import safe_name
from towline.transfer.transfer import link_key

_MAX_DEPTH = 32


@dataclass(frozen=True, slots=True)
class Place:
    """Where a batch goes."""

    name: str
    folder: Path
    existing: Package | None = None
    priority: Priority = Priority.NORMAL
    enabled: bool = True
    password: str | None = field(default=None, repr=False)
    extract: bool = False
    loose: bool = False
    named: bool = False

    def folder_for(self, request: Request) -> Path:
        return beneath(self.folder, request.subfolder) if request.subfolder else self.folder


def beneath(folder: Path, untrusted: str) -> Path:
    """A path from a list or an import. A full one counts from `folder` too, unless it is already inside."""
    if Path(untrusted).is_relative_to(folder):
        untrusted = str(Path(untrusted).relative_to(folder))
    parts = [part for part in re.split(r"[/\\]", re.sub(r"^[A-Za-z]:|^~", "", untrusted)) if part.strip(". ")]
    return folder.joinpath(*map(safe_name, parts[:_MAX_DEPTH]))


def file_name(request: Request) -> str:
    """As far as it is known before the server has answered."""
    return safe_name(request.name or name_in(request.link.url))


def find_place(
    catalog: Catalog, requests: Sequence[Request], folder: Path, package: str | None, *, own_subfolder: bool
) -> Place:
    existing = next((p for p in catalog.packages.values() if p.name == package), None) if package else None
    name, folder = package or package_name(list(map(file_name, requests)), requests[0].link.url), folder.absolute()
    if own_subfolder and existing:
        folder = Path(existing.folder)
    elif own_subfolder and (package or len(requests) > 1):
        folder /= safe_name(name)
    else:
        return Place(name, folder, existing, loose=own_subfolder, named=bool(package))
    return Place(name, folder, existing, named=bool(package))


async def take_in(
    catalog: Catalog, requests: Sequence[Request], place: Place, now: float, *, paused: bool, handoff: str | None
) -> list[Item]:
    """The items get consecutive ids."""
    folders = {request.subfolder: request for request in requests}
    paths = {None: place.folder} | {key: place.folder_for(request) for key, request in folders.items()}
    made = await asyncio.to_thread(lambda: {key: (str(path), make_folder(path)) for key, path in paths.items()})
    package = place.existing
    if package is None:
        id = catalog.last_package_id = catalog.last_package_id + 1
        package = Package(id, place.name, *made[None], id, place.priority, place.enabled, loose=place.loose)
    if place.password or place.extract or place.named:
        package.named |= place.named
        package.password, package.extract = place.password or package.password, place.extract or package.extract
        catalog.package_changed(package)
    first_id, items = catalog.last_item_id + 1, []
    catalog.last_item_id += len(requests)
    async for id, request in in_turns(enumerate(requests, first_id)):
        name, (folder, drive) = file_name(request), made[request.subfolder]
        chosen = name if request.name else None
        item = Item(
            id=id,
            package_id=package.id,
            link=request.link,
            key=link_key(request.link.url, chosen or ""),
            folder=folder,
            drive=drive,
            name=name,
            added_at=now,
            status=Status.PAUSED if paused and request.status is Status.QUEUED else request.status,
            chosen_name=chosen,
            checksum=request.checksum,
            connections=request.connections,
            speed_limit=request.speed_limit,
            click=handoff is not None,
            handoff=handoff,
            page_url=request.page_url,
            cookie_store=request.cookie_store,
            link_hash=link_key(request.link.url),
            position=id,
            bytes_total=request.link.size,
            part_of=request.part_of,
            resolution=request.resolution,
        )
        if item.status is Status.WAITING_LINK:
            item.error = "This link came without its secret part. Waiting for a fresh link."
        keep_key_apart(catalog, item)
        catalog.add(package, item)
        items.append(item)
    return items


def keep_key_apart(catalog: Catalog, item: Item) -> None:
    """Two items for one link must not share a part file."""
    twins = catalog.by_link.get(item.link_hash, ())
    if any(twin is not item and (twin.folder, twin.key) == (item.folder, item.key) for twin in twins):
        item.key = link_key(item.key, str(item.id))


def make_folder(folder: Path) -> str:
    """Return its drive. Only choosing a folder makes it: one that vanishes later is waited for."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise InvalidInput(f"{folder} is not a folder") from None
    except (OSError, ValueError) as error:
        raise InvalidInput(f"cannot make the folder {folder}: {getattr(error, 'strerror', error)}") from None
    return files.mount_point(folder)
