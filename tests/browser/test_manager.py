import json

from selenium.webdriver import ActionChains, Keys

from tests.browser.driven import wait_for
from tests.browser.steps import (
    IN_BOTH,
    IN_BOTH_IF_THOROUGH,
    MARKUP,
    SIZE,
    Throttle,
    assert_accessible,
    assert_fits_narrow_windows,
    confirm,
    notifications,
    queue,
    towline,
)
from tests.conftest import daemons
from tests.support import names


def lines(browser):
    return browser.texts(".line .name")


def line(browser, name):
    wait_for(lambda: name in lines(browser))
    return browser.find(f"#row-{lines(browser).index(name)}")


def shows(browser, view, wanted):
    browser.press(f"[data-view={view}]")
    wait_for(lambda: lines(browser) == wanted)


def act_on(browser, name, action, *keys):
    """Through the toolbar's menu. The keys answer its dialog."""
    line(browser, name).click()
    browser.press("#more")
    browser.press(f"#more-menu [data-action={action}]")
    if keys:
        browser.fill("dialog :is(input, select)", *keys)


def act_on_queue(browser, action):
    browser.press("#queue")
    browser.press(f"#queue-menu [data-action={action}]")


def item(name):
    return next(each for each in queue() if each["name"] == name)


def verdict_on(browser, checksum):
    browser.fill("#checksum", checksum, Keys.ENTER)
    return lambda: " ".join(browser.texts("#detail :is(.status, .error, .problem)"))


@IN_BOTH_IF_THOROUGH
def test_views_details_and_operations(browser, site, folder, home):
    browser.open_page("manager")
    wait_for(lambda: browser.texts("#message-title") == ["No downloads yet"])
    done = site.serve("done.bin", SIZE)
    towline("add", done.url, site.url("gone.bin"), "--package", MARKUP, "-d", str(folder), check=True)
    towline("add", site.serve("slow.bin", 20 * SIZE, Throttle()).url, check=True)
    towline("add", *map(site.url, "abc"), "--package", "Later", "--paused", check=True)
    shows(browser, "completed", [MARKUP, "done.bin"])
    shows(browser, "failed", [MARKUP, "gone.bin"])
    of_package, of_item = browser.texts(".line .note")
    assert of_package == "1 failed" and "404" in of_item
    shows(browser, "active", ["slow.bin"])
    shows(browser, "queued", ["Later", *"abc"])
    assert browser.run("return document.images.length") == 1
    figures = {"counts": {"downloading": 2, "queued": 2}, "unknown_sizes": 2, "bytes_done": 50, "bytes_total": 100}
    bar = browser.run("return (await import('./row.js')).asOneRange(arguments[0])", {"figures": figures})
    assert (bar["bytes_done"], bar["bytes_total"]) == (50, 200)

    chain = ActionChains(browser.driver, duration=0)
    chain.click_and_hold(line(browser, "c")).move_by_offset(0, -30).move_by_offset(0, -65).release().perform()
    wait_for(lambda: lines(browser) == ["Later", *"cab"])
    browser.find(".long-list").send_keys(Keys.ALT, Keys.DOWN)
    wait_for(lambda: lines(browser)[1:] == [item["name"] for item in queue()][-3:] == [*"acb"])
    line(browser, "a").click()
    chain.key_down(Keys.CONTROL).click(line(browser, "b")).key_up(Keys.CONTROL).perform()
    chain.context_click(line(browser, "b")).perform()
    wait_for(lambda: browser.driver.switch_to.active_element.text == "Resume")
    chain.send_keys(Keys.DOWN).perform()
    assert browser.driver.switch_to.active_element.text == "Skip"
    # Not Enter: a headless Firefox window can lose the focus, and then drops it.
    browser.driver.switch_to.active_element.click()
    wait_for(lambda: lines(browser) == ["Later", "c"])

    browser.press("[data-view=all]")
    act_on(browser, "Later", "edit_package")
    browser.find("dialog select").send_keys("High")
    confirm(browser)
    wait_for(lambda: lines(browser)[0] == "Later")
    line(browser, "slow.bin").click()
    wait_for(lambda: int(browser.texts("[data-fact=connections]")[0] or 0) > 1)
    assert browser.find("#detail .arriving").get_attribute("d")
    assert_accessible(browser)
    assert_fits_narrow_windows(browser)
    browser.press("#close-detail")
    assert not browser.find("#detail").is_displayed()

    line(browser, "done.bin").click()
    for checksum, words in [
        ("zz", "ALGORITHM"),
        ("0" * 64, "not the one"),
        (done.content.digest().hexdigest(), "Verified"),
    ]:
        verdict = verdict_on(browser, checksum)
        wait_for(lambda verdict=verdict, words=words: words in verdict())

    daemons(home)[0].kill()
    browser.find("#search").send_keys("SLOW")
    wait_for(lambda: daemons(home) and lines(browser) == ["slow.bin"])
    towline("pause", "--all", check=True)
    wait_for(lambda: browser.texts(".line .status") == ["Paused"])
    line(browser, "slow.bin").click()
    browser.find(".long-list").send_keys(Keys.DELETE)
    confirm(browser)
    wait_for(lambda: names(folder) == ["Later", "done.bin"])
    browser.fill("#search", "done")
    browser.press("[data-view=history]")
    wait_for(lambda: browser.texts("#history td")[:2] == ["done.bin", str(folder / "done.bin")])
    browser.press("[data-action=pause_queue]")
    wait_for(lambda: "halted" in browser.texts("#queue-state")[0])
    browser.show_popup()
    browser.press("#start-queue")
    wait_for(lambda: not browser.find("#start-queue").is_displayed())


