"""Downloads that wait for a fresh link."""

from tests.browser.driven import wait_for
from tests.browser.steps import (
    IN_BOTH,
    LOG_IN,
    SIZE,
    Throttle,
    assert_only_file,
    click_link,
    paste,
    press,
    queue,
    row_with,
    serve_page,
)
from tests.origin import faults
from towline.units import MIB


def open_the_page(browser, page):
    browser.show_popup()
    before = set(browser.driver.window_handles)
    press(browser, ".open-page:not([hidden])")
    [tab] = wait_for(lambda: set(browser.driver.window_handles) - before)
    browser.driver.switch_to.window(tab)
    wait_for(lambda: browser.driver.current_url == page)


def click_there(browser):
    browser.run("const link = arguments[0]; setTimeout(() => link.click())", browser.find("#go"))


@IN_BOTH
def test_current_cookies_then_a_click_on_the_page_renew_a_link_and_keep_its_bytes(browser, site, folder):
    valid, throttle = {"ticket": "1", "cookie": "session=s3cret"}, Throttle(128 * 1024)

    def is_stale(exchange):
        request = exchange.request
        return (request.query["ticket"], request.headers.get("Cookie")) != (valid["ticket"], valid["cookie"])

    def expire(**new):
        valid.update(new)
        throttle.cut()

    file = site.serve("big.bin", 96 * MIB, faults.when(is_stale, faults.answer(403)), throttle)
    page = click_link(browser, site, f"{file.url}?ticket=1", LOG_IN, faults.headers({"Cache-Control": "no-store"}))
    wait_for(lambda: (items := queue()) and items[0]["bytes_done"] > 100_000)

    browser.visit(serve_page(site, "Welcome back", faults.headers({"Set-Cookie": "session=new"})))
    expire(cookie="session=new")
    wait_for(lambda: sum(exchange.sent for exchange in file.exchanges if not is_stale(exchange)) > 100_000)

    expire(ticket="2")
    row_with(browser, status="waiting_link")
    [waiting] = queue()
    site.serve(
        page.rpartition("/")[2],
        f'<a id="go" href="{file.url}?ticket=2">Go</a>'.encode(),
        faults.headers({"Content-Type": "text/html"}),
    )
    open_the_page(browser, page)
    earlier = len(file.exchanges)
    click_there(browser)
    wait_for(lambda: any(exchange.asked and exchange.asked[0] for exchange in file.exchanges[earlier:]))
    [renewed] = queue()
    assert renewed["id"] == waiting["id"] and renewed["bytes_done"] >= waiting["bytes_done"] > 0
    throttle.lift()
    assert_only_file(folder, file)

    (folder / file.name).unlink()
    shared = site.serve("shared.bin", SIZE // 10, faults.unless_header("Referer", "share", faults.answer(403)))
    share = site.serve(
        "share",
        f'<!doctype html><a id="go" href="{shared.url}">Go</a>'.encode(),
        faults.headers({"Content-Type": "text/html"}),
    )
    paste(browser, share.url)
    row_with(browser, status="failed")
    open_the_page(browser, share.url)
    click_there(browser)
    assert_only_file(folder, shared)
    assert [item["status"] for item in queue()] == ["completed"] * 2
