"""Puts the files that a link stands for in its item's place."""

import asyncio
from pathlib import Path

from towline.errors import DownloadError, ErrorKind, InvalidInput
from towline.listing import ManyFiles, Member
from towline.queue import intake
from towline.queue.catalog import Catalog
from towline.queue.model import Item, Request
from towline.queue.status import RUNNING, Status
from towline.transfer.names import safe_name
from towline.transfer.transfer import link_key

MAX_MEMBERS = 100_000
MAX_EXPANSIONS = 4


async def expand(catalog: Catalog, item: Item, many: ManyFiles, now: float) -> list[Item]:
    """Return the new items, which the scheduler has yet to hear of. It raises DownloadError."""
    if not many.members:
        raise DownloadError(ErrorKind.UNSUPPORTED, "The link leads to no file.")
    if len(many.members) > MAX_MEMBERS:
        raise DownloadError(ErrorKind.UNSUPPORTED, f"The link leads to more than {MAX_MEMBERS} files.")
    if item.expansions >= MAX_EXPANSIONS:
        raise DownloadError(ErrorKind.UNSUPPORTED, "The link only leads from one list to the next.")
    requests = [_request(item, member) for member in many.members]
    try:
        if len(requests) == 1:
            await _become(catalog, item, requests[0])
            return []
        if item.checksum or (item.chosen_name and not item.click):
            given = "A checksum" if item.checksum else "A name"
            raise InvalidInput(f"{given} is for one file, and the link leads to {len(requests)}")
        return await _give_way(catalog, item, requests, many.title, now)
    except InvalidInput as error:
        raise DownloadError(ErrorKind.UNSUPPORTED, f"{str(error)[:1].upper()}{str(error)[1:]}.") from None


def _request(item: Item, member: Member) -> Request:
    return Request(
        member.link,
        member.name,
        member.checksum,
        item.connections,
        item.speed_limit,
        member.folder,
        page_url=item.page_url,
        cookie_store=item.cookie_store,
        part_of=item.part_of or item.id,
        resolution=member.resolution,
    )


async def _become(catalog: Catalog, item: Item, request: Request) -> None:
    """A list of one: the item stays, with that file's link."""
    if request.subfolder:
        folder = intake.beneath(Path(item.folder), request.subfolder)
        item.folder, item.drive = str(folder), await asyncio.to_thread(intake.make_folder, folder)
    if item.click or not item.chosen_name:  # A click's name is that of the list.
        catalog.rename(item, intake.file_name(request))
        item.chosen_name = item.name if request.name else None
    item.link, item.checksum, item.bytes_total = request.link, item.checksum or request.checksum, request.link.size
    item.activity = item.error = item.error_kind = None
    item.resolution = request.resolution or item.resolution
    item.expansions += 1
    if item.status in RUNNING:
        catalog.set_status(item, Status.QUEUED)
    elif item.status is not Status.REMOVED:
        catalog.changed(item)


def _identity(request: Request, place: intake.Place) -> tuple[str, str, str | None]:
    return link_key(request.link.url), str(place.folder_for(request)), request.name and intake.file_name(request)


async def _give_way(catalog: Catalog, item: Item, requests: list[Request], title: str, now: float) -> list[Item]:
    """Add an item for each file where the list's item stands in its package, and remove that one."""
    package, title = catalog.packages[item.package_id], safe_name(title or item.name)
    others = [other for other in catalog.members[package.id] if other is not item]
    alone = all(other.part_of == item.id for other in others)
    folder = Path(item.folder) if alone and not (package.loose or item.click) else Path(item.folder, title)
    following = min((other.position for other in others if other.position > item.position), default=item.position + 1)
    place = intake.Place(title, folder, package)
    # A crash may have come when only some were stored.
    stored = {(o.link_hash, o.folder, o.chosen_name) for o in others if o.part_of == requests[0].part_of}
    new = [request for request in requests if not stored or _identity(request, place) not in stored]
    members = await intake.take_in(catalog, new, place, now, paused=False, handoff=None)
    for number, member in enumerate(members):
        member.position = item.position + (following - item.position) * number / len(members)
        member.expansions, member.click = item.expansions + 1, item.click
        # The user may have acted on the item meanwhile.
        halted = item.status in (Status.PAUSED, Status.SKIPPED, Status.REMOVED)
        catalog.set_status(member, item.status if halted else member.status)
    catalog.on_arrival(members)
    if item.status is not Status.REMOVED:
        if alone:
            package.name = title if package.name == item.name and not package.named else package.name
            package.folder, package.loose = str(folder), False
            catalog.package_changed(package)
        catalog.set_status(item, Status.REMOVED)
    return [member for member in members if member.status is Status.QUEUED]
