"""Requests about debrid accounts."""

from typing import Literal

from towline.providers import managing
from towline.providers.accounts import Account, find_account, new_account
from towline.providers.roster import Roster
from towline.providers.services import SERVICES
from towline_host.daemon.refusal import Refusal
from towline_host.daemon.scope import Scope
from towline_host.protocol import Message
from towline_host.protocol import accounts as messages
from towline_host.protocol.accounts import AccountList, AccountRequest, AccountView, ProviderView


async def perform(scope: Scope, request: AccountRequest) -> Message:
    roster = scope.queue.engine.roster
    match request:
        case messages.AddAccount():
            await managing.add(roster, new_account(request.provider, request.key, request.name, request.api))
        case messages.CheckAccounts():
            await managing.check(roster, [_named(roster, request.account)] if request.account else roster.current())
        case messages.MoveAccount():
            account = _named(roster, request.account)
            first = roster.current()[0] if request.to == "top" else None
            managing.move(roster, account, _named(roster, request.before) if request.before else first)
        case messages.RemoveAccount():
            managing.remove(roster, _named(roster, request.account))
    if not isinstance(request, messages.ListAccounts):
        scope.queue.scheduler.accounts_changed()
    return AccountList(
        accounts=[_view(roster, account) for account in roster.current()],
        providers=[ProviderView(id=each.id, title=each.title, key_page=each.key_page) for each in SERVICES.values()],
    )


def _named(roster: Roster, reference: str) -> Account:
    if account := find_account(roster.current(), reference):
        return account
    raise Refusal("not_found", "There is no account with this ID or name.")


def _view(roster: Roster, account: Account) -> AccountView:
    hosts = roster.lists.of(account)
    return AccountView(
        id=account.id,
        provider=account.provider,
        provider_title=account.service.title,
        name=account.name,
        state=_state(account),
        premium_until=account.premium_until,
        problem=account.refusal or roster.unanswered.get(account.id),
        hosts=len(hosts.domains) if hosts else None,
    )


def _state(account: Account) -> Literal["premium", "free", "unchecked", "refused"]:
    if account.refusal:
        return "refused"
    return "unchecked" if account.premium is None else "premium" if account.premium else "free"
