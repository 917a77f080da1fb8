"""Downloads that Towline takes over."""

import hashlib

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.browser.driven import wait_for
from tests.browser.steps import (
    IN_BOTH,
    LOG_IN,
    MEMBERS_ONLY,
    SIZE,
    Throttle,
    assert_only_file,
    assert_towline_got,
    badge,
    bridges,
    browser_downloads,
    click_link,
    queue,
    reasons_left,
    row_with,
    rows,
    sent,
    serve_page,
    set_rules,
    toast,
    towline,
    wait_for_phase,
)
from tests.conftest import daemons
from tests.origin import faults, origin_in_thread
from tests.support import names
from towline.units import MIB


@pytest.mark.parametrize(("family", "attributes"), [("chromium", ""), ("chromium", "download"), ("firefox", "")])
def test_a_protected_file_arrives_over_several_connections(browser, site, folder, attributes):
    file = site.serve("big.bin", 24 * MIB, MEMBERS_ONLY, faults.rate(MIB))
    page = click_link(browser, site, file.url, LOG_IN, attributes=attributes)

    holder = browser.find("#towline-toast")
    assert browser.run("return [arguments[0].shadowRoot, arguments[0].textContent]", holder) == [None, ""]
    assert "big.bin" in toast(browser).get_property("textContent")
    assert_towline_got(browser, folder, file)
    assert hashlib.sha256((folder / "big.bin").read_bytes()).digest() == file.content.digest().digest()
    assert site.most_at_once >= 4
    assert sent(file, "Referer") == {page}
    assert sent(file, "User-Agent") == {browser.driver.execute_script("return navigator.userAgent")}


@IN_BOTH
def test_partitioned_cookies_a_pages_name_for_a_file_and_a_get_after_a_post(browser, site, folder):
    check_that_partitioned_cookies_and_the_name_are_kept(browser, site, folder)
    towline("remove", "--all", check=True)
    (folder / "Übung 1.bin").unlink()
    check_that_the_get_is_taken_and_the_post_not_repeated(browser, site, folder)


def check_that_partitioned_cookies_and_the_name_are_kept(browser, site, folder):
    file = site.serve("a.bin", SIZE, MEMBERS_ONLY)
    log_in = faults.headers({"Set-Cookie": "session=s3cret; Secure; Partitioned; SameSite=None"})
    click_link(browser, site, file.url, log_in, attributes='download="Übung 1.bin"')
    assert_towline_got(browser, folder, file, "Übung 1.bin")


def check_that_the_get_is_taken_and_the_post_not_repeated(browser, site, folder):
    file = site.serve("report.bin", SIZE)
    form = site.serve("export", b"", faults.redirect(file.url, 303))
    browser.visit(serve_page(site, f'<form method="post" action="{form.url}"><button id="go">Export</button></form>'))
    browser.click()

    assert_towline_got(browser, folder, file)
    assert [exchange.request.method for exchange in form.exchanges] == ["POST"]
    assert [item["url"] for item in queue()] == [file.url]


@IN_BOTH
def test_a_metalink_is_taken_whatever_its_size_and_its_file_is_fetched(browser, site, folder):
    for name, kind in {"a.meta4": "application/octet-stream", "get": "application/metalink4+xml"}.items():
        file = site.serve(f"{name}.bin", 1000)
        digest = f'<hash type="sha-256">{file.content.digest().hexdigest()}</hash>'
        entry = f'<file name="{file.name}">{digest}<url>{file.url}</url></file>'
        document = f'<metalink xmlns="urn:ietf:params:xml:ns:metalink">{entry}</metalink>'.encode()
        hindrances = faults.no_ranges, faults.chunked, faults.headers({"Content-Type": kind})
        click_link(browser, site, site.serve(name, document, *hindrances).url)
        assert "sha256" in row_with(browser, name=file.name, status="completed")["note"]
        assert_only_file(folder, file)
        (folder / file.name).unlink()
    assert browser_downloads(browser) == []


@IN_BOTH
def test_a_click_with_shift_forces_a_capture_and_leaves_no_empty_window(browser, site, folder):
    file = site.serve("small.bin", 1000)
    browser.visit(serve_page(site, f'<a id="go" href="{file.url}">Download</a>'))
    ActionChains(browser.driver, duration=0).key_down(Keys.SHIFT).click(browser.find("#go")).key_up(
        Keys.SHIFT
    ).perform()
    assert_towline_got(browser, folder, file)
    wait_for(lambda: browser.as_extension("return (await chrome.windows.getAll()).length") == 1)
    browser.show_page()
    assert browser.texts("#go") == ["Download"]


