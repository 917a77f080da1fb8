import pytest

from towline.errors import InvalidInput
from towline_host.cli.arguments import parse
from towline_host.cli.grammar import COMMANDS


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("lst", "try `towline list`"),
        ("rm 1", "try `towline remove`"),
        ("https://a.test/file?sig=SECRET", "`towline get URL`"),
        ("-d here get", "a command comes first"),
        ("get -L URL", "redirects are always followed"),
        ("get URL -u me:SECRET", "no option -u: a login goes in"),
        ("get URL -ume:SECRET", "no option -u: a login goes in"),
        ("add --cookie=a=SECRET URL", "-H 'Cookie: "),
        ("password add SECRET", "too many arguments"),
        ("config set proxy http://me:SECRET@host", "towline config KEY VALUE"),
        ("package rename 1", "See `towline package rename --help`"),
    ],
)
def test_a_mistake_gets_a_hint_and_its_values_are_not_repeated(line, hint):
    with pytest.raises(InvalidInput) as caught:
        parse(line.split())
    assert hint in str(caught.value) and "SECRET" not in str(caught.value)


def test_options_may_come_between_links():
    arguments = parse(["get", "one", "-H", "A: 1", "two", "-q", "three"])
    assert (arguments.urls, arguments.header, arguments.quiet) == (["one", "two", "three"], ["A: 1"], True)


@pytest.mark.parametrize("line", ["--json package list", "package --json list", "package list --json"])
def test_json_may_come_anywhere(line):
    assert parse(line.split()).json and not parse(["package", "list"]).json


def test_every_command_is_in_the_help_and_has_its_own(capsys):
    def help_for(*words):
        with pytest.raises(SystemExit, match="0"):
            parse(list(words))
        return capsys.readouterr().out

    overview = help_for("--help")
    assert help_for("help") == overview
    for name in COMMANDS:
        assert f"\n  {name} " in overview and help_for("help", name).startswith(f"usage: towline {name} ")
