"""Gives a download another name or folder, with the bytes that it has."""

import asyncio
from pathlib import Path

from towline.errors import InvalidInput
from towline.queue.intake import make_folder
from towline.queue.model import Item
from towline.queue.placing import place_file, place_part
from towline.queue.queue import Queue
from towline.queue.status import UNDER_WAY, Status
from towline.transfer.destination import checkpoint_path, part_path
from towline.transfer.names import safe_name


async def relocate(queue: Queue, item: Item, name: str | None, folder: Path | None) -> None:
    """No file is replaced: a name that is taken gets a number."""
    name, folder = safe_name(name) if name else item.name, folder or Path(item.folder)
    if (name, folder) == (item.name, Path(item.folder)):
        return
    drive = await asyncio.to_thread(make_folder, folder)
    _check_movable(queue, item)
    goes_on, let_through = item.status in UNDER_WAY, item in queue.scheduler.let_through
    queue.occupied.add(item)
    try:
        if goes_on:
            queue.pause(item)
        if attempt := queue.scheduler.attempts.get(item.id):
            await asyncio.wait([attempt.task])
        await _move(queue, item, name, folder, drive)
    except OSError as error:
        raise InvalidInput(f"cannot move {item.name} to {folder}: {error.strerror or error}") from None
    finally:
        queue.occupied.remove(item)
        queue.catalog.announce(item)  # Its archive set may have waited for it.
        if goes_on:
            queue.resume(item)
        if let_through and item.status is Status.QUEUED:
            queue.scheduler.let_through.add(item)


def _check_movable(queue: Queue, item: Item) -> None:
    queue.refuse_if_occupied(item)
    if not item.allows("remove"):
        raise InvalidInput(f"download {item.id} is {item.status}")
    if item in queue.finisher.held:
        raise InvalidInput(f"{item.name} is being verified or unpacked; move it when that is done")
    if (attempt := queue.scheduler.attempts.get(item.id)) and attempt.transfer.answered and not attempt.resumable:
        raise InvalidInput(f"the server cannot resume {item.name}; move it when it is complete")


async def _move(queue: Queue, item: Item, name: str, folder: Path, drive: str) -> None:
    """The old names go only once the new ones are on record, so a crash loses nothing."""
    old: list[Path] = []
    asked = item.served_name or name if name == item.name else name
    if item.path:
        old = [Path(item.path)]
        target = await asyncio.to_thread(place_file, old[0], folder, name)
        item.path, name = str(target), target.name
        item.served_name = None if asked == name else asked
    elif item.held and item.working_name and folder != Path(item.folder):
        source = Path(item.folder, item.working_name)
        old = [checkpoint_path(source), part_path(source)]
        item.working_name = (await asyncio.to_thread(place_part, source, folder, name)).name
    package = queue.catalog.packages[item.package_id]
    if len(queue.catalog.members[package.id]) == 1:
        package.folder, package.drive = str(folder), drive
        queue.catalog.package_changed(package)
    if name != item.name:
        item.chosen_name = name
        queue.catalog.rename(item, name)
    item.folder, item.drive = str(folder), drive
    queue.catalog.changed(item)
    await queue.catalog.saved()
    for path in old:
        await asyncio.to_thread(path.unlink, missing_ok=True)
