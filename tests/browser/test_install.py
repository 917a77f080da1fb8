"""`towline install`, `extension-path` and `try`, and the files that must stay in step with the extension."""

import contextlib
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from selenium.common import WebDriverException

from tests.browser.chromium import QUIET
from tests.browser.driven import set_download_folder, wait_for
from tests.browser.steps import SIZE, assert_only_file, queue, towline
from tests.support import ROOT, need
from towline_host.browsers.extension import extension_id, manifest
from towline_host.browsers.launcher import batch_file
from towline_host.frames import HEADER_SIZE, PROTOCOL_VERSION, frame, payload_size

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the folders and programs here are Linux's")


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "my config"))
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / "my config"


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o700)
    return str(path)


def test_the_registered_launcher_reaches_the_daemon_from_a_bare_environment(config, tmp_path, monkeypatch):
    monkeypatch.setenv("TOWLINE_HOME", str(tmp_path / "it's a $HOME"))
    first, again = (towline("install", "--browser", "chromium", check=True).stdout for _ in range(2))
    assert first == again

    host = json.loads((config / "chromium/NativeMessagingHosts/towline.bridge.json").read_text())
    assert host["allowed_origins"] == [f"chrome-extension://{extension_id()}/"]
    assert os.listdir(config) == ["chromium"]
    set_download_folder(tmp_path / "it's a $HOME", tmp_path / "chosen")
    requests = [{"id": 1, "op": "hello", "protocol": PROTOCOL_VERSION}, {"id": 2, "op": "get_settings"}]
    try:
        with subprocess.Popen(
            [host["path"], "origin"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={}
        ) as bridge:
            for request in requests:
                bridge.stdin.write(frame(json.dumps(request).encode()))
                bridge.stdin.flush()
                answer = json.loads(bridge.stdout.read(payload_size(bridge.stdout.read(HEADER_SIZE))))
    finally:
        towline("stop")
    assert answer["result"]["values"]["download_folder"] == str(tmp_path / "chosen")


def test_install_finds_the_browsers_that_have_been_used(config, monkeypatch):
    monkeypatch.setenv("PATH", "")
    nothing = towline("install")
    assert (nothing.returncode, "--browser" in nothing.stderr) == (1, True)

    (config / "vivaldi").mkdir(parents=True)
    (config / "vivaldi" / "Local State").touch()
    output = towline("install", check=True).stdout
    assert [path.relative_to(config).parts[0] for path in config.rglob("towline.bridge.json")] == ["vivaldi"]
    assert towline("extension-path", "chromium").stdout.strip() in output


def test_install_registers_with_firefox(config, tmp_path):
    output = towline("install", "--browser", "firefox", check=True).stdout
    folder = Path(towline("extension-path", "firefox", check=True).stdout.strip())
    host = json.loads((tmp_path / ".mozilla/native-messaging-hosts/towline.bridge.json").read_text())
    gecko = json.loads((folder / "manifest.json").read_text())["browser_specific_settings"]["gecko"]
    assert host["allowed_extensions"] == [gecko["id"]] and os.access(host["path"], os.X_OK)
    assert str(folder) in output and "chrome://" not in output


def test_the_extensions_folder_is_refreshed_in_place():
    folder = Path(towline("extension-path", "chromium", check=True).stdout.strip())
    (folder / "obsolete.js").touch()
    (folder / "stored.js").write_text("old")
    assert towline("extension-path", "chromium").stdout.strip() == str(folder)
    assert not (folder / "obsolete.js").exists() and '"source"' not in (folder / "build.js").read_text()
    assert (folder / "stored.js").read_bytes() == (ROOT / "extension" / "stored.js").read_bytes()


def test_an_idle_extension_loads_the_code_of_an_upgrade(new_browser, site):
    browser = new_browser()
    browser.visit("chrome://extensions")
    browser.run("await chrome.developerPrivate.updateProfileConfiguration({ inDeveloperMode: true })")
    sign, extension = site.serve("sign.txt", b"new"), browser.profile.extension
    with (extension / "background/main.js").open("a") as main:
        main.write(f"chrome.tabs.create({{ url: {json.dumps(sign.url)} }});")
    (extension / "build.js").write_text('export const BUILD = "next";')
    with contextlib.suppress(WebDriverException):  # On a slow machine, it may reload just then.
        browser.show_popup()
        browser.close_popup()
    wait_for(lambda: sign.exchanges)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["install", "--browser", "lynx"], 2, "choose from chromium"),
        (["install", "--browser", "edge"], 1, "Cannot set up"),
        (["try", "--", "--remote-debugging-pipe"], 2, "not a link"),
    ],
)
def test_mistakes_get_a_sentence(config, arguments, code, words):
    config.touch()
    result = towline(*arguments)
    assert (result.returncode, result.stderr.count("\n")) == (code, 1)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("script", "display", "words"),
    [
        (None, ":0", "was not found"),
        ("echo Google Chrome 150.0", ":0", "does not load extensions"),
        ("echo Chromium 150.0 snap", ":0", "Snap"),
        ("echo Chromium 150.0", "", "no display"),
        ('test "$1" = --version || { echo out of luck; exit 3; }', ":0", "code 3. out of luck"),
    ],
)
def test_try_says_why_it_cannot_open_a_browser(tmp_path, monkeypatch, script, display, words):
    monkeypatch.setenv("TOWLINE_CHROMIUM", program(tmp_path / "browser", script) if script else str(tmp_path / "none"))
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    result = towline("try")
    assert result.returncode == 1
    assert words in result.stderr


@contextlib.contextmanager
def virtual_display():
    command = [need("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def test_try_captures_the_link_that_it_is_given_and_leaves_no_profile(site, home, folder, tmp_path, monkeypatch):
    quiet = program(tmp_path / "quiet", f'exec {shlex.join([need("chromium"), *QUIET])} "$@"')
    monkeypatch.setenv("TOWLINE_CHROMIUM", quiet)
    monkeypatch.setenv("HOME", str(tmp_path))
    set_download_folder(home, folder)
    file = site.serve("a.bin", SIZE)
    with virtual_display() as display:
        monkeypatch.setenv("DISPLAY", display)
        with subprocess.Popen([sys.executable, "-m", "towline_host", "try", file.url]) as trial:
            try:
                assert_only_file(folder, file)
                assert len(list(home.glob("trial-*"))) == 1
            finally:
                trial.terminate()
    assert [item["status"] for item in queue()] == ["completed"]
    assert list(home.glob("trial-*")) == []


def test_the_batch_launcher_quotes_spaces_and_percent_signs():
    lines = batch_file([r"C:\My Apps\python.exe", r"C:\100%"], r"C:\a & b").splitlines()
    assert lines[-2:] == [r'set "TOWLINE_HOME=C:\a & b"', r'"C:\My Apps\python.exe" "C:\100%%" %*']


def test_the_generated_protocol_types_are_current():
    script = runpy.run_path(str(ROOT / "scripts" / "protocol_types.py"))
    assert script["TARGET"].read_text("utf-8") == script["generate"](), "run: python scripts/protocol_types.py"


def test_the_manual_explains_exactly_the_permissions_that_are_asked_for():
    asked = [manifest(family) for family in ("chromium", "firefox")]
    section = (ROOT / "docs" / "extension.md").read_text("utf-8").partition("## Permissions")[2].partition("\n## ")[0]
    explained = re.findall(r"`([^`]+)`", "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE)))
    assert sorted(explained) == sorted(
        {name for each in asked for name in each["permissions"] + each["host_permissions"]}
    )
