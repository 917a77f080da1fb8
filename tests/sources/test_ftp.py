"""Downloads from real FTP servers."""

import asyncio
import contextlib
import itertools
import os
import select
import threading

import aioftp
import pytest
from pyftpdlib.handlers import FTPHandler

from tests.origin import Content
from tests.origin.files import Served
from tests.origin.ftp import LOGIN, PASSWORD, USER, ftp_server
from tests.origin.vsftpd import vsftpd
from tests.sources.remote import fetch_all, files_in, killed_and_resumed, read_range
from tests.sources.test_networks import proxy
from tests.support import assert_whole, fetch_some, free_port, names, until
from towline.links import Link
from towline.options import Options
from towline.queue.model import Request
from towline.sources import tree
from towline.sources.ftp import session
from towline.sources.ftp.client import FtpClient
from towline.sources.ftp.source import FtpSource
from towline.units import GIB, KIB, MIB


@pytest.fixture
def start(tmp_path, monkeypatch):
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def run(kind=ftp_server, **settings):
            server = stack.enter_context(kind(tmp_path / f"server{next(numbers)}", **settings))
            monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
            return server

        yield run


def offsets(server):
    return [int(line[5:]) for line in server.commands if line.startswith("REST")]


def sending(cut, verdict):
    """A RETR that sends only the first `cut` bytes, and then gives this verdict."""

    def retrieve(self, path):
        with open(path, "rb") as file:
            file.seek(self._restart_position)
            data = file.read(max(0, cut - self._restart_position))
        self.push_dtp_data(data or b"", cmd="RETR")

    def respond(self, text, *rest, **named):
        FTPHandler.respond(self, verdict if text.startswith("226") else text, *rest, **named)

    return {"ftp_RETR": retrieve, "respond": respond}


def answering(text):
    return lambda self, *_: self.respond(text)


# Segments and resuming


async def test_a_slow_server_is_asked_for_several_parts_at_once(start, fetch, folder):
    server = start(rate=MIB)
    content = server.put("a.bin", Content(5 * MIB + 1))
    assert_whole(await fetch(server.url("a.bin")), content, folder)
    assert len(set(offsets(server))) > 2


@pytest.mark.parametrize("without", [["REST"], ["SIZE"], ["MDTM"], ["EPSV"], ["REST", "SIZE", "MDTM", "OPTS"]])
async def test_a_server_that_lacks_commands(without, start, fetch, folder):
    server = start(without=without)
    content = server.put("a.bin", Content(3 * MIB))
    assert_whole(await fetch(server.url("a.bin")), content, folder)
    if "REST" in without:
        assert server.count("RETR") == 1


@pytest.mark.parametrize("without", [[], ["SIZE"], ["MDTM"], ["REST"]])
async def test_pause_and_resume(without, start, new_queue, folder):
    server, queue = start(without=without), await new_queue()
    content = server.put("a.bin", Content(2 * MIB))
    item = await fetch_some(queue, server.url("a.bin"), folder, 100 * KIB, speed_limit=MIB, connections=1)
    held, item.speed_limit = item.bytes_held, 0
    queue.resume(item)
    await queue.drained()
    assert_whole(item, content, folder)
    assert (max(offsets(server)) >= held - KIB) == ("REST" not in without)


@pytest.mark.parametrize("without", [[], ["MDTM"]])
async def test_a_file_replaced_during_a_pause_starts_over(without, start, new_queue, folder):
    server, queue = start(without=without), await new_queue()
    server.put("a.bin", Content(2 * MIB))
    os.utime(server.root / "a.bin", (1e9, 1e9))
    item = await fetch_some(queue, server.url("a.bin"), folder, 100 * KIB, speed_limit=MIB)
    content, item.speed_limit = server.put("a.bin", Content(2 * MIB, seed=2)), 0
    queue.resume(item)
    await queue.drained()
    assert_whole(item, content, folder)


async def test_get_goes_on_after_a_kill(start, folder):
    server = start()
    content = server.put("a.bin", Content(8 * MIB))
    await killed_and_resumed(server.url("a.bin", login=LOGIN), folder, content)


