"""The command line's grammar. argparse, because the alternatives alone take half of the time that `list` may."""

import argparse

import towline


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="towline", description="A fast download manager that does not lose bytes.")
    root.add_argument("--version", action="version", version=f"towline {towline.__version__}")
    commands = root.add_subparsers(metavar="COMMAND", dest="command", required=True)

    def command(name: str, handler: str, help: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=help, description=help[0].upper() + help[1:] + ".")
        sub.set_defaults(handler=handler)
        return sub

    get = command("get", "get:get", "download in the foreground; the same command again resumes")
    _download_options(get, "the current folder")

    add = command("add", "queue:add", "add downloads to the queue, which runs in the background")
    _download_options(add, "the download folder")
    add.add_argument("--package", metavar="NAME", help="the package to put them in")
    when = add.add_mutually_exclusive_group()
    when.add_argument("--paused", action="store_true", help="do not start them")
    when.add_argument("--wait", action="store_true", help="show their progress until they end")

    command("list", "queue:show_list", "show the queue").add_argument("--json", action="store_true", help="as JSON")
    for name, help in (
        ("pause", "pause downloads"),
        ("resume", "go on with paused downloads"),
        ("retry", "try failed or waiting downloads again now"),
        ("remove", "take downloads off the list; finished files stay, unfinished bytes go"),
    ):
        act = command(name, "queue:act", help)
        act.add_argument("ids", nargs="*", metavar="ID", help="as `towline list` shows it")
        act.add_argument("--all", action="store_true", help="every download that it applies to")
        if name == "retry":
            act.add_argument("--link", metavar="URL", help="go on from a fresh link to the same file")
            _header_option(act)

    limit = command("limit", "queue:limit", "limit the speed of some downloads, or of all together")
    limit.add_argument("rate", metavar="RATE", help="such as 500K or 2M; 0 for no limit")
    limit.add_argument("ids", nargs="*", metavar="ID", help="without one, the limit is for all together")
    command("stop", "queue:stop", "stop the daemon; downloads go on when it next starts")

    config = command("config", "config:config", "show or change settings")
    config.add_argument("key", nargs="?", metavar="KEY")
    config.add_argument("value", nargs="?", metavar="VALUE")
    config.add_argument("--reset", action="store_true", help="restore the key's default")

    install = command("install", "browser:install", "register Towline with your browsers")
    install.add_argument("--browser", metavar="NAME", action="append", help="only this one, such as chromium")
    path = command("extension-path", "browser:extension_path", "print the folder to load the extension from")
    path.add_argument("browser", choices=["chromium", "firefox"])
    trial = command("try", "browser:try_it", "open Chromium in a scratch profile, with the extension loaded")
    trial.add_argument("url", nargs="?", metavar="URL", help="the page to open")
    return root


def _header_option(command: argparse.ArgumentParser) -> None:
    help = "sent only to the link's own site; may be repeated"
    command.add_argument("-H", "--header", metavar="'NAME: VALUE'", action="append", default=[], help=help)


def _download_options(command: argparse.ArgumentParser, default_folder: str) -> None:
    add = command.add_argument
    add("urls", nargs="*", metavar="URL")
    add("-i", "--input", metavar="FILE", help="a list of links, or - for standard input")
    add("-d", "--dir", metavar="DIR", help=f"where to put the files (default: {default_folder})")
    add("-o", "--output", metavar="NAME", help="the file's name")
    _header_option(command)
    add(
        "-x",
        "--connections",
        metavar="N",
        type=int,
        default=32,
        help="at most this many for each file (default: 32)",
    )
    add("--checksum", metavar="sha256=HEX", help="verify the file: md5, sha1, sha256 or sha512")
    add("--limit-rate", metavar="RATE", default="0", help="such as 500K or 2M, in bytes a second")
    add("-q", "--quiet", action="store_true", help="print only errors")
