"""Adding links, and importing a queue."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from towline.checksums import Checksum
from towline.errors import InvalidInput
from towline.queue import intake
from towline.queue.duplicates import Duplicate, find_duplicates
from towline.queue.model import Item, Request
from towline.queue.pacing import in_turns
from towline.queue.status import Status
from towline_host import protocol
from towline_host.daemon.operations.clicks import web_page
from towline_host.daemon.refusal import Refusal
from towline_host.daemon.scope import Scope, ids_of
from towline_host.lists.entries import link_of

MAX_LINKS = 100_000
_MAX_IMPORTED_PACKAGES = 10_000
_LONGEST_TEXT = 300


@dataclass(slots=True)
class _Outcome:
    items: list[Item] = field(default_factory=list)
    rejected: list[tuple[int, str]] = field(default_factory=list)
    duplicates: list[tuple[int, Duplicate]] = field(default_factory=list)

    def message(self, again: bool) -> protocol.Added:
        left_out = [duplicate for _, duplicate in self.duplicates if duplicate.same_file and not again]
        return protocol.Added(
            ids=ids_of(self.items),
            count=len(self.items),
            rejected=[
                protocol.Rejected(index=index, message=message[:_LONGEST_TEXT])
                for index, message in self.rejected[: protocol.MAX_REPORTED]
            ],
            rejected_count=len(self.rejected),
            duplicates=[
                protocol.DuplicateView(
                    index=index,
                    id=str(found.item.id) if found.item else None,
                    status=found.status,
                    path=found.path[-_LONGEST_TEXT:],
                    added=again or not found.same_file,
                )
                for index, found in self.duplicates[: protocol.MAX_REPORTED]
            ],
            duplicate_count=len(self.duplicates),
            existing=ids_of(list(dict.fromkeys(duplicate.item for duplicate in left_out if duplicate.item))),
            need_links=sum(item.status is Status.WAITING_LINK for item in self.items),
            warnings=[f"{item.name}: {item.warning}" for item in self.items if item.warning][: protocol.MAX_REPORTED],
        )


def _check(count: int, directory: str | None) -> None:
    if count > MAX_LINKS:
        raise Refusal("too_large", f"At most {MAX_LINKS} links can be added at once.")
    if directory and not Path(directory).is_absolute():
        raise InvalidInput("the directory must be a full path")


async def add(scope: Scope, request: protocol.Add, client: object = None) -> protocol.Added:
    _check(len(request.links), request.directory)
    outcome, wanted = _Outcome(), {}
    async for index, link in in_turns(enumerate(request.links)):
        try:
            checksum = Checksum.parse(link.checksum) if link.checksum else None
            parsed = link_of(link)
            await scope.proxy_guard.check(parsed.url, link.proxy, client)
            wanted[index] = Request(
                *(parsed, link.name, checksum, request.connections, request.speed_limit, link.folder),
                page_url=web_page(link.page_url),
                cookie_store=request.cookie_store,
            )
        except InvalidInput as error:
            outcome.rejected.append((index, str(error)))
    if not wanted:
        raise InvalidInput(outcome.rejected[0][1])
    requests = list(wanted.values())
    usual = scope.settings.current.folder_for(map(intake.file_name, requests))
    chosen = request.directory or scope.typed_folder(request.folder)
    folder, package = Path(chosen or usual), (request.package or "").strip() or None
    async with scope.adding:
        place = intake.find_place(scope.catalog, requests, folder, package, own_subfolder=not chosen)
        place = replace(place, password=request.password, extract=request.extract)
        await _add_new(scope, place, wanted, outcome, again=request.again, paused=request.paused)
    return outcome.message(request.again)


async def _add_new(
    scope: Scope, place: intake.Place, wanted: dict[int, Request], outcome: _Outcome, *, again: bool, paused: bool
) -> None:
    indexes, requests = list(wanted), list(wanted.values())
    found = await find_duplicates(scope.catalog, requests, place)
    outcome.duplicates += [(indexes[number], duplicate) for number, duplicate in found.items()]
    new = [r for number, r in enumerate(requests) if again or number not in found or not found[number].same_file]
    if new:
        outcome.items += await scope.queue.add_at(place, new, paused=paused)


async def import_queue(scope: Scope, request: protocol.Import) -> protocol.Added:
    from towline_host import exports

    packages = await asyncio.to_thread(exports.parse, request.text)
    _check(sum(len(package.items) for package in packages), request.directory)
    if len(packages) > _MAX_IMPORTED_PACKAGES:
        raise Refusal("too_large", f"At most {_MAX_IMPORTED_PACKAGES} packages can be imported at once.")
    base, outcome, first = Path(request.directory or scope.settings.current.downloads), _Outcome(), 0

    async def requests(items: Iterable[exports.ExportedItem]) -> dict[int, Request]:
        wanted = {}
        async for index, item in in_turns(enumerate(items, first)):
            try:
                wanted[index] = item.request()
            except InvalidInput as error:
                outcome.rejected.append((index, str(error)))
        return wanted

    async with scope.adding:
        for exported in packages:
            folder = intake.beneath(base, exported.folder)
            place = intake.Place(
                exported.name, folder, None, exported.priority, exported.enabled, extract=exported.extract, named=True
            )
            wanted = await requests(exported.items)
            await _add_new(scope, place, wanted, outcome, again=request.again, paused=request.paused)
            first += len(exported.items)
    return outcome.message(request.again)
