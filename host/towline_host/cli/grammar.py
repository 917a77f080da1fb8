"""Every command, with its handler and its arguments. Only the command that runs has its parser built."""

from argparse import SUPPRESS, BooleanOptionalAction
from argparse import ArgumentParser as Parser
from collections.abc import Callable, Iterable
from functools import partial

_ACTIONS = {
    "pause": "pause {}",
    "resume": "go on with paused or skipped {}",
    "retry": "try failed or waiting {} again now",
    "skip": "leave {} out until they are resumed",
    "reset": "start {} again from nothing",
    "remove": "take {} off the list; finished files stay, unfinished bytes go",
}
_WHICH_ACCOUNT = "its ID, name or provider"


class Command:
    """`handler` is `module:function` in this package, imported when the command runs."""

    def __init__(
        self, name: str, handler: str, help: str, options: Callable[[Parser], object] | None = None, json: bool = True
    ) -> None:
        self.name, self.help, self.description = name, help, f"{help[0].upper()}{help[1:]}."
        self._handler, self._options, self._json = handler, options, json

    def declare(self, parser: Parser) -> Parser:
        parser.set_defaults(handler=self._handler)
        if self._options:
            self._options(parser)
        if self._json:
            # With a default, `package --json list` would have it reset by the inner parser.
            parser.add_argument("--json", action="store_true", default=SUPPRESS, help="report as JSON")
        return parser


def add_subcommands(parser: Parser, commands: Iterable[Command], metavar: str = "ACTION") -> dict[str, Parser]:
    choices = parser.add_subparsers(metavar=metavar, dest="action", prog=parser.prog)
    return {
        command.name: command.declare(
            choices.add_parser(command.name, help=command.help, description=command.description)
        )
        for command in commands
    }


def _get(parser: Parser, default_folder: str = "the current folder") -> None:
    add = parser.add_argument
    add("urls", nargs="*", metavar="URL", help="a link, or a Metalink file")
    add("-i", "--input", metavar="FILE", help="a list of links, or - for standard input")
    add("-d", "--dir", metavar="DIR", help=f"where to put the files (default: {default_folder})")
    add("-o", "--output", metavar="NAME", help="the file's name")
    _header_option(parser)
    add("-x", "--connections", metavar="N", type=int, default=32, help="at most this many for each file (default: 32)")
    add("--checksum", metavar="sha256=HEX", help="verify the file; also md5, sha1, sha512 and others")
    add("--limit-rate", metavar="RATE", default="0", help="such as 500K or 2M, in bytes a second")
    add("--mirror", metavar="URL", action="append", default=[], help="the same file elsewhere; may be repeated")
    add("--quality", metavar="Q", help="fetch the link's video or audio: best, audio, or a height such as 720")
    add("--extract", action="store_true", help="unpack archives")
    add("--password", metavar="TEXT", help="for the archives; it implies --extract")
    add("-q", "--quiet", action="store_true", help="print only errors")


def _add(parser: Parser) -> None:
    _get(parser, "the download folder")
    parser.add_argument("--package", metavar="NAME", help="the package to put them in")
    _again_option(parser)
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--paused", action="store_true", help="do not start them")
    when.add_argument("--wait", action="store_true", help="show their progress until they end")


def _list(parser: Parser) -> None:
    parser.add_argument("--package", metavar="NAME", help="only this package")


