"""Whatever goes wrong, the user ends up with exactly one intact file."""

import asyncio
import json
import shlex
import sys
import threading

import pytest

from tests.browser.driven import wait_for
from tests.browser.steps import (
    IN_BOTH,
    IN_BOTH_IF_THOROUGH,
    SIZE,
    assert_accessible,
    assert_browser_kept,
    assert_only_file,
    assert_towline_got,
    browser_downloads,
    click_link,
    decisions,
    queue,
    reasons_left,
    serve_page,
    text_of,
    toast,
    wait_for_phase,
)
from tests.conftest import daemons
from tests.origin import faults
from tests.support import ROOT, names
from towline_host.browsers.launcher import write_launcher

WRONG_FILE = faults.answer(200, bytes(SIZE + 1), {"Content-Type": "application/octet-stream"})


@IN_BOTH
def test_files_that_towline_cannot_or_need_not_fetch(browser, site, folder):
    cases = {
        "one-time.bin": (SIZE, faults.after(1, faults.answer(410)), "410"),
        "other-file.bin": (SIZE, faults.after(1, WRONG_FILE), "different file"),
        "no-ranges.bin": (SIZE, faults.no_ranges, "cannot resume"),
        "no-size.bin": (SIZE, faults.chunked, "how large"),
        "small.bin": (1000, faults.both(), "under 1 MiB"),
    }
    for count, (name, (size, fault, reason)) in enumerate(cases.items(), 1):
        file = site.serve(name, size, fault)
        click_link(browser, site, file.url)
        assert_only_file(folder, file)
        wait_for(lambda count=count: len(reasons_left(browser)) == count)
        assert reason in reasons_left(browser)[0]
        (folder / name).unlink()

    assert browser_downloads(browser) == ["complete"] * len(cases)
    wait_for_phase(browser, "ready")
    assert text_of(browser, "#message-title") == "No downloads yet"
    assert names(folder) == []


@IN_BOTH
def test_the_result_of_a_post_and_a_blob(browser, site, folder):
    file = site.serve("export.bin", SIZE)
    browser.visit(serve_page(site, f'<form method="post" action="{file.url}"><button id="go">Export</button></form>'))
    browser.click()
    assert_browser_kept(browser, folder, file, "result of a form")
    assert [exchange.request.method for exchange in file.exchanges] == ["POST"]

    (folder / file.name).unlink()
    browser.visit(serve_page(site, '<a id="go" download="made.bin">Save</a>'))
    script = "document.getElementById('go').href = URL.createObjectURL(await (await fetch(arguments[0])).blob())"
    browser.run(script, file.url)
    browser.click()
    assert_only_file(folder, file, "made.bin")
    wait_for(lambda: "made this file itself" in reasons_left(browser)[0])


@IN_BOTH
def test_nothing_from_a_private_window_reaches_the_daemon(browser, site, folder, family):
    file = site.serve("secret.bin", SIZE)
    page = serve_page(site, f'<a id="go" href="{file.url}">Download</a>')
    with browser.in_private_window():
        browser.visit(page)
        browser.choose_in_menu("link", "#go")
        assert "private windows" in toast(browser).get_property("textContent")
        browser.click()
        [left] = wait_for(lambda: browser.as_extension("return (await chrome.storage.session.get('left')).left"))
        if family == "firefox":  # Chromium asks where to save it, which it cannot do headless.
            assert_only_file(folder, file)
    assert "private window" in left["reason"] and "secret" not in left["name"]
    assert (len(file.exchanges), queue()) == (1, [])


def test_a_system_proxy_that_only_the_browser_knows_of(new_browser, site, folder, monkeypatch):
    assert queue() == []  # This starts the daemon without the variable.
    monkeypatch.setenv("http_proxy", site.base)
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    # Without this, Chromium blocks a download over plain HTTP.
    browser = new_browser(arguments=["--unsafely-treat-insecure-origin-as-secure=http://files.test"])
    file = site.serve("a.bin", SIZE)
    click_link(browser, site, "http://files.test/a.bin")
    wait_for(lambda: file.exchanges)
    assert_browser_kept(browser, folder, file, "uses a proxy")


@IN_BOTH
def test_a_proxy_that_the_daemon_does_not_use(new_browser, site, folder, family):
    # The origin answers a proxy's kind of request too.
    if family == "chromium":
        browser = new_browser(arguments=[f"--proxy-server={site.base}", "--proxy-bypass-list=<-loopback>"])
    else:
        port = int(site.base.rpartition(":")[2])
        proxy = {"http_port": port, "allow_hijacking_localhost": True}
        browser = new_browser(preferences={f"network.proxy.{name}": value for name, value in proxy.items()})
    file = site.serve("a.bin", SIZE)
    click_link(browser, site, file.url)
    assert_browser_kept(browser, folder, file, "uses a proxy")
    assert len(file.exchanges) == 1


