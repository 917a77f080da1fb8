"""Whatever goes wrong, the user ends up with exactly one intact file."""

import asyncio
import shlex
import sys
import threading

import pytest

from tests.browser.chromium import wait_for
from tests.browser.steps import (
    IN_BOTH,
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
    wait_for_phase,
)
from tests.conftest import daemons
from tests.origin import faults
from tests.support import ROOT, names
from towline_host.browsers.registration import register_in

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
def test_a_missing_host(new_browser, site, folder, family):
    browser = new_browser(adjust=lambda profile: next(profile.data_folder.rglob("towline.bridge.json")).unlink())
    file = site.serve("a.bin", SIZE)
    click_link(browser, site, file.url)
    assert_browser_kept(browser, folder, file, "not installed")
    assert text_of(browser, "#command-text") == "towline install"

    browser.open_page("welcome")
    wait_for(lambda: browser.texts("#message-title") == ["Towline is not installed"])
    register_in(browser.profile.data_folder, browser.profile.launcher, family)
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


@pytest.mark.parametrize("then", ["nothing", "worker restarts", "browser restarts"])
def test_a_host_killed_between_cancel_and_commit(new_browser, site, folder, tmp_path, then):
    down = tmp_path / "down"

    def interpose(profile):
        script = tmp_path / "fatal.sh"
        command = [sys.executable, "-m", "tests.browser.fatal_bridge", profile.launcher, down]
        script.write_text(f"#!/bin/sh\ncd {shlex.quote(str(ROOT))}\nexec {shlex.join(map(str, command))}\n")
        script.chmod(0o700)
        register_in(profile.data_folder, script)

    browser = new_browser(adjust=interpose)
    file = site.serve("a.bin", SIZE)
    click_link(browser, site, file.url)
    wait_for(down.exists)
    if then != "nothing":
        assert decisions(browser) == ["commit"]
        assert "a.bin" not in names(folder)
        assert browser.as_extension("return chrome.alarms.get('commit')")["periodInMinutes"] == 0.5
        (browser.stop_worker if then == "worker restarts" else browser.quit)()
    down.unlink()
    if then == "browser restarts":
        browser = new_browser(adjust=interpose)
    elif then == "worker restarts":  # Its alarm is brought forward.
        browser.as_extension("await chrome.alarms.create('commit', { when: Date.now(), periodInMinutes: 0.5 })")
    assert_towline_got(browser, folder, file)
