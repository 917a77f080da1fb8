"""What browser tests do and look at."""

import contextlib
import html
import os
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from selenium.webdriver import Keys

from tests.browser.driven import wait_for
from tests.origin import faults
from tests.support import ROOT, names, need
from towline.units import MIB
from towline_host import endpoint, folders
from towline_host.cli.client import Client

SIZE = 3 * MIB
IN_BOTH = pytest.mark.parametrize("family", ["chromium", "firefox"])
# For long flows through code that is the same in both.
IN_BOTH_IF_THOROUGH = pytest.mark.parametrize(
    "family", ["chromium", pytest.param("firefox", marks=pytest.mark.thorough)]
)
IN_FIREFOX = pytest.mark.parametrize("family", ["firefox"])
LOG_IN = faults.headers({"Set-Cookie": "session=s3cret; HttpOnly; SameSite=Strict"})
MEMBERS_ONLY = faults.unless_header("Cookie", "session=s3cret", faults.page(403))
MARKUP = "<img src=x onerror=document.title=1>"

_READ_ROWS = """
const parts = ["name", "bytes", "speed", "time", "error", "warning", "activity", "note"];
const text = (row, name) => row.querySelector("." + name).textContent;
return [...document.querySelectorAll(".row")].map((row) => ({
  ...Object.fromEntries(parts.map((name) => [name, text(row, name)])),
  status: row.dataset.status,
  percent: Number(row.querySelector(".map").ariaValueNow),
  arriving: row.querySelector(".arriving").getAttribute("d") ?? "",
  buttons: [...row.querySelectorAll("[data-op]:not([hidden])")].map((button) => button.dataset.op),
}));
"""


def serve_page(site, body, *more):
    name = f"page-{len(site.files)}.html"
    return site.serve(name, body.encode(), faults.headers({"Content-Type": "text/html; charset=utf-8"}), *more).url


def click_link(browser, site, url, *page_faults, attributes=""):
    page = serve_page(site, f'<a id="go" href="{html.escape(url)}" {attributes}>Download</a>', *page_faults)
    browser.visit(page)
    browser.click()
    return page


class Throttle:
    """A fault that keeps a download unfinished for as long as a test needs, however slow the machine is."""

    def __init__(self, rate=32 * 1024):
        self._rate, self._lifted, self._exchanges = rate, threading.Event(), []

    def __call__(self, exchange):
        self._exchanges.append(exchange)
        if not self._lifted.is_set():
            exchange.rate = self._rate

    def lift(self):
        """A response's rate is fixed, so the slow ones are cut, and asked for again."""
        self._lifted.set()
        self.cut()

    def cut(self):
        for exchange in list(self._exchanges):
            if exchange.rate and (task := exchange.request.task) and (transport := exchange.request.transport):
                task.get_loop().call_soon_threadsafe(transport.abort)


def sent(file, header):
    return {exchange.request.headers.get(header) for exchange in file.exchanges}


def set_rules(browser, **rules):
    browser.as_extension("await chrome.storage.local.set(arguments[0])", rules)


def assert_accessible(browser, title=None):
    """The current page, in both themes. With $TOWLINE_SCREENSHOTS set, pictures of it go to that folder."""
    axe = ROOT / "node_modules/axe-core/axe.min.js"
    need("npm")
    browser.driver.execute_script(axe.read_text("utf-8"))
    script = """
        await Promise.allSettled(document.getAnimations().map((animation) => animation.finished));
        const { violations } = await window.axe.run({ preload: false, ...arguments[0] });
        return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`);
    """
    for theme, scope in {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}.items():
        browser.set_theme(theme)
        wait_for(lambda theme=theme: browser.run(f"return matchMedia('(prefers-color-scheme: {theme})').matches"))
        violations = browser.run(script, scope)
        if folder := os.environ.get("TOWLINE_SCREENSHOTS"):
            page = title or Path(urlsplit(browser.driver.current_url).path).stem
            browser.driver.save_screenshot(f"{folder}/{page}-{browser.driver.name}-{theme}.png")
        assert violations == []