@IN_BOTH_IF_THOROUGH
def test_moving_limiting_relinking_resetting_exporting_and_clearing(browser, site, folder):
    slow, moved = (site.serve(name, 20 * SIZE, Throttle()) for name in ("slow.bin", "moved/slow.bin"))
    towline("add", *map(site.url, "abc"), "--package", "First", "--paused", "-d", str(folder), check=True)
    towline("add", slow.url, site.serve("done.bin", 1000).url, "--package", "Second", "-d", str(folder), check=True)
    browser.open_page("manager")
    shows(browser, "all", ["First", *"abc", "Second", "slow.bin", "done.bin"])

    act_on(browser, "slow.bin", "limit", "64")
    confirm(browser)
    wait_for(lambda: browser.texts("[data-fact=limit]") == ["64.0 KiB/s"])
    act_on(browser, "slow.bin", "relink", "gopher://files.test/a", Keys.ENTER)
    wait_for(lambda: "is not a link" in browser.texts("dialog .problem")[0])
    browser.fill("dialog input", moved.url)
    confirm(browser)
    wait_for(lambda: moved.exchanges and item("slow.bin")["bytes_done"])
    browser.press(".bar [data-action=pause]")
    wait_for(lambda: browser.texts("#detail .status") == ["Paused"])
    assert browser.driver.switch_to.active_element == browser.find(".long-list")
    browser.press("[data-action=pause_queue]")
    act_on(browser, "slow.bin", "reset")
    assert "will be deleted" in browser.texts("dialog")[0]
    confirm(browser)
    wait_for(lambda: item("slow.bin")["bytes_done"] == 0 and names(folder) == ["done.bin"])

    for name, end, order in [
        ("c", "top", ["First", *"cab", "Second", "slow.bin", "done.bin"]),
        ("a", "bottom", ["First", *"cba", "Second", "slow.bin", "done.bin"]),
        ("First", "bottom", ["Second", "slow.bin", "done.bin", "First", *"cba"]),
        ("First", "top", ["First", *"cba", "Second", "slow.bin", "done.bin"]),
    ]:
        line(browser, name).click()
        browser.press(f"[data-action={end}]")
        wait_for(lambda order=order: lines(browser) == order)
    act_on(browser, "b", "rehome")
    browser.find("dialog select").send_keys("Second")
    assert_accessible(browser, "dialog")
    confirm(browser)
    wait_for(lambda: lines(browser) == ["First", *"ca", "Second", "slow.bin", "done.bin", "b"])

    act_on_queue(browser, "clear_completed")
    wait_for(lambda: "done.bin" not in lines(browser))
    act_on_queue(browser, "export")
    export = folder / "towline-queue.json"
    wait_for(lambda: names(folder) == ["done.bin", export.name] and export.stat().st_size)
    assert [package["name"] for package in json.loads(export.read_bytes())["packages"]] == ["First", "Second"]
    act_on(browser, "First", "cancel_packages")
    confirm(browser)
    wait_for(lambda: browser.texts(".line .status")[1:3] == ["Skipped"] * 2)
    browser.press(".bar [data-action=remove]")
    confirm(browser)
    wait_for(lambda: "First" not in lines(browser))

    act_on_queue(browser, "import")
    browser.find("dialog [type=file]").send_keys(str(folder / "done.bin"))
    browser.press("#confirm")
    wait_for(lambda: browser.texts("dialog .problem")[0])
    browser.find("dialog [type=file]").send_keys(str(export))
    confirm(browser)
    wait_for(lambda: "First" in lines(browser))
    assert [each["name"] for each in queue() if each["package"] == "First"] == [*"ca"]

    browser.press("[data-view=history]")
    wait_for(lambda: browser.texts("#history td")[:1] == ["done.bin"])
    assert_accessible(browser, "history")
    browser.press("#clear-history")
    confirm(browser)
    wait_for(lambda: not browser.texts("#history td"))


@IN_BOTH
def test_many_endings_make_one_notification_of_each_kind(browser, site):
    browser.open_page("manager")
    wait_for(lambda: browser.texts("#message-title") == ["No downloads yet"])
    good = [site.serve(f"{number}.bin", 1000).url for number in range(20)]
    towline("add", *good, "--package", "Good", "--paused", check=True)
    towline("add", *map(site.url, "abcde"), "--package", "Bad", "--paused", check=True)
    towline("resume", "--all", check=True)
    shown = set()
    wait_for(lambda: shown.update(notifications(browser)) or len(shown) >= 2)
    assert shown == {"finished", "failed"}
