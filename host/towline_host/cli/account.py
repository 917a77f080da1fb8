"""`towline account`. A key comes from a prompt or standard input, never from arguments."""

import argparse
from datetime import date

from towline.errors import InvalidInput
from towline.providers.services import find_service
from towline_host.cli import output
from towline_host.cli.arguments import place
from towline_host.cli.client import Client, Fields
from towline_host.cli.output import FAILED, OK
from towline_host.text_files import read_secret


def show_list(arguments: argparse.Namespace) -> int:
    return _show(arguments, Client.connect().call("list_accounts"))


def add(arguments: argparse.Namespace) -> int:
    if arguments.surplus or arguments.key:
        raise InvalidInput("a key is no argument, since other users could see it; type it at the prompt, or pipe it in")
    service = find_service(arguments.provider)
    key = read_secret(f"Key, from {service.key_page}: ")
    fields = {"provider": service.id, "key": key, "name": arguments.name, "api": arguments.api}
    return _show(arguments, Client.connect().call("add_account", **fields))


def check(arguments: argparse.Namespace) -> int:
    listed = Client.connect().call("check_accounts", account=arguments.account)
    _show(arguments, listed)
    wanted = (arguments.account or "").strip().casefold()
    checked = [
        account
        for account in listed["accounts"]
        if not wanted or wanted in (account["id"], account["name"].casefold(), account["provider"])
    ]
    return FAILED if any(account["problem"] for account in checked) else OK


def move(arguments: argparse.Namespace) -> int:
    return _show(arguments, Client.connect().call("move_account", account=arguments.account, **place(arguments)))


def remove(arguments: argparse.Namespace) -> int:
    return _show(arguments, Client.connect().call("remove_account", account=arguments.account))


def _show(arguments: argparse.Namespace, listed: Fields) -> int:
    accounts = listed["accounts"]
    if arguments.json:
        output.as_json(accounts)
    elif accounts:
        titles = ("ID", "PROVIDER", "STATE", "UNTIL", "HOSTS", "NAME")
        output.table(titles, list(map(_columns, accounts)), [account["problem"] for account in accounts])
    else:
        print("There are no accounts. `towline account add PROVIDER` adds one.")
    return OK


def _columns(account: Fields) -> tuple[str, ...]:
    until = date.fromtimestamp(account["premium_until"]).isoformat() if account["premium_until"] else ""
    hosts = "" if account["hosts"] is None else str(account["hosts"])
    return account["id"], account["provider_title"], account["state"], until, hosts, account["name"]
