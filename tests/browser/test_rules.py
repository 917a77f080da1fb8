"""The capture rules and the options page; and decisions that a browser on loopback cannot be made to face."""

import json

from selenium.webdriver import ActionChains, Keys

from tests.browser.driven import wait_for
from tests.browser.steps import (
    IN_BOTH_IF_THOROUGH,
    SIZE,
    Throttle,
    assert_accessible,
    assert_fits_narrow_windows,
    assert_only_file,
    click_link,
    queue,
    reasons_left,
    serve_page,
    set_rules,
    towline,
)
from tests.origin import faults
from tests.support import names


def results(browser, module, function, calls):
    script = "const module = await import(arguments[0]); "
    script += "return Promise.all(arguments[2].map((call) => module[arguments[1]](...call)))"
    return browser.as_extension(script, f"/background/{module}.js", function, calls)


def enter(browser, name, text):
    browser.fill(f"#{name}", text, Keys.TAB)
    return wait_for(lambda: "".join(browser.texts(f".setting:has(#{name}) :is(.saved, .problem)")))


@IN_BOTH_IF_THOROUGH
def test_the_options_page_sets_rules_and_every_host_setting(browser, site, folder):
    browser.open_page("options")
    assert enter(browser, "neverTypes", "*.ISO") == enter(browser, "alwaysTypes", "zip") == "Saved"
    assert "not a site" in enter(browser, "neverSites", "a|b")
    assert enter(browser, "speed_limit", "900M") == enter(browser, "folders_by_type", "Video = mkv mp4") == "Saved"
    assert "64" in enter(browser, "parallel_downloads", "99")
    values = json.loads(towline("config", "--json", check=True).stdout)
    assert (values["speed_limit"], values["folders_by_type"]) == (900 << 20, {"Video": ["mkv", "mp4"]})
    assert set(values) <= set(browser.run("return [...document.querySelectorAll('.setting > [id]')].map((c) => c.id)"))
    assert_accessible(browser)
    assert_fits_narrow_windows(browser)
    browser.close_tab()

    def click(name, size, key=None):
        """Who got it."""
        file = site.serve(name, size)
        browser.visit(serve_page(site, f"""<button id="go" onclick="location = '{file.url}'">Download</button>"""))
        fake = "new MouseEvent('mousedown', { altKey: true, bubbles: true })"
        browser.run(f"document.getElementById('go').dispatchEvent({fake})")
        chain = ActionChains(browser.driver, duration=0)
        (
            chain.key_down(key).click(browser.find("#go")).key_up(key) if key else chain.click(browser.find("#go"))
        ).perform()
        assert_only_file(folder, file)
        (folder / name).unlink()
        if len(file.exchanges) > 1:
            return "Towline"
        browser.show_popup()
        wait_for(lambda: browser.texts("#left-rows b")[:1] == [name])
        return reasons_left(browser)[0]

    assert ".iso files" in click("never.iso", SIZE)
    assert click("always.zip", 1000) == "Towline"
    assert click("forced.iso", 1000, Keys.SHIFT) == "Towline"
    assert click("bypassed.zip", SIZE, Keys.ALT) == "You held Alt."

    browser.show_popup_over_page()
    assert browser.texts("#site .name") == ["127.0.0.1"]
    browser.press("#not-here")
    wait_for(lambda: browser.run("return (await chrome.storage.local.get('neverSites')).neverSites") == ["127.0.0.1"])
    assert "off for 127.0.0.1" in click("here.zip", SIZE)
    browser.press("#capture")
    wait_for(lambda: browser.run("return chrome.storage.local.get('capture')") == {"capture": False})
    assert click("off.zip", SIZE) == "Capture is switched off."


@IN_BOTH_IF_THOROUGH
def test_ask_first_renames_and_moves_a_download_that_is_running(browser, site, folder):
    set_rules(browser, askFirst=True)
    throttle = Throttle()
    file = site.serve("a.bin", 16 * SIZE, throttle)
    click_link(browser, site, file.url)
    browser.switch_to_page("ask")
    wait_for(lambda: browser.find("#name").get_property("value") == "a.bin")
    assert_accessible(browser)
    for name, text in {"name": "b.bin", "folder": "chosen"}.items():
        browser.fill(f"#{name}", text)
    browser.run("setTimeout(() => document.getElementById('save').click(), 100)")
    wait_for(lambda: queue()[0]["name"] == "b.bin")
    throttle.lift()
    assert_only_file(folder / "chosen", file, "b.bin")
    assert names(folder) == ["chosen"]


def test_obstacles_proxies_and_rebuilt_headers(browser, site):
    check_obstacles(browser)
    check_which_proxy_a_request_went_through(browser)
    check_that_another_sites_page_gets_no_strict_cookie_or_full_referer(browser, site)


def check_obstacles(browser):
    request = {"first": {}, "last": {"method": "GET"}, "response": {"status": 200, "headers": {}}}
    download = {"url": "https://www.files.test/a", "name": "a", "size": 5, "request": request}
    rules = browser.as_extension("return (await import('/stored.js')).readRules()") | {"alwaysSites": ["files.test"]}
    cases = {
        "private window": {"isPrivate": True},
        "dangerous": {"obstacle": "left_dangerous"},
        "made this file": {"url": "data:,a"},
        "did not see": {"request": None},
        "whole file": {"request": request | {"response": {"status": 206}}},
    }
    calls = [[download, rules, [], False], *([download | case, rules, ["Shift"], True] for case in cases.values())]
    plain, *reasons = results(browser, "eligibility", "reasonToLeave", calls)
    assert plain is None
    assert [words for words, reason in zip(cases, reasons, strict=True) if words not in reason] == []


def check_which_proxy_a_request_went_through(browser):
    def fixed(*bypass, **servers):
        servers = servers or {"singleProxy": {"host": "proxy.test", "port": 3128}}
        return {"mode": "fixed_servers", "rules": {"bypassList": bypass, **servers}}

    url, proxy = "https://www.files.test/a", "proxy.test:3128"
    cases = [
        (url, {"mode": "direct"}, None),
        (url, {"mode": "pac_script"}, "chosen by a script"),
        (url, fixed(), proxy),
        (url, fixed("*.files.test"), None),
        (url, fixed(".files.test:443"), None),
        (url, fixed("files.test", "http://www.files.test", "*.files.test:80", "<local>", "10.0.0.0/8"), proxy),
        (url, fixed(proxyForHttp={"host": "proxy.test"}), None),
        (url, fixed(fallbackProxy={"scheme": "socks5", "host": "proxy.test"}), "proxy.test:1080"),
        ("http://localhost/a", fixed(), None),
    ]
    assert results(browser, "proxy", "proxyFor", [case[:2] for case in cases]) == [case[2] for case in cases]


def check_that_another_sites_page_gets_no_strict_cookie_or_full_referer(browser, site):
    for cookie in ("strict=1; SameSite=Strict", "lax=1; SameSite=Lax"):
        browser.visit(serve_page(site, "Welcome", faults.headers({"Set-Cookie": cookie})))
    hop = {"url": site.url("a.bin"), "headers": {}}
    calls = [[hop, {"page": page}] for page in (site.url("page?q=1"), "http://other.test/page?q=1")]
    own, foreign = results(browser, "headers", "headersOf", calls)
    assert (own["cookie"], own["referer"]) == ("strict=1; lax=1", site.url("page?q=1"))
    assert (foreign["cookie"], foreign["referer"]) == ("lax=1", "http://other.test/")
