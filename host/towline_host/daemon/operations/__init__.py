"""What each request does."""

import asyncio
from collections.abc import Callable

import towline
from towline.queue.model import Mode
from towline.queue.queue import Queue
from towline.queue.store import Store
from towline_host import protocol
from towline_host.daemon import views
from towline_host.daemon.live_settings import LiveSettings
from towline_host.daemon.operations import accounts, adding, archives, clicks, items, media, packages, records
from towline_host.daemon.operations.pasted_lists import PastedLists
from towline_host.daemon.refusal import Refusal
from towline_host.daemon.scope import Scope, affected
from towline_host.frames import PROTOCOL_VERSION
from towline_host.protocol import Done, Message
from towline_host.protocol.accounts import AccountRequest
from towline_host.protocol.archives import ArchiveRequest
from towline_host.protocol.media import MediaRequest

# A change that was acknowledged must still hold after a crash.
_CHANGES = (
    *(protocol.Act, protocol.Limit, protocol.Relink, protocol.Settle, protocol.Move, protocol.Clear),
    *(protocol.EditPackage, protocol.MovePackages, protocol.CancelPackages, protocol.SetMode, protocol.Import),
    *(protocol.SetChecksum, protocol.TryCookies, protocol.Relocate),
)


class Operations:
    def __init__(self, queue: Queue, settings: LiveSettings, store: Store, stop: Callable[[], None]) -> None:
        self.scope = Scope(queue, settings, store)
        self.queue, self.handoffs = queue, self.scope.handoffs
        self._settings, self._store, self._stop = settings, store, stop
        self._exports = records.Exports(self.scope)
        self._lists = PastedLists()

    def hello(self, request: protocol.Hello) -> protocol.Welcome:
        if request.protocol != PROTOCOL_VERSION:
            older = "Towline on this computer" if request.protocol > PROTOCOL_VERSION else "the extension"
            raise Refusal("version_mismatch", f"The extension and Towline do not match. Update {older}.")
        return protocol.Welcome(protocol=PROTOCOL_VERSION, version=towline.__version__, notices=self.scope.notices())

    def client_left(self, client: object) -> None:
        self.handoffs.abandon(client)
        self._exports.forget(client)
        self._lists.forget(client)
        self.scope.proxy_guard.environments.pop(client, None)

    async def perform(self, request: protocol.Request, client: object) -> Message:
        result = await self._dispatch(request, client)
        if isinstance(request, _CHANGES):
            await self.queue.catalog.saved()
        return result

    async def _dispatch(self, request: protocol.Request, client: object) -> Message:
        scope = self.scope
        match request:
            case protocol.Add():
                return await adding.add(scope, request, client)
            case protocol.Import():
                return await adding.import_queue(scope, request)
            case protocol.Act():
                return await items.act(scope, request)
            case protocol.Limit():
                return items.limit(scope, request)
            case protocol.Relink():
                return items.relink(scope, request)
            case protocol.Relocate():
                return await items.relocate(scope, request)
            case protocol.SetChecksum():
                return items.set_checksum(scope, request)
            case protocol.GetProvenance():
                return clicks.provenance(scope, request)
            case protocol.TryCookies():
                return await clicks.try_cookies(scope, request)
            case protocol.Measure():
                return await clicks.measure(scope, request, client)
            case protocol.ReadList():
                return await self._lists.page(request, client)
            case protocol.BrowserEnvironment():
                scope.proxy_guard.environments[client] = request.variables
            case protocol.Move():
                return items.move(scope, request)
            case protocol.Clear():
                return await items.clear(scope, request)
            case protocol.Show():
                await items.show(scope, request)
            case protocol.EditPackage():
                return packages.edit(scope, request)
            case protocol.MovePackages():
                packages.move(scope, request)
            case protocol.CancelPackages():
                return await packages.cancel(scope, request)
            case protocol.SetMode():
                self.queue.set_mode(Mode(request.mode))
                return views.overview(scope)
            case protocol.GetOverview():
                return views.overview(scope)
            case protocol.SearchHistory():
                return await records.search_history(scope, request)
            case protocol.ClearHistory():
                await self.queue.catalog.saved()
                await asyncio.to_thread(self._store.clear_history)
            case protocol.Export():
                return await self._exports.page(request, client)
            case protocol.Prepare():
                return affected([await clicks.prepare(scope, request, client)])
            case protocol.Settle(op="commit"):
                committed = await self.handoffs.commit(request.token)
                return affected([committed] if committed else [])
            case protocol.Settle():
                await self.handoffs.forget(request.token)
            case protocol.GetSettings():
                await self._settings.reload()
                return protocol.SettingsView(values=self._settings.current.shown(), problem=self._settings.problem)
            case protocol.SetSettings():
                await self._settings.change(request.values)
                return protocol.SettingsView(values=self._settings.current.shown(), problem=None)
            case AccountRequest():
                return await accounts.perform(scope, request)
            case ArchiveRequest():
                return await archives.perform(scope, request)
            case MediaRequest():
                return await media.perform(scope, request, client)
            case protocol.Stop():
                self._stop()
        return Done()
