"""The video and audio of a page, in the popup."""

import json

from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from tests.browser.driven import wait_for
from tests.browser.steps import (
    IN_BOTH,
    LOG_IN,
    MEMBERS_ONLY,
    assert_accessible,
    queue,
    row_with,
    sent,
    serve_page,
)
from tests.media import streams
from tests.origin import faults, origin_in_thread
from tests.support import names

LIVE = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n0.ts\n"
DRM = LIVE.replace(
    b"#EXTINF", b'#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://1",KEYFORMAT="com.apple.streamingkeydelivery"\n#EXTINF'
)


def player(*urls):
    """It asks for what a real one would, in order."""
    loads = f"for (const url of {json.dumps(urls)}) await (await fetch(url)).text()"
    return f'<script type="module">{loads}; document.body.id = "loaded"</script>'


def load_until_noted(browser, url):
    """Its address does not give it away, so it is noted only once the click has woken the background."""
    script = """
        const func = () => globalThis[Symbol.for("towline.media")].list().media.map(({ url }) => url);
        return (await chrome.scripting.executeScript({ target: { tabId: arguments[0] }, func }))[0].result;
    """
    tab = browser.tab_at(browser.driver.current_url)["id"]
    wait_for(lambda: browser.run("await fetch(arguments[0])", url) or url in browser.as_extension(script, tab))


def offered(browser, where="#media > .sheet > div"):
    return list(zip(browser.texts(f"{where} .medium .tag"), browser.texts(f"{where} .medium .name"), strict=True))


def pick(browser, name):
    browser.run(
        "[...document.querySelectorAll('.medium .name')].find((e) => e.textContent === arguments[0]).click()", name
    )


def refusal_of(browser, name):
    pick(browser, name)
    return wait_for(lambda: browser.texts(".medium[open] .problem")[0])


def requests_to(*origins):
    return sum(len(file.exchanges) for origin in origins for name, file in origin.files.items() if name != "clip")


@IN_BOTH
def test_streams_are_listed_and_the_picked_quality_arrives_with_each_origins_own_cookies(browser, site, folder):
    with origin_in_thread("127.0.0.2") as cdn:
        streams.serve(cdn, "master", faults.unless_header("Cookie", "cdn=1", faults.answer(403)))
        browser.visit(serve_page(cdn, "Welcome", faults.headers({"Set-Cookie": "cdn=1"})))
        parts = streams.files("master")
        parts["index.m3u8"] = parts["index.m3u8"].replace(b"\nlow/", f"\n{cdn.url('show/low/')}".encode())
        master = streams.serve(site, parts, MEMBERS_ONLY)
        site.serve(
            "dash/play", streams.files("dash")["index.mpd"], faults.headers({"Content-Type": "application/dash+xml"})
        )
        site.serve("live/live.m3u8", LIVE)
        site.serve("drm/drm.m3u8", DRM + b"#EXT-X-ENDLIST\n")
        clip = site.serve(
            "clip", streams.files("file")["index.mp4"], faults.headers({"Content-Type": "video/mp4"}), MEMBERS_ONLY
        )
        frame = serve_page(site, '<video src="/clip" preload="none"></video>')
        loads = master, "/show/high/index.m3u8", "/show/high/0.ts", "/live/live.m3u8", "/drm/drm.m3u8", "/gone.m3u8"
        body = f'<title>A talk: 1/2</title><iframe src="{frame}"></iframe>{player(*loads)}'
        page = serve_page(site, f'{body}<video id="go"></video>', LOG_IN)
        browser.visit(page)
        browser.find("#loaded")
        browser.stop_worker()
        browser.click()
        load_until_noted(browser, site.url("dash/play"))
        before = requests_to(site, cdn)

        browser.show_popup_over_page()
        hls = [("HLS", name) for name in ("index.m3u8", "live.m3u8", "drm.m3u8")]
        assert wait_for(lambda: offered(browser)) == [*hls, ("DASH", "play"), ("File", "clip")]
        assert offered(browser, "#minor-media") == [("HLS", "index.m3u8")]
        assert (requests_to(site, cdn), clip.exchanges, queue()) == (before, [], [])

        assert "live" in refusal_of(browser, "live.m3u8")
        assert "DRM" in refusal_of(browser, "drm.m3u8")
        pick(browser, "index.m3u8")
        qualities = Select(browser.find(".medium[open] select"))
        assert [option.text.partition(",")[0] for option in qualities.options[:2]] == ["180p", "90p"]
        assert browser.find(".medium[open] input").get_property("value") == "A talk: 1-2.mp4"
        assert_accessible(browser, "media")
        qualities.select_by_index(1)
        browser.fill(".medium[open] input", "Talk", Keys.ENTER)
        row_with(browser, name="Talk.mp4", status="completed")

    streams.assert_plays(folder / "Talk.mp4", ("video", "audio", "subtitle"), height=90)
    own, foreign = site.files["show/sound/0.ts"], cdn.files["show/low/0.ts"]
    assert (sent(own, "Cookie"), sent(own, "Referer")) == ({"session=s3cret"}, {page})
    assert (sent(foreign, "Cookie"), sent(foreign, "Referer")) == ({"cdn=1"}, {f"{site.base}/"})

    pick(browser, "clip")
    browser.find(".medium[open] input")
    browser.fill(".medium[open] input", "Clip", Keys.ENTER)
    row_with(browser, name="Clip.mp4", status="completed")
    assert names(folder) == ["Clip.mp4", "Talk.mp4"] and clip.content.is_in(folder / "Clip.mp4")

    browser.show_page()
    browser.run("history.pushState(null, '', '/next'); document.querySelector('iframe').remove()")
    browser.run("await (await fetch('/live/live.m3u8')).text()")
    browser.show_popup_over_page()
    assert wait_for(lambda: offered(browser)) == [("HLS", "live.m3u8")]

    source = "document.querySelector('video').src = URL.createObjectURL(new MediaSource())"
    config = f'const player = {{file: "{site.url("show/high/index.m3u8")}"}}'
    browser.visit(
        serve_page(site, f"<title>Seen</title><video></video><script>{source}; {config}</script>", MEMBERS_ONLY)
    )
    browser.show_popup_over_page()
    assert [kind for kind, _ in wait_for(lambda: offered(browser))] == ["Page"]
    browser.press(".medium summary")
    browser.press(".medium form button")
    row_with(browser, name="Seen.mp4", status="completed")
    streams.assert_plays(folder / "Seen.mp4", ("video",), height=180)
