"""`towline package`."""

import argparse

from towline.units import format_size
from towline_host.cli import control, output, wording
from towline_host.cli.arguments import place
from towline_host.cli.client import Client, Fields
from towline_host.cli.output import OK


def show_list(arguments: argparse.Namespace) -> int:
    client, packages = Client.connect(), []
    client.call("subscribe", items=False, overview=True)
    while (event := client.next_event())["event"] == "packages":
        packages += event["packages"]
    if arguments.json:
        output.as_json(packages)
    elif packages:
        titles = ("ID", "PRIORITY", "FILES", "SIZE", "SPEED", "LEFT", "STATUS", "NAME")
        output.table(titles, list(map(_columns, packages)), spare=("LEFT", "PRIORITY", "SPEED", "SIZE", "STATUS"))
    else:
        print("The queue is empty.")
    return OK


def _columns(package: Fields) -> tuple[str, ...]:
    figures = package["figures"]
    counts = figures["counts"]
    return (
        package["id"],
        package["priority"],
        f"{counts.get('completed', 0)}/{sum(counts.values())}",
        format_size(figures["bytes_total"]) if figures["bytes_total"] else "",
        wording.speed(figures),
        wording.time_left(figures),
        wording.statuses(counts) if package["enabled"] else "disabled",
        package["name"],
    )


def edit(arguments: argparse.Namespace) -> int:
    changes = {key: getattr(arguments, key, None) for key in ("name", "priority", "enabled")}
    package = Client.connect().call("edit_package", package=arguments.package, **changes)
    state = f"{package['priority']} priority, {'enabled' if package['enabled'] else 'disabled'}"
    return output.result(arguments, package, f"Package {package['id']} is {package['name']}: {state}.")


def move(arguments: argparse.Namespace) -> int:
    result = Client.connect().call("move_packages", packages=arguments.packages, **place(arguments))
    return output.result(arguments, result, f"Moved {wording.counted(len(arguments.packages), 'package')}.")


def cancel(arguments: argparse.Namespace) -> int:
    result = Client.connect().call("cancel_packages", packages=arguments.packages)
    return control.say_count(arguments, result, "Cancelled")


def act(arguments: argparse.Namespace) -> int:
    return control.act_on(arguments, arguments.action, packages=arguments.packages)