@IN_BOTH
def test_a_missing_host(browser, site, folder, tmp_path):
    browser.disconnect_host()
    browser.stop_worker()
    file = site.serve("a.bin", SIZE)
    click_link(browser, site, file.url)
    assert_browser_kept(browser, folder, file, "not installed")
    assert text_of(browser, "#command-text") == "towline install"

    browser.open_page("welcome")
    wait_for(lambda: browser.texts("#message-title") == ["Towline is not installed"])
    assert_accessible(browser, "missing")
    browser.connect_host(tmp_path)
    wait_for(lambda: browser.texts("#message-title") == ["Connected and ready"])
    assert_accessible(browser)


def test_a_slow_host_whose_yes_comes_too_late(browser, site, folder, home):
    wait_for_phase(browser, "ready")
    [daemon] = daemons(home)
    daemon.suspend()
    file = site.serve("a.bin", SIZE)
    click_link(browser, site, file.url)
    assert_only_file(folder, file)
    assert decisions(browser) == ["forget"]

    daemon.resume()
    assert_browser_kept(browser, folder, file, "in time")


def test_a_host_killed_before_it_answers(browser, site, folder, home):
    file = site.serve("a.bin", SIZE, faults.on({2}, lambda _: daemons(home)[0].kill()))
    click_link(browser, site, file.url)
    assert_browser_kept(browser, folder, file, "was lost")


def test_a_download_cancelled_during_the_hold_is_not_taken(browser, site, folder):
    cancelled = threading.Event()
    file = site.serve("a.bin", SIZE, faults.on({2}, lambda _: asyncio.to_thread(cancelled.wait, 30)))
    click_link(browser, site, file.url)
    wait_for(lambda: len(file.exchanges) == 2)
    browser.as_extension("await chrome.downloads.cancel((await chrome.downloads.search({}))[0].id)")
    cancelled.set()

    assert wait_for(lambda: reasons_left(browser)) == ["The browser stopped it."]
    wait_for(lambda: not decisions(browser))
    assert queue() == []
    wait_for(lambda: names(folder) == [])


def click_and_kill_the_host_before_the_commit(browser, site, tmp_path):
    """Returns the file, and the marker that keeps the host down while it exists."""
    script, down = tmp_path / "fatal.sh", tmp_path / "down"
    command = [sys.executable, "-m", "tests.browser.fatal_bridge", write_launcher(tmp_path), down]
    script.write_text(f"#!/bin/sh\ncd {shlex.quote(str(ROOT))}\nexec {shlex.join(map(str, command))}\n")
    script.chmod(0o700)
    [host] = browser.profile.data_folder.glob("*/towline.bridge.json")
    host.write_text(json.dumps(json.loads(host.read_text()) | {"path": str(script)}))
    browser.stop_worker()

    file = site.serve("a.bin", SIZE)
    click_link(browser, site, file.url)
    wait_for(down.exists)
    return file, down


def assert_commit_is_owed(browser, folder):
    assert decisions(browser) == ["commit"]
    assert "a.bin" not in names(folder)
    assert browser.as_extension("return chrome.alarms.get('commit')")["periodInMinutes"] == 0.5


@IN_BOTH
@pytest.mark.parametrize("worker_restarts", [False, True])
def test_a_host_killed_between_cancel_and_commit(browser, site, folder, tmp_path, worker_restarts):
    file, down = click_and_kill_the_host_before_the_commit(browser, site, tmp_path)
    if worker_restarts:
        assert_commit_is_owed(browser, folder)
        browser.stop_worker()
    down.unlink()
    if worker_restarts:  # Its alarm is brought forward.
        browser.as_extension("await chrome.alarms.create('commit', { when: Date.now(), periodInMinutes: 0.5 })")
    assert_towline_got(browser, folder, file)


@IN_BOTH_IF_THOROUGH
def test_the_browser_too_ends_between_cancel_and_commit(new_browser, site, folder, tmp_path, family):
    with new_browser(installed=family == "firefox") as browser:
        file, _ = click_and_kill_the_host_before_the_commit(browser, site, tmp_path)
        assert_commit_is_owed(browser, folder)
    browser = new_browser()
    assert_only_file(folder, file)
    assert_towline_got(browser, folder, file)
