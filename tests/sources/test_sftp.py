"""Downloads from a real OpenSSH, and from asyncssh's server where a password or a fault is needed."""

import asyncio
import contextlib
import os
import subprocess

import asyncssh
import pytest

from tests.origin import Content
from tests.origin.files import kill_children
from tests.origin.ftp import ftp_server
from tests.origin.sshd import new_key, sshd
from tests.sources.remote import fetch_all, files_in, killed_and_resumed, read_range
from tests.sources.test_networks import proxy
from tests.support import assert_whole, fetch_some, free_port, names, need, until
from towline.links import Link
from towline.options import Options
from towline.queue.model import Request
from towline.sources.sftp.client import SftpClient
from towline.sources.sftp.flow import SMALLEST_READ, Window
from towline.sources.sftp.source import SftpSource
from towline.units import GIB, KIB, MIB


@pytest.fixture(autouse=True)
def ssh(tmp_path, monkeypatch):
    """The client's ~/.ssh."""
    path = tmp_path / "user/.ssh"
    path.mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(path.parent))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    return path


@pytest.fixture
def server(request, tmp_path, ssh):
    with sshd(tmp_path / "sshd", getattr(request, "param", "")) as server:
        server.furnish(ssh.parent)
        yield server


@pytest.fixture
def small(server):
    return server.url("a.bin"), server.put("a.bin", Content(100))


