"""The extension's own decisions, for situations that a headless browser on loopback cannot be brought into."""

from tests.browser.steps import SIZE, serve_page
from tests.origin import faults


def results(browser, module, function, calls):
    script = "const module = await import(arguments[0]); "
    script += "return Promise.all(arguments[2].map((call) => module[arguments[1]](...call)))"
    return browser.as_extension(script, f"/background/{module}.js", function, calls)


def test_private_dangerous_and_unseen_downloads_stay_with_the_browser(browser):
    download = {"url": "https://files.test/a", "size": SIZE}
    request = {"last": {"method": "GET"}, "response": {"status": 200, "headers": {}}}
    cases = {
        "private window": [download | {"isPrivate": True}, request, True],
        "dangerous": [download | {"isDangerous": True}, request, True],
        "Another extension": [download | {"byExtension": True}, request, True],
        "made this file": [download | {"url": "data:,a"}, None, True],
        "did not see": [download, None, True],
        "whole file": [download, request | {"response": {"status": 206}}, True],
    }
    plain, *reasons = results(browser, "eligibility", "reasonToLeave", [[download, request, True], *cases.values()])
    assert plain is None
    assert [words for words, reason in zip(cases, reasons, strict=True) if words not in reason] == []


def test_which_proxy_a_request_went_through(browser):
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


def test_rebuilt_headers_give_another_sites_page_no_strict_cookie_or_full_referer(browser, site):
    for cookie in ("strict=1; SameSite=Strict", "lax=1; SameSite=Lax"):
        browser.visit(serve_page(site, "Welcome", faults.headers({"Set-Cookie": cookie})))
    hop = {"url": site.url("a.bin"), "headers": {}}
    calls = [[hop, site.base, site.url("page?q=1")], [hop, "http://other.test", "http://other.test/page?q=1"]]
    own, foreign = results(browser, "headers", "headersOf", calls)
    assert (own["cookie"], own["referer"]) == ("strict=1; lax=1", site.url("page?q=1"))
    assert (foreign["cookie"], foreign["referer"]) == ("lax=1", "http://other.test/")