def assert_fits_narrow_windows(browser):
    """Each control lies within the window's width, and none that is in view is covered."""
    script = """
        return [...document.querySelectorAll("button, input, select")].filter((control) => {
            const { left, right, width, top } = control.getBoundingClientRect();
            const above = document.elementFromPoint(left + width / 2, top + 2);
            const isCovered = above && !control.disabled && !control.closest("aside") && !control.contains(above);
            return width && (left < 0 || right > innerWidth || isCovered);
        }).map((control) => control.outerHTML.slice(0, 80));
    """
    usual, usual_width = browser.driver.get_window_size(), browser.run("return innerWidth")
    try:
        browser.driver.set_window_size(520, usual["height"])
        wait_for(lambda: browser.run("return innerWidth") <= 520)
        assert browser.run(script) == []
    finally:
        browser.driver.set_window_size(**usual)
    wait_for(lambda: browser.run("return innerWidth") == usual_width)


def confirm(browser):
    browser.press("#confirm")
    wait_for(lambda: not browser.texts("dialog"))


def notifications(browser):
    """Asked in the current tab, which must be the extension's."""
    return sorted(browser.run("return chrome.notifications.getAll()"))


def toast(browser):
    """The card inside the note that the extension draws in the page."""
    return browser.find("#towline-toast").shadow_root.find_element("css selector", "div")


def rows(browser):
    browser.show_popup()
    return browser.driver.execute_script(_READ_ROWS)


def row_with(browser, **wanted):
    return wait_for(lambda: next((row for row in rows(browser) if wanted.items() <= row.items()), None))


def press(browser, selector):
    browser.show_popup()
    browser.press(selector)


def text_of(browser, selector):
    browser.show_popup()
    return browser.find(selector).text


def paste(browser, text):
    wait_for_phase(browser, "ready")
    browser.driver.find_element("id", "links").send_keys(text, Keys.ENTER)


def wait_for_phase(browser, phase):
    browser.show_popup()
    wait_for(lambda: browser.driver.execute_script("return document.body.dataset.phase") == phase)


def reasons_left(browser):
    browser.show_popup()
    script = "return [...document.querySelectorAll('#left-rows span')].map((span) => span.textContent)"
    return browser.driver.execute_script(script)


def badge(browser):
    return browser.as_extension("return chrome.action.getBadgeText({})")


def browser_downloads(browser):
    return browser.as_extension("return (await chrome.downloads.search({})).map((item) => item.state)")


def decisions(browser):
    stored = browser.as_extension("return chrome.storage.local.get(null)")
    return [decision["op"] for key, decision in stored.items() if key.startswith("handoff:")]


def towline(*arguments, **options):
    command = [sys.executable, "-m", "towline_host", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def queue():
    """What `towline list --json` prints, without a process for each look."""
    with contextlib.closing(endpoint.connect(folders.state_folder())) as channel:
        return list(Client(channel).snapshot())


def bridges(home):
    wanted = {"towline_host.bridge", str(home)}
    return [process for process in psutil.process_iter(["cmdline"]) if wanted <= set(process.info["cmdline"] or [])]


def assert_only_file(folder, file, name=None):
    name = name or file.name
    try:
        wait_for(lambda: names(folder) == [name])
    finally:
        assert names(folder) == [name]
    assert file.content.is_in(Path(folder, name))


def assert_towline_got(browser, folder, file, name=None):
    assert_only_file(folder, file, name)
    wait_for(lambda: not decisions(browser))
    assert [item["status"] for item in queue()] == ["completed"]
    assert browser_downloads(browser) == []


def assert_browser_kept(browser, folder, file, reason, name=None):
    wait_for(lambda: browser_downloads(browser) == ["complete"])
    [shown] = wait_for(lambda: reasons_left(browser))
    assert reason in shown
    wait_for(lambda: not decisions(browser))
    assert queue() == []
    assert_only_file(folder, file, name)