@pytest.fixture
async def with_passwords(tmp_path, ssh):
    """Serves a.bin to ann. It returns the URL's end, and the passwords that were tried."""
    (tmp_path / "a.bin").write_bytes(Content(MIB).read())
    key, tried = asyncssh.generate_private_key("ssh-ed25519"), []

    class Gate(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def kbdint_auth_supported(self):
            return False

        def validate_password(self, user, password):
            tried.append(password)
            return (user, password) == ("ann", "sesame")

    async with contextlib.AsyncExitStack() as stack:

        async def start(read=asyncssh.SFTPServer.read):
            files = type("Files", (asyncssh.SFTPServer,), {"read": read})
            listener = await asyncssh.listen(
                "127.0.0.1",
                server_host_keys=[key],
                server_factory=Gate,
                sftp_factory=lambda channel: files(channel, chroot=bytes(tmp_path)),
                port=0,
            )
            stack.callback(listener.close)
            (ssh / "known_hosts").write_bytes(b"[127.0.0.1]:%d %b" % (listener.get_port(), key.export_public_key()))
            return f"127.0.0.1:{listener.get_port()}/a.bin", tried

        yield start


# Bytes


@pytest.mark.parametrize("size", [0, 12 * MIB + 1])
async def test_a_file(size, server, fetch, folder):
    content = server.put("voilà #1.bin", Content(size))
    item = await fetch(server.url("voilà #1.bin"), connections=3)
    assert_whole(item, content, folder)
    assert item.name == "voilà #1.bin"


async def test_get_goes_on_after_a_kill(server, folder):
    await killed_and_resumed(server.url("a.bin"), folder, server.put("a.bin", Content(8 * MIB)))


async def test_a_file_replaced_during_a_pause_starts_over(server, new_queue, folder):
    queue, old = await new_queue(), server.put("a.bin", Content(2 * MIB))
    os.utime(server.root / "a.bin", (1e9, 1e9))
    item = await fetch_some(queue, server.url("a.bin"), folder, 100 * KIB, speed_limit=MIB)
    # Only the time tells: the bytes that a resume compares are the same.
    new, item.speed_limit = old.read(0, 30 * KIB) + b"new" + old.read(30 * KIB + 3), 0
    (server.root / "a.bin").write_bytes(new)
    queue.resume(item)
    await queue.drained()
    assert files_in(folder) == {"a.bin": new}


async def test_connections_that_die_are_replaced(server, new_queue, folder):
    queue, content = await new_queue(), server.put("a.bin", Content(12 * MIB))
    [item] = await queue.add([Request(Link.parse(server.url("a.bin")), connections=1, speed_limit=10 * MIB)], folder)
    await until(lambda: queue.progress(item).bytes_done)
    kill_children(server.process)
    await queue.drained()
    assert_whole(item, content, folder)
    assert server.logins > 1


async def test_beyond_4_gib(server):
    with (server.root / "big").open("wb") as file:
        file.seek(5 * GIB)
        file.write(b"the end")
    client = SftpClient(Options())
    assert await read_range(client, SftpSource, server.url("big"), 5 * GIB) == (5 * GIB + 7, b"the end")


async def test_a_server_that_sends_less_than_is_asked_for(with_passwords, fetch):
    address, _ = await with_passwords(lambda self, file, offset, size: Content(MIB).read(offset)[: min(size, 9999)])
    assert_whole(await fetch(f"sftp://ann:sesame@{address}"), Content(MIB))


async def test_a_file_that_ends_early_is_never_finished(with_passwords, fetch, folder):
    address, _ = await with_passwords(lambda self, file, offset, size: Content(MIB - 1).read(offset)[:size])
    item = await fetch(f"sftp://ann:sesame@{address}", retry_limit=1, connections=1)
    assert item.error_kind == "file_truncated" and "a.bin" not in names(folder)


async def test_a_slow_server_is_asked_for_several_parts_at_once(with_passwords, fetch, tmp_path):
    (tmp_path / "a.bin").write_bytes(Content(4 * MIB).read())
    readers = set()

    async def read(self, file, offset, size):
        readers.add(self)
        await asyncio.sleep(size / (2 * MIB))
        return asyncssh.SFTPServer.read(self, file, offset, size)

    address, _ = await with_passwords(read)
    assert_whole(await fetch(f"sftp://ann:sesame@{address}", connections=4), Content(4 * MIB))
    assert len(readers) > 1


def test_the_window_follows_the_reader():
    window = Window(128 * KIB, round_trip=0.1, largest_read=256 * KIB, now=0)
    assert (window.size, window.read_size) == (128 * KIB, 16 * KIB)
    window.consumed(window.size, 0.1)
    assert window.size > MIB
    for trip in range(2, 9):
        window.consumed(window.size, trip * 0.1)
    assert (window.size, window.read_size) == (8 * MIB, 256 * KIB)
    window.consumed(KIB, 5)
    assert (window.size, window.read_size) == (2 * SMALLEST_READ, SMALLEST_READ)


def test_on_a_slow_line_the_window_never_leaps():
    window = Window(128 * KIB, round_trip=0.1, largest_read=256 * KIB, now=0)
    for step in range(1, 17):
        window.consumed(8 * KIB, step * 0.1)
        assert window.size <= 144 * KIB
    assert window.size == window.earned == 24 * KIB


# Refusals


async def test_what_is_no_file(server, fetch):
    os.mkfifo(server.root / "pipe")
    gone = await fetch(server.url("gone"))
    assert gone.error_kind == "not_found" and "/~/" in gone.error
    assert "neither a file nor a folder" in (await fetch(server.url("pipe"))).error
    # The server is still opening the pipe, and would stay behind for ever without a writer.
    with open(server.root / "pipe", "r+b", buffering=0):
        os.unlink(server.root / "pipe")
    assert (await fetch(f"sftp://127.0.0.1:{free_port()}/a")).error_kind == "no_connection"


@pytest.mark.parametrize("server", ["MaxSessions 0"], indirect=True)
async def test_a_server_without_sftp(small, fetch):
    assert "does not offer SFTP" in (await fetch(small[0])).error


async def test_an_ftp_server_is_named_as_the_likely_mistake(fetch, tmp_path, monkeypatch):
    monkeypatch.setattr("towline.sources.sftp.client._VERSION_SECONDS", 0.05)
    with ftp_server(tmp_path / "ftp") as server:
        item = await fetch(server.url("a.bin").replace("ftp:", "sftp:"))
    assert item.error_kind == "unsupported" and "ftpes://" in item.error


@pytest.mark.parametrize("server", ["MaxStartups 1"], indirect=True)
async def test_max_startups_fails_nothing(server, new_queue, folder):
    for number in range(12):
        server.put(f"{number}.bin", Content(300 * KIB))
    items = await fetch_all(new_queue, server.url(), folder)
    assert [item.status for item in items] == ["completed"] * 12 and server.logins < 12


# Host keys


@pytest.mark.parametrize("known", ["nothing", "ed25519", "ecdsa", "revoked"])
async def test_a_host_key_that_is_not_the_known_one(known, server, small, ssh, fetch, tmp_path):
    entry = f"[127.0.0.1]:{server.port}"
    if known == "nothing":
        (ssh / "known_hosts").unlink()
        (ssh / "config").write_text("UserKnownHostsFile none\nStrictHostKeyChecking no\n")
    elif known == "revoked":
        (ssh / "known_hosts").write_text(f"{entry} {server.host_key}\n@revoked * {server.host_key}\n")
    else:
        (ssh / "known_hosts").write_text(f"{entry} {new_key(tmp_path / 'other', known)}\n")
    item = await fetch(small[0], insecure_hosts=("other.example",))
    assert (item.status, item.history.failures, server.logins) == ("failed", 1, 0)
    assert ("is unknown" if known == "nothing" else "has changed") in item.error
    assert f"ssh -p {server.port} 127.0.0.1" in item.error
    if known in ("nothing", "ed25519"):
        printed = subprocess.check_output([need("ssh-keygen"), "-lf", server.home / "host_key.pub"], text=True)
        assert printed.split()[1] in item.error
    assert_whole(await fetch(small[0], insecure_hosts=("127.0.0.1",)), small[1])


async def test_known_hosts_as_people_have_them(small, ssh, fetch):
    hosts = ssh / "known_hosts"
    subprocess.run([need("ssh-keygen"), "-q", "-H", "-f", hosts], check=True, capture_output=True)
    hosts.write_bytes(b"\xef\xbb\xbf" + hosts.read_bytes().strip() + b"\r\n\r\nrubbish\r\n# caf\xe9\r\n")
    assert_whole(await fetch(small[0]), small[1])


# Credentials


@pytest.mark.parametrize("only", ["yes", "no"])
async def test_ssh_config(only, server, small, ssh, fetch):
    (ssh / "id_ed25519").rename(ssh / "work")
    assert "ssh-add" in (await fetch(small[0])).error
    new_key(ssh / "locked", passphrase="sesame")
    (ssh / "config").write_text(
        f"Host 127.2\n HostName 127.0.0.1\n Port {server.port}\n User {server.user}\n IdentitiesOnly {only}\n"
        " IdentityFile ~/.ssh/gone\n IdentityFile ~/.ssh/locked\n IdentityFile ~/.ssh/work\n RequestTTY force\n"
    )
    assert_whole(await fetch("sftp://127.2/~/a.bin"), small[1])


async def test_a_malformed_config_is_named(small, ssh, fetch):
    (ssh / "config").write_text("Port many\n")
    item = await fetch(small[0])
    assert item.history.failures == 1 and "config" in item.error


async def test_a_key_in_the_agent(server, small, ssh, fetch, monkeypatch, tmp_path_factory):
    (ssh / "id_ed25519").unlink()
    address = tmp_path_factory.mktemp("a") / "s"
    monkeypatch.setenv("SSH_AUTH_SOCK", str(address))
    with subprocess.Popen([need("ssh-agent"), "-D", "-a", address], stdout=subprocess.PIPE) as agent:
        try:
            await until(address.exists)
            subprocess.run([need("ssh-add"), "-q", server.user_key], check=True)
            assert_whole(await fetch(small[0]), small[1])
        finally:
            agent.kill()


async def test_a_password_from_netrc(with_passwords, fetch, tmp_path):
    address, _ = await with_passwords()
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ann password sesame\n")
    assert_whole(await fetch(f"sftp://{address}"), Content(MIB))


async def test_a_wrong_password_is_sent_once(with_passwords, new_queue, folder):
    (address, tried), queue = await with_passwords(), await new_queue()
    links = [Link.parse(f"sftp://ann:hunter2@{address}{number}") for number in range(8)]
    items = await queue.add([Request(link) for link in links], folder)
    await queue.drained()
    assert {item.error_kind for item in items} == {"bad_credentials"} and tried == ["hunter2"]
    assert "hunter2" not in items[0].error


# Proxies


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
async def test_through_a_proxy_and_never_past_it(scheme, server, small, fetch, tmp_path):
    with proxy(scheme, tmp_path) as address:
        assert_whole(await fetch(small[0], proxy=address), small[1])
    assert "proxy" in (await fetch(small[0], proxy=address)).error
    assert server.logins == 1 and " from 127.0.0.2 " in (server.home / "log").read_text()


async def test_a_jump_host_is_used_unless_it_would_bypass_a_setting(server, small, ssh, fetch):
    (ssh / "config").write_text(
        f"Host 127.2\n HostName 127.0.0.1\n Port {server.port}\n ProxyJump 127.0.0.1:{server.port}\n"
    )
    for setting in ({"proxy": f"socks5://127.0.0.1:{free_port()}"}, {"interface": "vpn0"}):
        assert "would bypass" in (await fetch("sftp://127.2/~/a.bin", **setting)).error
    assert_whole(await fetch("sftp://127.2/~/a.bin"), small[1])
    assert server.logins == 2


# Folders


@pytest.mark.parametrize("path", ["pub", "pub/"])
async def test_a_folder_with_links(path, server, new_queue, folder):
    data = server.put("pub/a.bin", Content(300 * KIB)).read()
    server.put(b"pub/sub dir/caf\xe9", Content(0))
    (server.root / "pub/sub dir/loop").symlink_to("..")
    (server.root / "pub/again.bin").symlink_to("a.bin")
    (server.root / "pub/itself").symlink_to("itself")
    os.mkfifo(server.root / "pub/pipe")
    items = await fetch_all(new_queue, server.url(path), folder)
    assert {item.status for item in items} == {"completed"}
    assert files_in(folder) == {"a.bin": data, "again.bin": data, "sub dir/café": b""}


async def test_many_subfolders_keep_their_order(server, new_queue, folder):
    paths = ["z.bin", *(f"{number:02}/{name}" for number in range(34) for name in ("b.bin", "a/c.bin"))]
    for path in paths:
        server.put(path, Content(1))
    items = await fetch_all(new_queue, server.url(), folder)
    assert [item.link.url.partition(f"{server.root}/")[2] for item in items] == paths
    assert files_in(folder).keys() == set(paths)
