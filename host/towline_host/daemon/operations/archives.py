"""Requests about archives and their passwords."""

import asyncio

from towline.postprocess.passwords import PasswordList
from towline_host.daemon.scope import Scope, affected
from towline_host.protocol import Message
from towline_host.protocol.archives import AddPasswords, ArchiveRequest, ClearPasswords, GivePassword, PasswordCount


async def perform(scope: Scope, request: ArchiveRequest) -> Message:
    passwords = PasswordList(scope.queue.engine.home)
    match request:
        case GivePassword():
            items = scope.queue.give_password(scope.item(request.item), request.password)
            if request.remember:
                await asyncio.to_thread(passwords.add, [request.password])
            await scope.catalog.saved()
            return affected(items)
        case AddPasswords():
            await asyncio.to_thread(passwords.add, request.passwords)
            for item in [item for item in scope.catalog.items.values() if item.wants_password]:
                scope.queue.retry(item)
            await scope.catalog.saved()
        case ClearPasswords():
            await asyncio.to_thread(passwords.clear)
    return PasswordCount(count=len(await asyncio.to_thread(passwords.read)))
