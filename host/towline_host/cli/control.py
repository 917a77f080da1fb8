"""The subcommands that act on downloads, on the whole queue, or on the daemon."""

import argparse

from towline.errors import InvalidInput
from towline.units import format_size, parse_rate
from towline_host.cli import output, wording
from towline_host.cli.arguments import place
from towline_host.cli.client import Client, Fields
from towline_host.cli.output import FAILED

_PAST_TENSE = {
    "pause": "Paused",
    "resume": "Resumed",
    "retry": "Retrying",
    "skip": "Skipped",
    "reset": "Reset",
    "remove": "Removed",
}
_MODES = {"start": "running", "pause": "paused", "stop": "stopped"}


def act(arguments: argparse.Namespace) -> int:
    if bool(arguments.ids) == arguments.all:
        raise InvalidInput("give either the IDs that `towline list` shows, or --all")
    if getattr(arguments, "link", None):
        return _relink(arguments)
    if getattr(arguments, "header", None):
        raise InvalidInput("-H goes with --link")
    return act_on(arguments, arguments.command, items="all" if arguments.all else arguments.ids)


def act_on(arguments: argparse.Namespace, op: str, **selection: object) -> int:
    with_files = getattr(arguments, "files", False)
    result = Client.connect().call(op, with_files=with_files, **selection)
    for skipped in result["skipped"]:
        output.complain(f"cannot {op} download {skipped['id']}: {skipped['reason']}")
    code = say_count(arguments, result, _PAST_TENSE[op])
    # Pausing what is already paused is no failure. A download that was not removed or reset is one.
    return FAILED if result["skipped"] and op in ("remove", "reset") else code


def say_count(arguments: argparse.Namespace, result: Fields, verb: str) -> int:
    return output.result(arguments, result, f"{verb} {wording.counted(result['count'], 'download')}.")


def _relink(arguments: argparse.Namespace) -> int:
    from towline_host.lists.entries import join_headers

    if len(arguments.ids) != 1:
        raise InvalidInput("--link is for one download")
    headers = join_headers(arguments.header)
    result = Client.connect().call("relink", item=arguments.ids[0], url=arguments.link, headers=headers)
    return output.result(arguments, result, "Going on from the new link.")


def move(arguments: argparse.Namespace) -> int:
    if not (arguments.to or arguments.before or arguments.package):
        raise InvalidInput("say where to: --top, --bottom, --before ID or --package NAME")
    result = Client.connect().call("move", items=arguments.ids, package=arguments.package, **place(arguments))
    return say_count(arguments, result, "Moved")


def clear(arguments: argparse.Namespace) -> int:
    return say_count(arguments, Client.connect().call("clear", everything=arguments.all), "Cleared")


def limit(arguments: argparse.Namespace) -> int:
    rate = parse_rate(arguments.rate)
    if arguments.ids:
        result = Client.connect().call("limit", items=arguments.ids, speed_limit=rate)
    else:
        result = Client.connect().call("set_settings", values={"speed_limit": arguments.rate if rate else None})
    return output.result(arguments, result, f"Limited to {format_size(rate)}/s." if rate else "No limit.")


def set_mode(arguments: argparse.Namespace) -> int:
    overview = Client.connect().call("set_mode", mode=_MODES[arguments.mode])
    return output.result(arguments, overview, wording.hold_up(overview) or "The queue is running.")


def stop(arguments: argparse.Namespace) -> int:
    was_running = Client.stop_daemon()
    sentence = "Stopped." if was_running else "The daemon is not running."
    return output.result(arguments, {"was_running": was_running}, sentence)