async def test_beyond_4_gib(start):
    server = start()
    with (server.root / "big").open("wb") as file:
        file.seek(5 * GIB)
        file.write(b"the end")
    client = FtpClient(Options())
    assert await read_range(client, FtpSource, server.url("big"), 5 * GIB) == (5 * GIB + 7, b"the end")


# Commands sent together


def reading_packets(then):
    """A server that takes only a packet's first command. `then` is called where there were more."""

    def receive(self, size):
        first, end, rest = FTPHandler.recv(self, size).partition(b"\r\n")
        return b"" if rest and then(self) else first + end

    return {"recv": receive}


async def test_a_file_takes_three_exchanges_after_the_login(start, fetch):
    packets = []

    def receive(self, size):
        packets.append(FTPHandler.recv(self, size))
        return packets[-1]

    server = start(recv=receive)
    content = server.put("a.bin", Content(50 * KIB))
    assert_whole(await fetch(server.url("a.bin")), content)
    assert [packet[:4] for packet in packets[:5]] == [b"USER", b"PASS", b"EPSV", b"REST", b"RETR"]


@pytest.mark.parametrize("then", [lambda self: False, lambda self: self.close() or True], ids=["drops", "hangs up"])
async def test_a_server_that_takes_one_command_at_a_time(then, start, fetch, monkeypatch):
    monkeypatch.setattr(session, "_BATCH_PATIENCE", 0.05)
    server = start(**reading_packets(then))
    content = server.put("a.bin", Content(50 * KIB))
    item = await fetch(server.url("a.bin"))
    assert_whole(item, content)
    assert not item.history.failures and server.count("PASS") == 2


async def test_a_server_that_reads_no_command_until_its_data_connection_has_come(start, fetch, monkeypatch):
    def passive(self, line):
        FTPHandler.ftp_EPSV(self, line)
        select.select([self._dtp_acceptor.socket, self.socket], [], [], 20)
        if not select.select([self._dtp_acceptor.socket], [], [], 0.5)[0]:
            self.close()

    monkeypatch.setattr(session, "_BATCH_PATIENCE", 0.05)
    server = start(ftp_EPSV=passive)
    content = server.put("a.bin", Content(50 * KIB))
    assert_whole(await fetch(server.url("a.bin")), content)


async def test_a_size_that_is_answered_after_the_time_is_not_taken_for_it(start, fetch):
    server = start(ftp_SIZE=lambda self, path: self.ioloop.call_later(0.02, FTPHandler.ftp_SIZE, self, path))
    content = server.put("a.bin", Content(50 * KIB))
    item = await fetch(server.url("a.bin"))
    assert_whole(item, content)
    assert not item.history.failures


# A finished file is right


@pytest.mark.parametrize("size", [10 * KIB, 600 * KIB])
@pytest.mark.parametrize(
    ("without", "verdict"),
    [([], "226 Done."), ([], "426 Lost."), (["SIZE"], "426 Lost."), (["SIZE", "REST"], "451 Disk error.")],
)
async def test_a_short_transfer_is_never_a_finished_file(size, without, verdict, start, fetch, folder):
    server = start(without=without, **sending(size - 1, verdict))
    server.put("a.bin", Content(size))
    item = await fetch(server.url("a.bin"), retry_limit=1)
    assert item.status == "failed" and "a.bin" not in names(folder)


@pytest.mark.parametrize("stated", [0, 1, 5000, 400 * KIB])
async def test_a_file_longer_than_its_stated_size_arrives_whole(stated, start, fetch, folder):
    server = start(ftp_SIZE=answering(f"213 {stated}"))
    content = server.put("a.bin", Content(500 * KIB))
    assert_whole(await fetch(server.url("a.bin")), content, folder)


@pytest.mark.parametrize("size", [0, 1, 2])
@pytest.mark.parametrize("scheme", ["ftp", "ftpes"])
async def test_tiny_files(size, scheme, start, fetch):
    server = start(tls="explicit")
    content = server.put("a.bin", Content(size))
    item = await fetch(server.url("a.bin", scheme))
    assert_whole(item, content)
    assert server.count("RETR") == 1


