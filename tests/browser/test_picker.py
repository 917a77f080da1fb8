"""Gathering links: the context menu, the picker, and pasted lists."""

from selenium.webdriver import ActionChains, Keys

from tests.browser.driven import wait_for
from tests.browser.steps import (
    IN_BOTH,
    IN_BOTH_IF_THOROUGH,
    LOG_IN,
    MARKUP,
    MEMBERS_ONLY,
    assert_accessible,
    assert_fits_narrow_windows,
    queue,
    row_with,
    sent,
    serve_page,
    toast,
    towline,
)
from tests.origin import faults, origin_in_thread
from tests.origin.content import Content
from tests.origin.ftp import ftp_server
from tests.support import names

GALLERY = """
<title>Trip</title>
<p id="text">Notes are at {base}/notes.txt, and (<i>also</i>) <a id="one" href="/files/a/one.zip">&lt;img src=x
onerror=document.title=1&gt;</a></p>
<a href="/files/a/one.zip#again">Again</a> <a href="javascript:void 0">No</a> <a href="#top">Top</a>
<a href="/files/b/two.zip">Two</a> <a href="{other}/three.zip">Three</a>
<a href="/original.jpg"><img src="/thumb.jpg" alt="Sunset"></a>
<img src="/small.png" srcset="/medium.png 800w, /w_1,h_2/large.png 1600w,/small.png 400w">
<img src="data:," data-src="/lazy.webp"> <video preload="none"><source src="/film.mp4"></video>
<div><template shadowrootmode="open"><a href="/shadow.pdf">Shadow</a></template></div>
<a href="sftp://me:secret@{host}/backup.tar">Backup</a> <p>Or ftpes://{host}/mirror.tar, or {magnet}</p>
<iframe src="{frame}"></iframe>
"""
MAGNET = f"magnet:?xt=urn:btih:{40 * 'a'}&dn=Some+film"
FOUND = ["notes.txt", "one.zip", "two.zip", "three.zip", "original.jpg", "large.png", "lazy.webp", "film.mp4"]


def listed(browser):
    return browser.texts(".line .name")


def type_keys(browser, *keys):
    browser.driver.switch_to.active_element.send_keys(*keys)


def filtered(browser, text):
    browser.fill("#filter", text or Keys.BACKSPACE)
    return listed(browser)


@IN_BOTH
def test_a_pages_links_are_gathered_filtered_and_added_with_their_own_cookies(browser, site, folder):
    own = [site.serve(name, 2048, MEMBERS_ONLY) for name in ("files/a/one.zip", "files/b/two.zip")]
    with origin_in_thread("127.0.0.2") as other:
        foreign = other.serve("three.zip", 1024)
        frame = serve_page(other, '<a href="/framed.iso">Framed</a>')
        host = site.base.removeprefix("http://")
        page = serve_page(
            site, GALLERY.format(base=site.base, host=host, other=other.base, frame=frame, magnet=MAGNET), LOG_IN
        )
        browser.visit(page)
        browser.choose_in_menu("page", "#one")
        browser.switch_to_page("picker")
        other_schemes = ["backup.tar", "mirror.tar", "Some film"]
        assert wait_for(lambda: listed(browser)) == [*FOUND, "shadow.pdf", *other_schemes, "framed.iso"]
        assert f"sftp://{host}/backup.tar" in browser.texts(".line .url")
        assert browser.texts(".line .description")[1].split() == MARKUP.split()
        assert browser.run("return document.images.length") == 1

        assert filtered(browser, "sunset") == ["original.jpg"]
        assert filtered(browser, "/t(wo|hree)/") == ["two.zip", "three.zip"]
        assert filtered(browser, "/(/") == [] and "cannot be used" in browser.texts(".empty")[0]
        filtered(browser, "")
        browser.press("[data-type=images]")
        assert listed(browser) == FOUND[4:7]
        browser.press("[data-type=images]")
        assert filtered(browser, "*.zip") == FOUND[1:4]

        assert not own[0].exchanges
        type_keys(browser, Keys.DOWN)
        type_keys(browser, Keys.HOME, Keys.SHIFT, Keys.END)
        browser.press("#sizes")
        wait_for(lambda: browser.texts("#tally") == ["3 of 3 selected · 5.0 KiB"])
        filtered(browser, "")
        browser.find("#password").send_keys("open-sesame")
        assert browser.find("#extract").is_selected()
        for tick in ("#extract", "#numbered", "#subfolders"):
            browser.press(tick)
        assert_accessible(browser)
        assert_fits_narrow_windows(browser)
        browser.press("#add")
        wait_for(lambda: [item["status"] for item in queue()] == ["completed"] * 3)

    paths = ["127.0.0.1/files/a/01 one.zip", "127.0.0.1/files/b/02 two.zip", "127.0.0.2/03 three.zip"]
    assert all(file.content.is_in(folder / "Trip" / path) for file, path in zip([*own, foreign], paths, strict=True))
    assert (sent(own[0], "Referer"), sent(foreign, "Referer")) == ({page}, {f"{site.base}/"})
    assert sent(foreign, "Cookie") == {None}

    browser.show_page()
    browser.run("getSelection().selectAllChildren(document.getElementById('text'))")
    browser.choose_in_menu("selection", "#one")
    browser.switch_to_page("picker")
    assert sorted(wait_for(lambda: listed(browser))) == FOUND[:2]
    browser.find("#folder").send_keys("../later")
    browser.press("#add-paused")
    wait_for(lambda: [item["folder"] for item in queue() if item["status"] == "paused"] == [str(folder / "later")] * 2)


