"""Redirects, signed links that expire, and where cookies and logins may go."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.origin import Content
from tests.origin import faults as f
from tests.support import assert_whole, fetch_some, until
from towline.errors import InvalidInput
from towline.links import Link, clean_url, redact
from towline.queue.model import Request
from towline.units import KIB, MIB

LOGIN = "Basic " + base64.b64encode(b"me:p@ss").decode()
WANTS_LOGIN = f.unless_header("Authorization", LOGIN, f.answer(401, b"", {"WWW-Authenticate": "Basic"}))


class Signer:
    """A link that redirects to an address which works until `expire` is called."""

    def __init__(self, origin, size, refusal, *faults):
        self.token = 0
        stale = f.when(lambda e: e.request.query["token"] != str(self.token), refusal)
        self.file = origin.serve("cdn/a.bin", size, *faults, stale)
        self.link = origin.serve("a.bin", 0, lambda e: f.redirect(f"/cdn/a.bin?token={self.token}")(e))

    def expire(self):
        self.token += 1


@pytest.mark.parametrize("refusal", [*map(f.answer, (400, 401, 403, 404, 410)), f.page()], ids=range(6))
async def test_an_expired_link_is_followed_again_once_for_all_connections(refusal, origin, new_queue, folder):
    signer, queue = Signer(origin, 16 * MIB, refusal, f.rate(MIB), f.cut_after(300 * KIB)), await new_queue()
    [item] = await queue.add([Request(Link.parse(signer.link.url))], folder)
    await until(lambda: queue.progress(item).bytes_done > 4 * MIB)
    signer.expire()
    await queue.drained()
    assert_whole(item, signer.file.content, folder)
    assert len(signer.link.exchanges) == 2 and signer.file.bytes_sent < 18 * MIB


async def test_a_link_that_expires_during_a_pause_keeps_the_bytes(origin, new_queue, folder):
    signer, queue = Signer(origin, 8 * MIB, f.answer(403), f.rate(512 * KIB)), await new_queue()
    item = await fetch_some(queue, signer.link.url, folder, 4 * MIB)
    signer.expire()
    queue.resume(item)
    await queue.drained()
    assert_whole(item, signer.file.content, folder)
    assert signer.file.bytes_sent < 10 * MIB


async def test_a_one_time_redirect_is_not_needed_twice(origin, new_queue, folder):
    file, queue = origin.serve("cdn/a.bin", 8 * MIB, f.rate(512 * KIB)), await new_queue()
    link = origin.serve("a.bin", 0, f.redirect(file.url), f.after(1, f.answer(410)))
    item = await fetch_some(queue, link.url, folder, 4 * MIB)
    queue.resume(item)
    await queue.drained()
    assert_whole(item, file.content, folder)


async def test_a_dead_link_waits_for_a_fresh_one_and_keeps_the_bytes(origin, new_queue, folder):
    signer, queue = Signer(origin, 8 * MIB, f.answer(403), f.rate(512 * KIB)), await new_queue()
    item = await fetch_some(queue, signer.file.url + "?token=0", folder, 4 * MIB)
    signer.expire()
    queue.resume(item)
    await queue.drained()
    assert item.status == "waiting_link" and "fresh link" in item.error and "token" not in item.error
    queue.replace_link(item, Link.parse(signer.file.url + "?token=1"))
    await queue.drained()
    assert_whole(item, signer.file.content, folder)
    assert signer.file.bytes_sent < 10 * MIB


@pytest.mark.parametrize("framing", [f.headers({}), f.chunked], ids=["length", "chunked"])
async def test_a_short_message_is_not_taken_for_a_new_version(framing, origin, new_queue, folder):
    file, queue = origin.serve("a.dat", 8 * MIB, f.rate(512 * KIB)), await new_queue()
    item = await fetch_some(queue, file.url, folder, MIB)
    file.faults[:] = [f.answer(200, b"Link expired", {"Content-Type": "text/plain"}), framing]
    queue.resume(item)
    await queue.drained()
    assert (item.status, item.error_kind) == ("waiting_link", "not_a_file") and item.bytes_held >= MIB


async def test_a_login_page_does_not_replace_the_address_that_worked(origin, new_queue, folder):
    origin.serve("login", f.PAGE, f.headers({"Content-Type": "text/html"}))
    file, queue = origin.serve("cdn/a.bin", 8 * MIB, f.rate(512 * KIB)), await new_queue()
    link = origin.serve("a.bin", 0, f.redirect(file.url), f.after(1, f.redirect("/login")))
    item = await fetch_some(queue, link.url, folder, MIB)
    file.faults[:] = [f.on([len(file.exchanges) + 1], f.answer(500))]
    queue.resume(item)
    await queue.drained()
    assert_whole(item, file.content, folder)


async def test_a_missing_file_is_asked_for_again_only_behind_a_redirect(origin, fetch):
    gone = origin.serve("gone", 0, f.answer(404))
    assert (await fetch(gone.url)).error_kind == "not_found" and len(gone.exchanges) == 1
    assert (await fetch(origin.serve("a", 0, f.redirect(gone.url)).url)).error_kind == "not_found"
    assert len(gone.exchanges) == 3


async def test_get_with_a_freshly_signed_link_takes_up_the_bytes(origin, new_queue, fetch, folder):
    signer = Signer(origin, 8 * MIB, f.answer(403), f.rate(512 * KIB))
    await fetch_some(await new_queue(), signer.file.url + "?token=0", folder, 4 * MIB)
    signer.expire()
    assert_whole(await fetch(signer.file.url + "?token=1"), signer.file.content, folder)
    assert signer.file.bytes_sent < 10 * MIB


async def test_another_link_to_a_like_file_leaves_the_bytes_alone(origin, new_queue, fetch, folder):
    file = origin.serve("a.bin", 8 * MIB, f.rate(512 * KIB))
    await fetch_some(await new_queue(), file.url + "?id=1", folder, 4 * MIB)
    assert (await fetch(file.url + "?id=2")).name == "a (1).bin"
    assert (folder / "a.bin.part").exists()


SIGNED = "/a%7Eb%3a//c.bin?sig=a%2Fb%3D+c~%7e&x=[1]|2&empty=&"


@pytest.mark.parametrize("through_redirect", [False, True])
async def test_a_signed_link_is_sent_byte_for_byte(through_redirect, origin, fetch):
    file = origin.serve("a~b://c.bin", 2 * MIB, f.rate(4 * MIB))
    link = origin.serve("go", 0, f.redirect(SIGNED))
    assert_whole(await fetch(link.url if through_redirect else origin.base + SIGNED), file.content)
    assert {exchange.request.raw_path for exchange in file.exchanges} == {SIGNED}


@pytest.mark.parametrize(
    ("location", "sent"), [(b"a b.bin#top", "/a%20b.bin"), (b"/\xc3\xa4", "/%C3%A4"), (b"/\xe4", "/%E4")]
)
async def test_illegal_bytes_in_a_location_are_escaped(location, sent, origin, fetch):
    paths = []
    origin.files = type("Any", (dict,), {"get": lambda self, name: self[name if name == "go" else "file"]})()
    origin.serve("go", 0, f.raw(b"HTTP/1.1 302 Found\r\nLocation: %b\r\nContent-Length: 0\r\n\r\n" % location))
    file = origin.serve("file", 1000, lambda exchange: paths.append(exchange.request.raw_path))
    assert_whole(await fetch(origin.url("go")), file.content)
    assert paths == [sent]


async def test_supplied_headers_stay_with_their_origin(new_origin, fetch):
    site, storage = await new_origin(), await new_origin()
    file = storage.serve("a.bin", 2 * MIB, f.rate(4 * MIB))
    link = site.serve("a.bin", 0, f.redirect(file.url, 307))
    secrets = {"Cookie": "s=1", "Authorization": "Bearer t", "X-Api-Key": "k"}
    headers = {**secrets, "user-agent": "Browser/1", "referer": site.url("page?secret=1")}
    assert_whole(await fetch(link.url, headers=headers), file.content)
    assert secrets.items() <= link.exchanges[0].request.headers.items()
    for exchange in file.exchanges:
        got = exchange.request.headers
        assert not any(name in got for name in secrets)
        assert (got["User-Agent"], got["Referer"]) == ("Browser/1", site.url(""))


async def test_a_cookie_set_on_the_way_joins_the_supplied_ones(origin, fetch):
    gate = f.unless_header(
        "Cookie", "mine=1; pass=x/y==", f.redirect("/a.bin", 307, {"Set-Cookie": "pass=x/y==; Path=/"})
    )
    file = origin.serve("a.bin", 2 * MIB, f.rate(4 * MIB), gate)
    assert_whole(await fetch(file.url, headers={"Cookie": "pass=old; mine=1"}), file.content)


async def test_the_referer_is_sent(origin, fetch):
    file = origin.serve("a.exe", MIB, f.unless_header("Referer", "/page", f.page()))
    assert_whole(await fetch(file.url, headers={"Referer": origin.url("page")}), file.content)


async def test_redirects_are_followed_as_far_as_browsers_do(origin, fetch):
    for hop in range(21):
        origin.serve(str(hop), 0, f.redirect(f"/{hop + 1}"))
    origin.serve("21", 1000)
    assert_whole(await fetch(origin.url("1")), Content(1000))
    assert "redirects more than 20 times" in (await fetch(origin.url("0"))).error


async def test_a_login_in_the_link_is_used_and_never_shown(origin, fetch):
    file = origin.serve("a.bin", 2 * MIB, f.rate(4 * MIB), WANTS_LOGIN)
    assert_whole(await fetch(file.url.replace("//", "//me:p%40ss@")), file.content)
    item = await fetch(file.url.replace("//", "//me:wrong@"))
    assert item.error_kind == "forbidden" and "login" in item.error and "wrong" not in item.error + item.link.url


async def test_netrc_answers_a_challenge_from_its_own_host_only(origin, fetch, tmp_path):
    file = origin.serve("a.bin", 2 * MIB, f.rate(4 * MIB), WANTS_LOGIN)
    (tmp_path / "netrc").write_text("machine elsewhere login me password p@ss\ndefault login me password p@ss\n")
    assert (await fetch(file.url)).error_kind == "forbidden"
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password p@ss\n")
    assert_whole(await fetch(file.url), file.content)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (" HTTP://Example.COM:80 ", "http://example.com/"),
        ("https://bücher.example/a b/ä?q=1 2#part", "https://xn--bcher-kva.example/a%20b/%C3%A4?q=1%202"),
        ("http://[::1]:8080/a", "http://[::1]:8080/a"),
    ],
)
def test_links_are_cleaned_as_in_a_browser(typed, clean):
    assert clean_url(typed) == clean


@given(st.text(st.sampled_from("ab1.:/@[]%?#é \r\n\x00\\"), max_size=14))
def test_any_link_is_cleaned_for_good_or_refused(rest):
    try:
        link = Link.parse("http://" + rest)
    except InvalidInput:
        return
    assert link.url.isascii() and link.url.isprintable() and " " not in link.url
    assert clean_url(link.url) == link.url == Link.parse(" http://" + rest).url


@pytest.mark.parametrize("header", [{"X": "a\r\nHost: b"}, {"a b": "c"}, {"X": "x" * 200_000}])
def test_a_header_cannot_smuggle_another(header):
    with pytest.raises(InvalidInput):
        Link.parse("http://example.com/", header)


def test_listings_keep_only_plainly_harmless_parameters():
    url = "https://h/a;jsessionid=AB12?id=7&page=2&token=abc&X-Amz-Signature=9f&blob=Zm9vYmFy&e=17&0a1b2c"
    assert redact(url) == "https://h/a;jsessionid=***?id=7&page=2&token=***&X-Amz-Signature=***&blob=***&e=***&***"