def test_save_link_as_asks_for_a_name_and_folder(browser, site, folder):
    """Headless Chromium has no menu. A script's click on a link with `download` makes the same kind of request."""
    file = site.serve("a.bin", SIZE)
    browser.visit(serve_page(site, f'<a id="go" href="{file.url}" download oncontextmenu="return false">Download</a>'))
    ActionChains(browser.driver, duration=0).context_click(browser.find("#go")).perform()
    browser.run("document.getElementById('go').click()")
    assert_only_file(folder, file)
    browser.switch_to_page("ask")
    wait_for(lambda: browser.find("#name").get_property("value") == "a.bin")


def test_an_expired_link_is_renewed_and_cookies_do_not_follow_it_to_another_origin(browser, site, folder):
    with origin_in_thread("127.0.0.2") as mirror:
        expired = faults.when(lambda exchange: exchange.request.query["ticket"] == "1", faults.answer(403))
        file = mirror.serve("a.bin", SIZE, faults.after(1, expired))
        link = site.serve(
            "get", b"", lambda exchange: faults.redirect(f"{file.url}?ticket={exchange.number}")(exchange), MEMBERS_ONLY
        )
        click_link(browser, site, link.url, LOG_IN)
        assert_towline_got(browser, folder, file)

    assert len(link.exchanges) > 1
    assert sent(link, "Cookie") == {"session=s3cret"}
    assert sent(file, "Cookie") == {None}


def test_a_download_outlives_the_browser_which_shows_it_when_reopened(new_browser, site, folder, home):
    throttle = Throttle()
    first, second = site.serve("first.bin", 64 * MIB, throttle), site.serve("second.bin", 64 * MIB, Throttle())
    browser = new_browser()
    click_link(browser, site, first.url)
    row_with(browser, status="downloading")
    click_link(browser, site, second.url)
    wait_for(lambda: badge(browser) == "2")

    browser.quit()
    wait_for(lambda: not bridges(home))
    assert not (folder / "first.bin").exists()
    throttle.lift()
    wait_for((folder / "first.bin").exists)
    assert first.content.is_in(folder / "first.bin")

    browser = new_browser()
    wait_for(lambda: badge(browser) == "1")
    row_with(browser, name="first.bin", status="completed")
    assert [(row["name"], row["status"]) for row in rows(browser)] == [
        ("second.bin", "downloading"),
        ("first.bin", "completed"),
    ]


@IN_BOTH
def test_after_a_cold_start_the_first_click_is_taken_and_the_history_is_not(new_browser, site, folder, home, family):
    old, new = site.serve("old.bin", SIZE), site.serve("new.bin", SIZE)
    with new_browser(installed=True) as browser:
        set_rules(browser, capture=False)
        click_link(browser, site, old.url)
        wait_for(lambda: browser_downloads(browser) == ["complete"])
        set_rules(browser, capture=True)
    wait_for(lambda: not bridges(home))
    towline("stop", check=True)

    browser = new_browser(installed=True)
    click_link(browser, site, new.url)
    row_with(browser, name="new.bin", status="completed")
    assert names(folder) == ["new.bin", "old.bin"] and new.content.is_in(folder / "new.bin")
    # Firefox shows an extension only the downloads of this session.
    assert browser_downloads(browser) == {"chromium": ["complete"], "firefox": []}[family]
    assert (len(queue()), len(old.exchanges), reasons_left(browser)) == (1, 1, [])


def test_two_browsers_share_one_daemon(browser, new_browser, site, folder, home):
    file, other = site.serve("a.bin", SIZE), new_browser()
    click_link(browser, site, file.url)

    for each in (browser, other):
        row_with(each, name="a.bin", status="completed")
    assert len(daemons(home)) == 1
    assert_only_file(folder, file)


def test_a_slow_server_is_waited_for_though_the_extension_was_about_to_let_go(browser, site, folder):
    file = site.serve("a.bin", SIZE, faults.on({2}, faults.delay(3.5)))
    wait_for_phase(browser, "ready")
    browser.close_popup()
    click_link(browser, site, file.url)
    assert_towline_got(browser, folder, file)


@IN_BOTH
def test_an_idle_extension_lets_go_and_a_click_wakes_it(browser, site, folder, home):
    browser.visit(serve_page(site, "Browsing wakes the extension."))
    wait_for(lambda: daemons(home) and not bridges(home))
    daemons(home)[0].kill()
    browser.stop_worker()

    file = site.serve("a.bin", SIZE)
    click_link(browser, site, file.url)
    assert_towline_got(browser, folder, file)
    wait_for(lambda: not bridges(home))
    assert badge(browser) == ""
