"""What each request does."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from yarl import URL

import towline
from towline.checksums import Checksum
from towline.errors import DownloadError, InvalidInput
from towline.links import Link
from towline.queue.handoffs import BrowserSaw, Declined, Handoffs
from towline.queue.model import Item, Request
from towline.queue.queue import Queue
from towline.queue.status import ACTIONS
from towline.queue.store import Store
from towline.transfer.destination import part_path
from towline_host import protocol
from towline_host.daemon.live_settings import LiveSettings
from towline_host.frames import PROTOCOL_VERSION
from towline_host.protocol import Affected, Done, Message

MAX_LINKS = 100_000
_REPORTED_PROBLEMS = 1000


class Refusal(Exception):
    def __init__(self, code: Any, message: str) -> None:
        self.failure = protocol.Failure(code=code, message=message.encode(errors="replace").decode())


class Operations:
    def __init__(self, queue: Queue, settings: LiveSettings, store: Store, stop: Callable[[], None]) -> None:
        self.queue = queue
        self.handoffs = Handoffs(queue)
        self._settings, self._store, self._stop = settings, store, stop

    def hello(self, request: protocol.Hello) -> protocol.Welcome:
        if request.protocol != PROTOCOL_VERSION:
            older = "Towline on this computer" if request.protocol > PROTOCOL_VERSION else "the extension"
            raise Refusal("version_mismatch", f"The extension and Towline do not match. Update {older}.")
        notices = []
        if self._settings.problem:
            notices.append(f"The last good settings stay in use. {self._settings.problem}")
        if self._store.set_aside:
            notices.append(
                f"The stored queue was damaged, and is kept as {self._store.set_aside}. "
                "Add an unfinished link again to go on from its bytes."
            )
        return protocol.Welcome(protocol=PROTOCOL_VERSION, version=towline.__version__, notices=notices)

    async def perform(self, request: protocol.Request, client: object) -> Message:
        result = await self._dispatch(request, client)
        # A pause that was acknowledged must still hold after a crash.
        if isinstance(request, (protocol.Act, protocol.Limit, protocol.Relink, protocol.Settle)):
            await self.queue.catalog.saved()
        return result

    async def _dispatch(self, request: protocol.Request, client: object) -> Message:
        match request:
            case protocol.Add():
                return await self._add(request)
            case protocol.Act():
                return await self._act(request)
            case protocol.Limit():
                items = [self._item(id) for id in request.items]
                for item in items:
                    self.queue.limit_speed(item, request.speed_limit)
                return _affected(items)
            case protocol.Relink():
                item = self._item(request.item)
                self.queue.replace_link(item, Link.parse(request.url, request.headers))
                return _affected([item])
            case protocol.Show():
                await self._show(request)
            case protocol.Prepare():
                return _affected([await self._prepare(request, client)])
            case protocol.Settle(op="commit"):
                committed = self.handoffs.commit(request.token)
                return _affected([committed] if committed else [])
            case protocol.Settle():
                await self.handoffs.forget(request.token)
            case protocol.GetSettings():
                await self._settings.reload()
                return protocol.SettingsView(values=self._settings.current.shown())
            case protocol.SetSettings():
                await self._settings.change(request.values)
                return protocol.SettingsView(values=self._settings.current.shown())
            case protocol.Stop():
                self._stop()
        return Done()

    def _item(self, id: str) -> Item:
        item = self.queue.catalog.items.get(int(id)) if id.isascii() and id.isdigit() else None
        if item is None or self.handoffs.hides(item):
            raise Refusal("not_found", f"There is no download {id}.")
        return item

    async def _add(self, request: protocol.Add) -> protocol.Added:
        if len(request.links) > MAX_LINKS:
            raise Refusal("too_large", f"At most {MAX_LINKS} links can be added at once.")
        if request.directory and not Path(request.directory).is_absolute():
            raise InvalidInput("the directory must be a full path")
        wanted, rejected = [], []
        for index, link in enumerate(request.links):
            try:
                checksum = Checksum.parse(link.checksum) if link.checksum else None
                parsed = Link.parse(link.url, link.headers)
                wanted.append(Request(parsed, link.name, checksum, request.connections, request.speed_limit))
            except InvalidInput as error:
                rejected.append(protocol.Rejected(index=index, message=str(error)))
        if not wanted:
            raise InvalidInput(rejected[0].message)
        items = await self.queue.add(
            wanted,
            Path(request.directory) if request.directory else self._settings.current.downloads,
            package=request.package,
            own_subfolder=not request.directory,
            paused=request.paused,
        )
        return protocol.Added(ids=_affected(items).ids, rejected=rejected[:_REPORTED_PROBLEMS])

    async def _act(self, request: protocol.Act) -> protocol.Acted:
        if request.items == "all":
            named = [item for item in self.queue.catalog.items.values() if not self.handoffs.hides(item)]
        else:
            named = [self._item(id) for id in request.items]
        statuses = ACTIONS[request.op]
        items = [item for item in named if item.status in statuses]
        others = [] if request.items == "all" else [item for item in named if item.status not in statuses]
        skipped = [protocol.Skipped(id=str(item.id), status=item.status) for item in others[:_REPORTED_PROBLEMS]]
        if request.op == "remove":
            await self.queue.remove(items)
        else:
            action = {"pause": self.queue.pause, "resume": self.queue.resume, "retry": self.queue.retry}[request.op]
            for item in items:
                action(item)
        return protocol.Acted(ids=_affected(items).ids, skipped=skipped)

    async def _show(self, request: protocol.Show) -> None:
        from towline_host import desktop

        item = self._item(request.item)
        if request.op == "reveal":
            unfinished = part_path(Path(item.folder, item.working_name or item.name))
            await asyncio.to_thread(desktop.reveal, Path(item.path) if item.path else unfinished)
        elif item.path:
            await asyncio.to_thread(desktop.open_file, Path(item.path))
        else:
            raise InvalidInput(f"{item.name} is not complete yet")

    async def _prepare(self, request: protocol.Prepare, client: object) -> Item:
        try:
            link = Link.parse(request.url, request.headers)
            if request.proxy and request.proxy.lower() != self._own_proxy(link):
                raise Declined("The browser uses a proxy for this site, and Towline is not set to use it too.")
            if request.original_url:
                link = Link.parse(request.original_url, request.original_headers).leading_to(link)
            content_type = (request.content_type or "").partition(";")[0].strip().lower()
            saw, folder = BrowserSaw(request.size, content_type), self._settings.current.downloads
            return await self.handoffs.prepare(request.token, Request(link, request.name), folder, saw, client)
        except (InvalidInput, DownloadError) as error:
            raise Declined(str(error)) from None

    def _own_proxy(self, link: Link) -> str | None:
        proxy = self.queue.engine.client.proxy_for(URL(link.url, encoded=True))
        return proxy and f"{urlsplit(proxy).hostname}:{URL(proxy).port}"


def _affected(items: list[Item]) -> Affected:
    return Affected(ids=[str(item.id) for item in items])