@IN_BOTH
def test_menu_entries_for_links_images_and_media(browser, site, folder, tmp_path):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" width="50" height="50"/>'
    site.serve("a.svg", svg, MEMBERS_ONLY, faults.headers({"Content-Type": "image/svg+xml"}))
    site.serve("a.webm", 1000, MEMBERS_ONLY)
    site.serve("a.zip", 1000, MEMBERS_ONLY)
    links = {"web": "/a.zip", "magnet": MAGNET, "mail": "mailto:me@files.test"}
    anchors = "".join(f'<p><a id="{name}" href="{url}">A link</a>' for name, url in links.items())
    browser.visit(serve_page(site, f'<img src="/a.svg"><video src="/a.webm" preload="none"></video>{anchors}', LOG_IN))
    browser.choose_in_menu("link", "#mail")
    assert "is not a link" in toast(browser).get_property("textContent")
    browser.choose_in_menu("link", "#web")
    browser.choose_in_menu("image", "img")
    browser.choose_in_menu("media", "video")
    wait_for(lambda: names(folder) == ["a.svg", "a.webm", "a.zip"])
    browser.choose_in_menu("link", "#magnet")
    assert "account" in row_with(browser, name="Some film", status="failed")["error"]

    with ftp_server(tmp_path) as server:
        content = server.put("b.zip", Content(1000))
        browser.visit(serve_page(site, f'<a href="{server.url("b.zip")}">A link</a>'))
        browser.choose_in_menu("link", "a")
        row_with(browser, name="b.zip", status="completed")
    assert content.is_in(folder / "b.zip")


@IN_BOTH_IF_THOROUGH
def test_links_from_the_clipboard_and_a_long_dropped_list(browser, site):
    text = f"{site.url('a.zip')}\n{site.url('b.zip').replace('http', 'ftp')}\n{MAGNET}"
    browser.visit(serve_page(site, f"<textarea>{text}</textarea>"))
    browser.find("textarea").send_keys(Keys.CONTROL, "ac")
    browser.show_popup()
    browser.find("#links").send_keys(Keys.CONTROL, "v")
    browser.switch_to_page("picker")
    assert wait_for(lambda: listed(browser)) == ["a.zip", "b.zip", "Some film"]
    browser.press("#add-paused")
    wait_for(lambda: [item["name"] for item in queue()] == ["a.zip", "b.zip", "Some film"])
    towline("remove", "--all", check=True)

    browser.switch_to_page("manager")
    browser.find("#search")
    links = "\r\n".join(site.url(f"file-{number}.bin") for number in range(10_000))
    script = """
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], "Many.txt"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    """
    browser.run(script, links + "\r\njunk")
    browser.switch_to_page("picker")
    wait_for(lambda: listed(browser))
    assert "line 10001" in browser.texts("#problem")[0] and len(listed(browser)) < 60
    ActionChains(browser.driver, duration=0).send_keys(Keys.END, Keys.SPACE).perform()
    assert listed(browser)[-1] == "file-9999.bin"
    browser.press("#add-paused")
    wait_for(lambda: browser.texts("[data-view=queued] small") == ["9,999"])
    assert len(listed(browser)) < 60 and "Many" in listed(browser)