# Names


@pytest.mark.parametrize("name", ["voilà", "a b#c?d;e%20.txt", "-rf", "日本語/Å.bin"])
async def test_names(name, start, fetch):
    server = start()
    content = server.put(name, Content(100))
    item = await fetch(server.url(name) + ";type=i")
    assert_whole(item, content)
    assert item.name == name.rpartition("/")[2].replace("?", "_")


@pytest.mark.parametrize("url", ["ftp://{}/a%0D%0ADELE%20a", "ftp://{}/a%0ADELE%20a/", "ftp://u:p%0D%0ADELE%20a@{}/a"])
async def test_a_line_break_never_reaches_the_server(url, start, fetch):
    server = start()
    item = await fetch(url.format(f"127.0.0.1:{server.port}"))
    assert item.error_kind == "unsupported" and "line break" in item.error
    assert not any("DELE" in line for line in server.commands)


# Logins and refusals


async def test_a_login_from_netrc(start, fetch, tmp_path):
    server = start(anonymous=False)
    content = server.put("a.bin", Content(100))
    assert ".netrc" in (await fetch(server.url("a.bin"))).error
    entry = f'\ufeffmachine 127.0.0.1\r\nlogin {USER}\r\n\r\npassword "{PASSWORD}"\r\n'
    (tmp_path / "netrc").write_bytes(entry.encode())
    for login in ("", f"{USER}@"):
        assert_whole(await fetch(server.url("a.bin", login=login)), content)
    server.commands.clear()
    await fetch(server.url("a.bin", login="bob@"))
    assert f"PASS {PASSWORD}" not in server.commands


async def test_a_wrong_password_is_sent_once_and_shown_nowhere(start, new_queue, folder):
    server, queue = start(ftp_PASS=lambda self, word: self.respond(f"530 {word} is wrong.")), await new_queue()
    links = [Link.parse(server.url(f"{number}.bin", login="ann:hunter2@")) for number in range(12)]
    items = await queue.add([Request(link) for link in links], folder)
    await queue.drained()
    assert {item.error_kind for item in items} == {"bad_credentials"} and server.count("PASS") == 1
    assert "530" in items[0].error and "hunter2" not in items[0].error


@pytest.mark.parametrize("refusal", ["421 Busy.", "530 Too many users.", "530 Login incorrect."])
async def test_a_login_limit_means_fewer_connections(refusal, start, fetch, folder):
    inside = set()

    def log_in(self, password):
        if len(inside) >= 2:
            return self.respond(refusal)
        inside.add(self)
        return FTPHandler.ftp_PASS(self, password)

    server = start(rate=2 * MIB, ftp_PASS=log_in, on_disconnect=lambda self: inside.discard(self))
    content = server.put("a.bin", Content(5 * MIB))
    item = await fetch(server.url("a.bin", login=LOGIN))
    assert_whole(item, content, folder)
    assert not item.history.failures and 2 < server.count("PASS") < 30


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({}, "not_found"),
        ({"ftp_RETR": answering("550 Permission denied.")}, "forbidden"),
        ({"ftp_RETR": answering("451 Local error.")}, "server_error"),
        ({"ftp_USER": answering("421 Too many connections.")}, "rate_limited"),
        ({"ftp_PASS": answering("530 Sorry, the maximum number of clients are connected.")}, "rate_limited"),
        ({"ftp_PASS": answering("331 Once more.")}, "unsupported"),
        ({"ftp_TYPE": answering("504 Only text.")}, "server_error"),
        ({"without": ["EPSV", "PASV"]}, "unsupported"),
        ({"handle": answering("SSH-2.0-OpenSSH")}, "unsupported"),
    ],
)
async def test_refusals(settings, kind, start, fetch):
    item = await fetch(start(**settings).url("a.bin"), retry_limit=1)
    assert (item.status, item.error_kind) == ("failed", kind)


