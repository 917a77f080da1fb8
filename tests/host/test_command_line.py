import contextlib
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys

import pytest

from tests.host.harness import NOWHERE, TOWLINE, report, towline
from tests.origin import faults
from tests.queue.harness import hurry, slow
from tests.support import ROOT, names, need, until
from towline_host.cli import segment_map
from towline_host.cli.grammar import COMMANDS


@contextlib.contextmanager
def started(*arguments, **streams):
    with subprocess.Popen([*TOWLINE, *map(str, arguments)], **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def on_a_terminal(*arguments, until_shown, columns=100):
    """What the command draws until the pattern has appeared, and its exit code after Ctrl-C."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": str(columns), "LINES": "20", "PYTHONUTF8": "1"}
    with started(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        while not re.search(until_shown, screen.decode(errors="replace")):
            assert select.select([ours], [], [], 30)[0], screen
            screen += os.read(ours, 65536)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while more := os.read(ours, 65536):
                screen += more
        os.close(ours)
        return screen.decode(errors="replace"), process.wait(30)


@pytest.mark.parametrize("command", [["get"], ["add", "--wait"]])
def test_a_list_with_a_bad_line_and_a_dead_link_exits_1_and_fetches_the_rest(site, folder, command):
    file = site.serve("a.bin", 1000, faults.unless_header("X-Key", "k", faults.answer(403)))
    options = f" dir=/etc/inner\n out=b.bin\n header=X-Key: k\n checksum=sha-256={file.content.digest().hexdigest()}"
    text = f"{file.url}\n{options}\noops\n{site.url('missing')}\n"
    result = towline(*command, "-i", "-", "-d", folder, input=text, code=1)
    assert result.stdout == f"{folder / 'etc/inner/b.bin'}\n" and file.content.is_in(folder / "etc/inner/b.bin")
    assert "standard input, line 6" in result.stderr and "404" in result.stderr


def test_get_exits_0_and_reports_as_json(site, folder):
    [entry] = report("get", site.serve("a.bin", 10).url + "?token=SECRET", "-d", folder)
    assert (entry["status"], entry["path"]) == ("completed", str(folder / "a.bin")) and "SECRET" not in entry["url"]


def test_a_name_with_accents_arrives_in_an_ascii_locale(site, folder):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    towline("add", "--wait", site.serve("a", 10).url, "-o", "größe", env=environment)
    assert names(folder) == ["größe"]


def test_get_refuses_to_run_on_settings_that_it_cannot_read(settings_file):
    for line in ("proxy = socks5://host:1", "proxi = 'socks5://host:1'"):
        settings_file.write_text(f"download_folder = '/d'\n{line}\n")
        assert "settings.toml: prox" in towline("get", NOWHERE, code=2).stderr


def test_add_wait_on_a_duplicate_sees_the_earlier_one_through(site, folder, tmp_path):
    file = site.serve("a.bin", 10)
    towline("add", "--paused", file.url)
    result = towline("add", "--wait", file.url)
    assert "already in the queue" in result.stderr and "--again" in result.stderr and len(file.exchanges) == 1
    assert "added all the same" in towline("add", "--wait", file.url, "-d", tmp_path / "other").stderr
    assert names(folder) == names(tmp_path / "other") == ["a.bin"]


MISTAKES = {
    "get": "give a URL",
    "get example.org": "http://",
    "get -i missing.txt": "cannot read missing.txt",
    "get -i .": "cannot read .",
    f"get {NOWHERE} --limit-rate fast": "not a speed",
    f"get {NOWHERE} --checksum sha256=12": "64 hexadecimal",
    f"get {NOWHERE} -H oops": "Name: value",
    f"get {NOWHERE} -d /dev/null/x": "cannot make the folder",
    f"add {NOWHERE}/a {NOWHERE}/b -o x": "for one link",
    "pause": "--all",
    "move 1": "say where to",
    "package priority 1 urgent": "invalid choice",
    "config colour": "no such key",
    "config connections many": "connections: ",
    "import missing.json": "cannot read",
    "frobnicate": "there is no command 'frobnicate'",
    f"get {NOWHERE} -o -": "standard output",
    f"get {NOWHERE} -o ..": "give the folder with -d",
    f"get {sys.executable}": "write -i",
    f"get -i {ROOT}/docs/images/popup.png": "is not text",
    f"add {NOWHERE} -o \udcff": "not UTF-8",
    "config speed-limit=1M": "try speed_limit VALUE",
}


@pytest.mark.parametrize("command", MISTAKES)
def test_a_mistake_exits_2_with_its_cause(tmp_path, command):
    assert MISTAKES[command] in towline(*command.split(), code=2, cwd=tmp_path).stderr


def test_without_a_terminal_progress_is_plain_lines_and_ctrl_c_keeps_the_bytes(site, folder):
    file = slow(site, "a.bin")
    with started("get", "-x1", file.url, "-d", folder, stderr=subprocess.PIPE, text=True) as process:
        while "%" not in (line := process.stderr.readline()):
            assert line
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and "same command" in process.stderr.read()
    assert re.fullmatch(r"a\.bin: \d+% of 3\.0 MiB, [\w ,./]+\n", line)
    hurry(file)
    towline("get", "-x1", file.url, "-d", folder)
    assert file.content.is_in(folder / "a.bin") and any(exchange.asked[0] for exchange in file.exchanges)


@pytest.mark.parametrize(("command", "columns"), [(["get"], 40), (["add", "--wait"], 100)])
def test_on_a_terminal_there_are_bars(site, folder, command, columns):
    arguments = *command, "-x1", slow(site, "a.bin").url, "-d", folder
    screen, code = on_a_terminal(*arguments, until_shown="a.bin .*━.* of 3.0 MiB", columns=columns)
    assert code == 130 and re.search("(same command goes|downloads go) on", screen)


def test_on_a_terminal_add_says_where_the_files_go_and_the_list_fits(folder):
    screen, _ = on_a_terminal("add", "--paused", f"{NOWHERE}/a.bin", until_shown="progress")
    assert f"Added download 1. The folder is {folder}" in screen
    screen, _ = on_a_terminal("list", until_shown="a.bin", columns=30)
    assert screen.splitlines()[0] == "ID  STATUS  DONE  SPEED  NAME"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(("redirection", "code"), [(">&- <&-", 0), (">/dev/full", 1)])
def test_files_arrive_whatever_becomes_of_standard_output(site, folder, redirection, code):
    command = shlex.join([*TOWLINE, "get", "-d", str(folder), *(site.serve(name, 10).url for name in "ab")])
    result = subprocess.run(f"{command} {redirection}", shell=True, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, names(folder)) == (code, ["a", "b"]) and "Traceback" not in result.stderr


def test_watch_draws_segment_maps_and_names_stay_text(site):
    towline("add", "-x1", slow(site, "a.bin").url, "-o", "[red]a.bin")
    towline("add", "--paused", NOWHERE, "--package", "\x1b]0;title\x07")
    screen, code = on_a_terminal("watch", until_shown="█[^\n]*·")
    assert code == 130 and "[red]a.bin" in screen and "1 active, 1 paused" in screen
    assert "\x1b" not in towline("package").stdout


def test_a_segment_map_shows_ranges_at_their_true_place():
    ranges = [(0, 250, False), (500, 610, True), (900, 1000, False)]
    segments = [{"start": start, "position": position, "active": active} for start, position, active in ranges]
    assert segment_map.draw(segments, 1000, 10).plain == "██▒··█░··█"


async def test_watch_prints_events_as_json_until_the_daemon_is_stopped(site):
    with started("watch", "--json", stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["event"] == "snapshot"
        towline("add", site.serve("a", 10).url)
        drained = next(event for event in map(json.loads, process.stdout) if event["event"] == "drained")
        towline("stop")
        await until(lambda: process.poll() == 0)
    assert drained["summary"]["files"] == 1


def test_a_day_with_the_queue(site, folder, tmp_path):
    assert report("queue", "pause")["mode"] == "paused"
    towline("add", *(site.serve(f"disc{number}.iso", 10).url for number in (1, 2, 3)))
    towline("add", site.serve("notes.txt", 10).url, "--package", "Notes")
    for command in ("package rename disc Discs", "package move Notes --top", "move 3 --before 1", "skip 2"):
        towline(*command.split())
    assert [item["id"] for item in report("list")] == ["4", "3", "1", "2"]
    towline("export", tmp_path / "queue.json")
    assert "--force" in towline("export", tmp_path / "queue.json", code=1).stderr
    assert report("clear", "--all")["count"] == report("import", tmp_path / "queue.json")["count"] == 4
    assert [package["name"] for package in report("package")] == ["Notes", "Discs"]
    towline("stop")
    assert "queue start" in towline("list").stdout
    towline("queue", "start")
    towline("add", "--wait", "-q", site.url("disc1.iso"), site.url("disc3.iso"), "--package", "Discs")
    assert sorted(entry["name"] for entry in report("history", "DISC")) == ["disc1.iso", "disc3.iso"]
    assert re.search(r"Overall +[23] files", towline("status").stdout)
    assert "There is no download 99" in towline("reset", "99", code=1).stderr
    if sys.platform == "linux":
        towline("package", "remove", "Discs", "--files")
        assert names(folder / "disc") == [] and names(tmp_path / "data/Trash/files") == ["disc1.iso", "disc3.iso"]


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        (["--help"], {"pydantic", "asyncio", "rich", "aiohttp"}),
        (["list"], {"pydantic", "asyncio", "rich", "aiohttp"}),
        (["get", "URL"], {"pydantic", "rich", "watchfiles", "wakepy", "send2trash", "psutil", "shtab"}),
    ],
)
def test_start_up_imports_nothing_heavy(site, folder, command, unwanted):
    command = [site.serve("a", 1).url if word == "URL" else word for word in command]
    profile = towline(*command, cwd=folder, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = set(re.findall(r"\| +(\w+)", profile))
    assert "argparse" in imported and not imported & unwanted


def test_bash_completes_commands_and_options():
    script = towline("completion", "bash").stdout
    ask = 'COMP_WORDS=(towline {}); COMP_CWORD={}; _shtab_towline; echo "${{COMPREPLY[@]}}"'
    questions = "\n".join([script, ask.format("hist", 1), ask.format("package pri", 2), ask.format("add --ag", 2)])
    answers = subprocess.run([need("bash")], input=questions, capture_output=True, text=True).stdout
    assert answers.split() == ["history", "priority", "--again"]


def test_the_manual_names_every_command():
    manual = (ROOT / "docs/command-line.md").read_text()
    assert len(COMMANDS) > 20 and [command for command in COMMANDS if f"`{command}" not in manual] == []


def test_add_points_out_a_missing_volume_at_once():
    result = towline("add", "--paused", f"{NOWHERE}/set.7z.001", f"{NOWHERE}/set.7z.003")
    assert "set.7z.002" in result.stderr
