from selenium.webdriver import ActionChains, Keys

from tests.browser.driven import wait_for
from tests.browser.steps import IN_BOTH, MARKUP, SIZE, Throttle, assert_accessible, queue, towline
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


def confirm(browser):
    browser.press("#confirm")
    wait_for(lambda: not browser.texts("dialog"))


def verdict_on(browser, checksum):
    browser.fill("#checksum", checksum, Keys.ENTER)
    return lambda: " ".join(browser.texts("#detail :is(.status, .error, .problem)"))


@IN_BOTH
def test_views_details_and_operations(browser, site, folder, home):
    browser.open_page("manager")
    wait_for(lambda: browser.texts("#message-title") == ["No downloads yet"])
    done = site.serve("done.bin", SIZE)
    towline("add", done.url, site.url("gone.bin"), "--package", MARKUP, "-d", str(folder), check=True)
    towline("add", site.serve("slow.bin", 20 * SIZE, Throttle()).url, check=True)
    towline("add", *map(site.url, "abc"), "--package", "Later", "--paused", check=True)
    shows(browser, "completed", [MARKUP, "done.bin"])
    shows(browser, "failed", [MARKUP, "gone.bin"])
    shows(browser, "active", ["slow.bin"])
    shows(browser, "queued", ["Later", *"abc"])
    assert browser.run("return document.images.length") == 1

    chain = ActionChains(browser.driver, duration=0)
    chain.click_and_hold(line(browser, "c")).move_by_offset(0, -30).move_by_offset(0, -65).release().perform()
    wait_for(lambda: lines(browser) == ["Later", *"cab"])
    browser.find(".long-list").send_keys(Keys.ALT, Keys.DOWN)
    wait_for(lambda: [item["name"] for item in queue()][-3:] == [*"acb"])
    line(browser, "a").click()
    chain.key_down(Keys.CONTROL).click(line(browser, "b")).key_up(Keys.CONTROL).perform()
    browser.press("#more")
    browser.press("[data-action=skip]")
    wait_for(lambda: lines(browser) == ["Later", "c"])

    browser.press("[data-view=all]")
    line(browser, "Later").click()
    browser.press("#more")
    browser.press("[data-action=edit_package]")
    browser.find("dialog select").send_keys("High")
    confirm(browser)
    wait_for(lambda: lines(browser)[0] == "Later")
    line(browser, "slow.bin").click()
    wait_for(lambda: int(browser.texts("[data-fact=connections]")[0] or 0) > 1)
    assert browser.find("#detail .arriving").get_attribute("d")
    assert_accessible(browser)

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


@IN_BOTH
def test_many_endings_make_one_notification_of_each_kind(browser, site):
    browser.open_page("manager")
    wait_for(lambda: browser.texts("#message-title") == ["No downloads yet"])
    good = [site.serve(f"{number}.bin", 1000).url for number in range(20)]
    towline("add", *good, "--package", "Good", "--paused", check=True)
    towline("add", *map(site.url, "abcde"), "--package", "Bad", "--paused", check=True)
    towline("resume", "--all", check=True)
    shown = set()
    wait_for(lambda: shown.update(browser.run("return chrome.notifications.getAll()")) or len(shown) >= 2)
    assert shown == {"finished", "failed"}
