"""Changes to packages and to the order of things."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from towline.errors import InvalidInput
from towline.queue.intake import keep_key_apart
from towline.queue.model import Item, Package, Priority
from towline.queue.queue import Queue
from towline.queue.status import Status

_Placed = TypeVar("_Placed", bound=Item | Package)
End = Literal["top", "bottom"]
_FINEST_STEP = 1e-6


def rename(queue: Queue, package: Package, name: str) -> None:
    """Its folder stays where it is."""
    if not name.strip():
        raise InvalidInput("a package's name cannot be empty")
    package.name, package.named = name.strip(), True
    queue.catalog.package_changed(package)
    for item in queue.catalog.members[package.id]:
        queue.catalog.announce(item)


def set_priority(queue: Queue, package: Package, priority: Priority) -> None:
    package.priority = priority
    queue.catalog.package_changed(package)
    queue.scheduler.rearrange()


def set_enabled(queue: Queue, package: Package, enabled: bool) -> None:
    """A disabled package's items keep their statuses and bytes, and none of them runs."""
    queue.catalog.set_enabled(package, enabled)
    queue.scheduler.rearrange()


def move_packages(queue: Queue, packages: Sequence[Package], before: Package | End) -> None:
    catalog = queue.catalog
    for package in _reposition(list(catalog.packages.values()), packages, before, catalog.last_package_id + 1):
        catalog.package_changed(package)
    queue.scheduler.rearrange()


def move_items(queue: Queue, items: Sequence[Item], before: Item | End, package: Package | None = None) -> None:
    """Into `package`, or that of the item they go before, or else each within its own."""
    catalog = queue.catalog
    if isinstance(before, Item):
        if package and package.id != before.package_id:
            raise InvalidInput(f"download {before.id} is not in the package {package.name}")
        package = catalog.packages[before.package_id]
    groups: dict[int, list[Item]] = {}
    for item in dict.fromkeys(items):
        if item.status is not Status.UNAVAILABLE:
            groups.setdefault(package.id if package else item.package_id, []).append(item)
    for id, group in groups.items():
        moved = _reposition(list(catalog.members[id]), group, before, catalog.last_item_id + 1)
        for item in group:
            _rehome(queue, item, catalog.packages[id])
        for item in moved:
            catalog.changed(item)
    queue.scheduler.rearrange()


def _rehome(queue: Queue, item: Item, package: Package) -> None:
    """Bytes on disk stay where they are, and their file with them."""
    if item.package_id != package.id and not (item.held or item.path or item.id in queue.scheduler.attempts):
        item.folder, item.drive, item.working_name = package.folder, package.drive, None
        keep_key_apart(queue.catalog, item)
    queue.catalog.rehome(item, package)


def _reposition(present: list[_Placed], moved: Sequence[_Placed], before: _Placed | End, end: int) -> list[_Placed]:
    """Return those whose position changed: as a rule only the moved ones. Newcomers will be at `end` and beyond."""
    if before in moved:
        raise InvalidInput("nothing can be moved before itself")
    others = sorted(set(present) - set(moved), key=lambda placed: placed.position)
    index = (0 if before == "top" else len(others)) if isinstance(before, str) else others.index(before)
    high = others[index].position if index < len(others) else end
    low = others[index - 1].position if index else high - len(moved) - 1
    if (high - low) / (len(moved) + 1) < _FINEST_STEP:
        moved = [*others[:index], *moved, *others[index:]]
        low, high = end - len(moved) - 1, end
    for number, placed in enumerate(moved, 1):
        placed.position = low + (high - low) * number / (len(moved) + 1)
    return list(moved)