async def test_a_greeting_with_numbers_and_latin_1(start, fetch):
    server = start(handle=lambda self: self.send(b"220-Gr\xfc\xdfe\r\n100 users are online\r\n\r\n220 Ready\r\n"))
    content = server.put("a.bin", Content(100))
    assert_whole(await fetch(server.url("a.bin")), content)


async def test_a_server_that_is_down_is_waited_for(start, new_queue, folder, tmp_path):
    port, queue = free_port(), await new_queue()
    [item] = await queue.add([Request(Link.parse(f"ftp://127.0.0.1:{port}/a.bin"))], folder)
    await until(lambda: item.status == "waiting_network")
    content = Served(tmp_path / "server0/files", port).put("a.bin", Content(100))
    start(port=port)
    await until(lambda: item.status == "completed")
    assert_whole(item, content)


async def test_a_login_that_the_server_has_closed_is_replaced(start, new_queue, folder):
    closed = threading.Event()
    server, queue = start(timeout=0.3, on_disconnect=lambda _: closed.set()), await new_queue()
    for name in ("a.bin", "b.bin"):
        content = server.put(name, Content(100))
        [item] = await queue.add([Request(Link.parse(server.url(name)))], folder)
        await queue.drained()
        assert_whole(item, content)
        await until(closed.is_set)
    assert not item.history.failures


async def test_the_address_in_a_passive_answer_is_ignored(start, fetch):
    server = start(without=["EPSV"], masquerade_address="127.0.0.9")
    content = server.put("a.bin", Content(100))
    assert_whole(await fetch(server.url("a.bin")), content)


# TLS


@pytest.mark.parametrize("kind", [ftp_server, vsftpd])
@pytest.mark.parametrize(("tls", "scheme"), [("explicit", "ftpes"), ("implicit", "ftps")])
async def test_tls(kind, tls, scheme, start, fetch, folder):
    """vsftpd also insists that data connections resume the TLS session."""
    server = start(kind, tls=tls)
    content = server.put("a.bin", Content(3 * MIB + 1))
    item = await fetch(server.url("a.bin", scheme), connections=3)
    assert_whole(item, content, folder)
    assert not item.history.failures


@pytest.mark.parametrize("demand", ["tls_control_required", "tls_data_required"])
async def test_plain_ftp_turns_to_tls_where_the_server_demands_it(demand, start, fetch):
    server = start(tls="explicit", **{demand: True})
    content = server.put("a.bin", Content(100))
    assert_whole(await fetch(server.url("a.bin", login=LOGIN)), content)


@pytest.mark.parametrize(("tls", "scheme"), [("explicit", "ftpes"), ("implicit", "ftps")])
async def test_a_bad_certificate_gets_no_password_unless_its_host_is_exempt(tls, scheme, start, fetch, monkeypatch):
    server = start(tls=tls)
    content, url = server.put("a.bin", Content(100)), server.url("a.bin", scheme, LOGIN)
    other_name = await fetch(url.replace("127.0.0.1", "localhost"))
    start(tls=tls)  # Now only another authority is trusted.
    for item in (other_name, await fetch(url, insecure_hosts=("other.example",))):
        assert (item.error_kind, item.history.failures) == ("tls_failure", 1) and "certificate" in item.error
    assert not server.count("USER")
    assert_whole(await fetch(url, insecure_hosts=("127.0.0.1",)), content)


@pytest.mark.parametrize("settings", [{}, {"tls": "explicit", "ftp_AUTH": answering("234 Go on.\r\n230 Welcome.")}])
async def test_ftpes_never_falls_back_on_plain_text(settings, start, fetch):
    server = start(**settings)
    item = await fetch(server.url("a.bin", "ftpes", LOGIN))
    assert item.error_kind == "unsupported" and "TLS" in item.error and not server.count("USER")


async def test_ftps_on_a_port_for_explicit_tls_names_the_right_link(start, fetch):
    assert "try ftpes://" in (await fetch(start(tls="explicit").url("a.bin", "ftps"))).error


