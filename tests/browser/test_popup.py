import os
import re

import pytest
from selenium.webdriver import Keys

from tests.browser.driven import wait_for
from tests.browser.steps import (
    IN_BOTH,
    IN_BOTH_IF_THOROUGH,
    MARKUP,
    SIZE,
    Throttle,
    assert_accessible,
    assert_towline_got,
    badge,
    bridges,
    click_link,
    paste,
    press,
    queue,
    row_with,
    rows,
    serve_page,
    text_of,
    towline,
    wait_for_phase,
)
from tests.conftest import daemons
from tests.origin import faults
from tests.support import names
from towline.units import MIB


def arriving(browser):
    """Each active range's start and how far it has come, in thousandths of the file."""
    [row] = rows(browser)
    return {float(start): float(end) for start, end in re.findall(r"M([\d.]+) \d+H([\d.]+)", row["arriving"])}


@IN_BOTH_IF_THOROUGH
def test_segments_advance_and_the_keyboard_pauses_and_resumes(browser, site, folder):
    throttle = Throttle()
    file = site.serve("big.bin", 64 * MIB, throttle)
    click_link(browser, site, file.url)
    row_with(browser, status="downloading", buttons=["pause", "reveal", "remove"])
    before = wait_for(lambda: len(ranges := arriving(browser)) >= 4 and ranges)
    wait_for(lambda: sum(end > before.get(start, end) for start, end in arriving(browser).items()) >= 4)

    asked = [1000 * exchange.asked[0] / file.content.size for exchange in file.exchanges if exchange.asked]
    assert all(min(abs(start - offset) for offset in asked) < 2 for start in before)
    [row] = rows(browser)
    assert row["bytes"].endswith("of 64.0 MiB") and row["speed"].endswith("/s") and row["time"].endswith("left")
    assert badge(browser) == "1"
    assert_accessible(browser)

    browser.driver.find_element("css selector", "[data-op=pause]").send_keys(Keys.ENTER)
    row_with(browser, status="paused", buttons=["resume", "reveal", "remove"], arriving="")
    wait_for(lambda: not site.sending)
    throttle.lift()
    focused = browser.driver.switch_to.active_element
    assert focused.accessible_name == "Resume: big.bin"
    focused.send_keys(Keys.ENTER)
    row_with(browser, status="completed", buttons=["open", "reveal", "remove"])
    assert_towline_got(browser, folder, file)


@pytest.fixture
def opened(tmp_path, monkeypatch, launch):
    """The file in which a stand-in for the desktop notes what the daemon asks it to open."""
    opener = tmp_path / "bin" / "xdg-open"
    opener.parent.mkdir()
    opener.write_text(f'#!/bin/sh\necho "$1" >> "{tmp_path}/opened"\n')
    opener.chmod(0o700)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(opener.parent), prepend=os.pathsep)
        patch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
        assert queue() == []  # This starts the daemon.
    return tmp_path / "opened"


def test_paste_retry_open_and_remove(opened, browser, site, folder):
    paste(browser, f"{site.url('late.bin')} junk")
    assert "404" in row_with(browser, status="failed", buttons=["retry", "remove"])["error"]
    assert "junk" in text_of(browser, "#problem")
    assert browser.driver.find_element("id", "links").get_property("value") == "junk"
    assert badge(browser) == "!"
    assert text_of(browser, "#stuck") == "1 needs you"

    file = site.serve("late.bin", SIZE)
    press(browser, "[data-op=retry]")
    assert_towline_got(browser, folder, file)
    browser.show_popup()
    browser.driver.find_element("id", "links").clear()
    paste(browser, file.url)
    wait_for(lambda: "Already" in text_of(browser, "#problem"))
    press(browser, "[data-op=open]")
    press(browser, "[data-op=reveal]")
    wait_for(lambda: opened.exists() and sorted(opened.read_text().split()) == [str(folder), str(folder / "late.bin")])
    press(browser, "[data-op=remove]")
    wait_for(lambda: text_of(browser, "#message-title") == "No downloads yet")

    paste(browser, site.serve("unfinished.bin", 64 * MIB, Throttle()).url)
    wait_for(lambda: any("reveal" in row["buttons"] for row in rows(browser)))
    press(browser, "[data-op=remove]")
    assert text_of(browser, ".discard").startswith("Discard")
    assert len(rows(browser)) == 1
    press(browser, ".discard")
    wait_for(lambda: not rows(browser) and names(folder) == ["late.bin"])


@IN_BOTH
def test_the_popup_clears_completed_downloads_and_leads_to_one_manager(browser, site):
    towline("add", site.serve("done.bin", 1000).url, *map(site.url, "ab"), check=True)
    wait_for(lambda: sorted(row["status"] for row in rows(browser)) == ["completed", "failed", "failed"])
    press(browser, "#clear-completed")
    wait_for(lambda: len(rows(browser)) == 2)
    browser.find("[data-op=remove]").send_keys(Keys.ENTER)
    wait_for(lambda: len(rows(browser)) == 1)
    assert browser.driver.switch_to.active_element == browser.find(".row")

    managers = "return (await chrome.runtime.getContexts({})).map((each) => each.documentUrl?.split('/manager/')[1])"
    for view, address in [((), "manager.html"), (("failed",), "manager.html?view=failed")]:
        browser.as_extension("await (await import('/ui/worker.js')).command('showManager', ...arguments)", *view)
        wait_for(lambda address=address: list(filter(None, browser.as_extension(managers))) == [address])


