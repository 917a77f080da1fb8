"""The history and exports, in pieces that fit a frame."""

import asyncio

from towline.errors import InvalidInput
from towline_host import protocol
from towline_host.daemon.scope import Scope

# JSON spends at most 4 bytes on a character of these texts, or 6 on a control character.
_PAGE_CHARACTERS = 100_000


async def search_history(scope: Scope, request: protocol.SearchHistory) -> protocol.HistoryPage:
    await scope.catalog.saved()
    found = await asyncio.to_thread(scope.store.search_history, request.text, request.limit + 1, request.before)
    entries, size = [], 0
    for entry in found[: request.limit]:
        if size > _PAGE_CHARACTERS:
            break
        fields = entry._asdict()
        del fields["link_hash"]
        entries.append(protocol.HistoryEntry(**fields))
        size += sum(len(str(value)) for value in entry)
    return protocol.HistoryPage(entries=entries, next=entries[-1].id if len(found) > len(entries) else None)


class Exports:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._texts: dict[object, str] = {}
        """By client, until it has fetched the last piece."""

    async def page(self, request: protocol.Export, client: object) -> protocol.ExportPage:
        from towline_host import exports

        scope = self._scope
        if not request.offset:
            packages = list(map(scope.package, request.packages)) or scope.catalog.package_order()
            contents = [(package, items) for package in packages if (items := scope.items_of([package]))]
            self._texts[client] = await asyncio.to_thread(exports.render, contents, scope.settings.current.downloads)
        if client not in self._texts:
            raise InvalidInput("an export starts at offset 0")
        text, end = self._texts[client], request.offset + _PAGE_CHARACTERS
        if end >= len(text):
            self.forget(client)
        return protocol.ExportPage(text=text[request.offset : end], next=end if end < len(text) else None)

    def forget(self, client: object) -> None:
        self._texts.pop(client, None)