def _history(parser: Parser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD", help="in the name, link, package or path")
    add("-n", "--limit", metavar="N", type=int, default=50, help="at most N, or 0 for all (default: 50)")
    add("--clear", action="store_true", help="erase the history")


def _act(action: str, parser: Parser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="as `towline list` shows it")
    parser.add_argument("--all", action="store_true", help="every download that it applies to")
    if action == "retry":
        parser.add_argument("--link", metavar="URL", help="go on from a fresh link to the same file")
        _header_option(parser)
    if action == "remove":
        _files_option(parser)


def _move(parser: Parser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="as `towline list` shows it")
    parser.add_argument("--package", metavar="NAME", help="into this package")
    _place_options(parser, "ID", required=False)


def _clear(parser: Parser) -> None:
    parser.add_argument("--all", action="store_true", help="the unfinished ones too, with their bytes")


def _limit(parser: Parser) -> None:
    parser.add_argument("rate", metavar="RATE", help="such as 500K or 2M; 0 for no limit")
    parser.add_argument("ids", nargs="*", metavar="ID", help="without one, the limit is for all together")


def _queue(parser: Parser) -> None:
    parser.add_argument("mode", choices=["pause", "stop", "start"], help="stop also ends the run, with its summary")


def _package(parser: Parser) -> None:
    def one(parser: Parser) -> None:
        parser.add_argument("package", metavar="PACKAGE", help="its ID or name")

    def several(parser: Parser) -> None:
        parser.add_argument("packages", nargs="+", metavar="PACKAGE", help="its ID or name")

    commands = [
        Command("list", "package:show_list", "show the packages in the order in which they run"),
        Command("rename", "package:edit", "rename a package; its folder stays", one),
        Command("priority", "package:edit", "set a package's priority", one),
        Command("enable", "package:edit", "let a package run", one),
        Command("disable", "package:edit", "keep a package from running", one),
        Command("move", "package:move", "reorder packages", several),
        Command("cancel", "package:cancel", "skip the unfinished downloads, and delete their bytes", several),
        *(Command(name, "package:act", help.format("their downloads"), several) for name, help in _ACTIONS.items()),
    ]
    actions = add_subcommands(parser, commands)
    actions["rename"].add_argument("name", metavar="NAME", help="the new name")
    actions["priority"].add_argument("priority", choices=["high", "normal", "low"])
    actions["enable"].set_defaults(enabled=True)
    actions["disable"].set_defaults(enabled=False)
    _place_options(actions["move"], "PACKAGE")
    _files_option(actions["remove"])


def _export(parser: Parser) -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard output")
    parser.add_argument("--package", metavar="NAME", action="append", default=[], help="only this; may be repeated")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def _import(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="an export, or - for standard input")
    parser.add_argument("-d", "--dir", metavar="DIR", help="where all of it goes (default: the download folder)")
    parser.add_argument("--paused", action="store_true", help="do not start them")
    _again_option(parser)


def _config(parser: Parser) -> None:
    parser.add_argument("key", nargs="?", metavar="KEY", help="without one, show every setting")
    parser.add_argument(
        "value", nargs="?", metavar="VALUE", help="the new value, as in `towline config speed_limit 2M`"
    )
    parser.add_argument("--reset", action="store_true", help="restore the key's default")


def _account(parser: Parser) -> None:
    def which(parser: Parser) -> None:
        parser.add_argument("account", metavar="ACCOUNT", help=_WHICH_ACCOUNT)

    commands = [
        Command("list", "account:show_list", "show the accounts in the order in which they are asked"),
        Command("add", "account:add", "add an account; its key is asked for, or read from standard input"),
        Command("check", "account:check", "ask the providers, and put the good accounts back into use"),
        Command("move", "account:move", "reorder accounts", which),
        Command("remove", "account:remove", "remove an account and erase its key", which),
    ]
    actions = add_subcommands(parser, commands)
    add = actions["add"].add_argument
    add("provider", metavar="PROVIDER", help="real-debrid, alldebrid, premiumize or debrid-link")
    add("--name", metavar="NAME", help="what to call it (default: its user name)")
    add("--api", metavar="URL", help="another address for the provider's API")
    # These catch a key that was typed here by mistake, so that the handler can say where it goes.
    add("surplus", nargs="*", help=SUPPRESS)
    add("--key", help=SUPPRESS)
    actions["check"].add_argument("account", nargs="?", metavar="ACCOUNT", help=f"{_WHICH_ACCOUNT} (default: all)")
    _place_options(actions["move"], "ACCOUNT")


def _password(parser: Parser) -> None:
    commands = [
        Command("give", "password:give", "give an archive the password that it asks for"),
        Command("add", "password:add", "add to the list that is tried on every archive, by prompt or stdin"),
        Command("count", "password:count", "say how many are on the list"),
        Command("clear", "password:clear", "empty the list"),
    ]
    give = add_subcommands(parser, commands)["give"]
    give.add_argument("id", metavar="ID", help="any of its downloads")
    give.add_argument("--remember", action="store_true", help="also put it on the list")


def _install(parser: Parser) -> None:
    add = parser.add_argument
    add("--browser", metavar="NAME", action="append", help="only this one, such as chromium; may be repeated")
    add("--start-at-login", action=BooleanOptionalAction, help="resume unfinished downloads when you log in")


def _try(parser: Parser) -> None:
    parser.add_argument("url", nargs="?", metavar="URL", help="the page to open")


def _family(parser: Parser) -> None:
    parser.add_argument(
        "browser", choices=["chromium", "firefox"], help="chromium also serves Chrome, Edge and the like"
    )


def _shell(parser: Parser) -> None:
    parser.add_argument(
        "shell", choices=["bash", "zsh", "fish", "tcsh"], help='as in eval "$(towline completion bash)"'
    )


def _header_option(parser: Parser) -> None:
    help = "sent only to the link's own site; may be repeated"
    parser.add_argument("-H", "--header", metavar="'NAME: VALUE'", action="append", default=[], help=help)


def _again_option(parser: Parser) -> None:
    parser.add_argument("--again", action="store_true", help="also add links that are already queued or finished")


def _files_option(parser: Parser) -> None:
    parser.add_argument("--files", action="store_true", help="move finished files to the trash too")


def _place_options(parser: Parser, other: str, *, required: bool = True) -> None:
    place = parser.add_mutually_exclusive_group(required=required)
    place.add_argument("--top", dest="to", action="store_const", const="top", help="to the front")
    place.add_argument("--bottom", dest="to", action="store_const", const="bottom", help="to the back")
    place.add_argument("--before", metavar=other, help="in front of this one")


GROUPS = {
    "downloading": [
        Command("get", "get:get", "download in the foreground; the same command again resumes", _get),
        Command("add", "add:add", "add downloads to the queue, which runs in the background", _add),
    ],
    "looking at the queue": [
        Command("list", "reports:show_list", "show the queue", _list),
        Command("watch", "watch:watch", "show the queue live, with segment maps"),
        Command("status", "reports:status", "show speed, time left and totals"),
        Command("history", "reports:history", "search what has been downloaded", _history),
    ],
    "controlling it": [
        *(
            Command(name, "control:act", help.format("downloads"), partial(_act, name))
            for name, help in _ACTIONS.items()
        ),
        Command("move", "control:move", "move downloads within their package, or to another", _move),
        Command("clear", "control:clear", "take finished downloads off the list", _clear),
        Command("limit", "control:limit", "limit the speed of some downloads, or of all together", _limit),
        Command("package", "package:show_list", "show, arrange and control packages", _package),
        Command("queue", "control:set_mode", "pause, stop or start the whole queue", _queue),
        Command("stop", "control:stop", "stop the daemon; downloads go on when it next starts"),
        Command("export", "exchange:export", "write the queue as JSON, without secrets", _export),
        Command("import", "exchange:import_queue", "add the packages of an export to the queue", _import),
    ],
    "setting up": [
        Command("try", "browser:try_it", "open Chromium in a scratch profile, with the extension", _try, json=False),
        Command("install", "browser:install", "register Towline with your browsers", _install, json=False),
        Command("uninstall", "browser:uninstall", "undo install; downloads, queue and settings stay", json=False),
        Command("extension-path", "browser:extension_path", "print the extension's folder", _family, json=False),
        Command("doctor", "doctor:doctor", "check the installation, and say how to mend it"),
        Command("config", "config:config", "show or change settings", _config),
        Command("account", "account:show_list", "show, add and arrange debrid accounts", _account),
        Command("password", "password:count", "manage the passwords for archives", _password),
        Command("completion", "completion:completion", "print a shell's completion script", _shell, json=False),
    ],
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