# Proxies and interfaces


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
async def test_through_a_proxy_and_never_past_it(scheme, start, fetch, tmp_path, monkeypatch):
    peers = []
    # It takes data connections only from where the control connection came.
    server = start(tls="explicit", on_connect=lambda self: peers.append(self.remote_ip))
    content, url = server.put("a.bin", Content(MIB)), server.url("a.bin", "ftpes")
    with proxy(scheme, tmp_path) as address:
        assert_whole(await fetch(url, proxy=address), content)
        refused = await fetch(url, proxy=address.replace("secret", "wrong"))
    monkeypatch.setenv("ftp_proxy", address)
    down, secure = await fetch(url), await fetch(url, proxy=address.replace(scheme, "https"))
    assert [item.error_kind for item in (refused, down, secure)] == ["bad_credentials", "no_connection", "unsupported"]
    assert set(peers) == {"127.0.0.2"}


async def test_nothing_is_sent_while_the_interface_is_down(start, fetch):
    server = start()
    # Spelled so, this machine's address passes for a name, which could be anywhere.
    item = await fetch(f"ftp://127.1:{server.port}/a.bin", interface="vpn-gone")
    assert "vpn-gone is not connected" in item.error and not server.commands


# Folders

TREE = {"a.bin": Content(300 * KIB), "sub dir/voilà": Content(5, 2), "sub dir/[x]/-l": Content(0)}


@pytest.mark.parametrize("path", ["pub", "pub/"])
@pytest.mark.parametrize(("kind", "settings"), [(ftp_server, {}), (ftp_server, {"without": ["MLSD"]}), (vsftpd, {})])
async def test_a_folder_with_links(path, kind, settings, start, new_queue, folder):
    server = start(kind, **settings)
    for name, content in TREE.items():
        server.put(f"pub/{name}", content)
    server.put("beside.bin", Content(1))
    (server.root / "pub/sub dir/loop").symlink_to("..")
    (server.root / "pub/again.bin").symlink_to("a.bin")
    (server.root / "pub/nowhere").symlink_to("gone")
    items = await fetch_all(new_queue, server.url(path), folder)
    assert {item.status for item in items} == {"completed"}
    assert files_in(folder) == {name: content.read() for name, content in (TREE | {"again.bin": TREE["a.bin"]}).items()}


async def test_a_folders_files_share_logins(start, new_queue, folder):
    server = start(anonymous=False, most_logins=3)
    for number in range(60):
        server.put(f"{number}.bin", Content(100, number % 8))
    await fetch_all(new_queue, server.url(login=LOGIN), folder)
    assert len(files_in(folder)) == 60 and server.count("PASS") <= 3


async def test_a_subfolder_that_cannot_be_read_fails_alone(start, new_queue, folder):
    def enter(self, path):
        return self.respond("550 Permission denied.") if "locked" in path else FTPHandler.ftp_CWD(self, path)

    server = start(ftp_CWD=enter)
    server.put("a.bin", Content(1))
    server.put("locked/b.bin", Content(1))
    items = await fetch_all(new_queue, server.url(), folder)
    assert [(item.status, item.error_kind) for item in items] == [("completed", None), ("failed", "forbidden")]


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_FOLDERS", "MAX_DEPTH"])
async def test_a_folder_past_a_limit_is_refused(limit, start, fetch, folder, monkeypatch):
    monkeypatch.setattr(tree, limit, 1)
    server = start()
    for name, content in TREE.items():
        server.put(name, content)
    assert "more than 1 " in (await fetch(server.url())).error and not names(folder)


async def test_aioftps_server(tmp_path, new_queue, folder):
    root = tmp_path / "served"
    (root / "pub/sub").mkdir(parents=True)
    expected = {"a.bin": Content(MIB).read(), "sub/b.bin": b"b"}
    for name, data in expected.items():
        (root / "pub" / name).write_bytes(data)
    server = aioftp.Server([aioftp.User(base_path=root)])
    await server.start("127.0.0.1", 0)
    try:
        await fetch_all(new_queue, f"ftp://127.0.0.1:{server.address[1]}/pub", folder)
    finally:
        await asyncio.wait_for(server.close(), 20)
    assert files_in(folder) == expected