def test_markup_is_only_text_and_pages_cannot_reach_the_extension(browser, site):
    disposition = faults.headers({"Content-Disposition": f'attachment; filename="{MARKUP}.bin"'})
    click_link(browser, site, site.serve("small", 1000, disposition).url)
    assert browser.driver.execute_script("return typeof chrome.runtime") == "undefined"
    click_link(browser, site, site.serve("large", SIZE, disposition).url)
    assert "onerror" in row_with(browser, status="completed")["name"]

    # Browser and daemon both clean file names, so the popup's own care needs raw markup.
    shown = browser.run(
        """
        const markup = arguments[0], port = chrome.runtime.connect({ name: "popup" });
        const view = await new Promise((resolve) => port.onMessage.addListener(resolve));
        await (await import("../stored.js")).noteLeft({ name: markup, reason: markup });
        await (await import("./left.js")).showLeft();
        (await import("./rows.js")).showRows([{ ...view.items[0], name: markup, error: markup }]);
        return [".name", ".error", "#left-rows b"].map((selector) => document.querySelector(selector).textContent);
        """,
        MARKUP,
    )
    assert shown == [MARKUP] * 3
    assert browser.driver.execute_script("return [document.images.length, document.title]") == [1, "Towline"]


@IN_BOTH
def test_nothing_moves_where_motion_is_to_be_reduced(browser):
    browser.show_popup()
    browser.find("#capture")
    transitions = """
        const styles = [...document.querySelectorAll("*")].flatMap((each) =>
            [null, "::before", "::after"].map((part) => getComputedStyle(each, part)));
        return styles.some((style) => style.transitionDuration !== "0s" || style.animationName !== "none");
    """
    # The note's own function, run where its animation can be caught in the same moment.
    note = """
        const { showToast } = await import("/background/acknowledge.js"), { animate } = Element.prototype;
        let moved = false;
        Element.prototype.animate = function (...all) { moved = true; return animate.apply(this, all); };
        showToast("Title", "Text");
        return moved;
    """
    for reduced in (True, False):
        browser.reduce_motion(reduced)
        wait_for(lambda reduced=reduced: browser.run(transitions) != reduced)
        assert browser.run(note) != reduced


def test_a_long_list_is_drawn_a_page_at_a_time(browser, site):
    links = "\n".join(site.url(f"file-{number}.bin") for number in range(10_000))
    towline("add", "--paused", "-q", "-i", "-", input=links, check=True)

    wait_for(lambda: re.fullmatch(r"1.40 of 10\D?000", text_of(browser, "#range")))
    wait_for(lambda: [row["name"] for row in rows(browser)] == [f"file-{number}.bin" for number in range(40)])
    press(browser, "#next")
    wait_for(lambda: rows(browser)[0]["name"] == "file-40.bin")
    assert len(rows(browser)) == 40


def test_a_stopped_daemon_is_left_alone_until_the_user_acts(browser, site, home):
    paste(browser, site.serve("a.bin", 64 * MIB, Throttle()).url)
    row_with(browser, status="downloading")
    towline("stop", check=True)
    wait_for_phase(browser, "stopped")

    # A new worker has had its chance to connect once it has sent the popup a view.
    browser.stop_worker()
    browser.visit(serve_page(site, "Browsing goes on."))
    script = "return new Promise((resolve) => chrome.runtime.connect({ name: 'state' }).onMessage.addListener(resolve))"
    assert browser.as_extension(script)["host"]["phase"] == "stopped"
    wait_for(lambda: not daemons(home) and not bridges(home))
    assert badge(browser) == ""

    press(browser, "#start")
    row_with(browser, status="downloading")


def test_problems_with_the_host_are_put_into_words(browser, new_browser, home):
    def from_the_future(profile):
        protocol = profile.extension / "protocol.js"
        protocol.write_text(protocol.read_text().replace("PROTOCOL_VERSION = ", "PROTOCOL_VERSION = 1 + "))

    with new_browser("newer", adjust=from_the_future) as newer:
        wait_for_phase(newer, "mismatch")
        assert "Update Towline on this computer" in text_of(newer, "#message-text")

    (home / "settings.toml").write_text("connections = 'many'")
    wait_for(lambda: "last good settings" in towline("list").stderr)
    wait_for(lambda: "last good settings" in text_of(browser, "#notices"))

    daemons(home)[0].kill()
    wait_for_phase(browser, "unavailable")
    assert "settings.toml" in text_of(browser, "#message-text")
