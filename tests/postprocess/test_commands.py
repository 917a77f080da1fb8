"""Archives through the real daemon and the command line."""

import asyncio
import hashlib
import json
import subprocess

import psutil
import pytest

from tests.conftest import daemons
from tests.host.harness import TOWLINE, Host, Refused, report, towline
from tests.origin import origin_in_thread
from tests.postprocess.archives import FILES, running, sliced, tree, zipped
from tests.support import names, until
from towline.postprocess import staging
from towline.queue.finishing.unpacker import Unpacker

LOCKED = sliced(zipped(password="top secret"), 2)


@pytest.fixture
def site():
    with origin_in_thread() as origin:
        yield origin


@pytest.fixture
async def host(home, folder):
    home.mkdir(0o700)
    (home / "settings.toml").write_text(f"download_folder = '{folder}'\narchive_cleanup = 'trash'\n")
    host = Host(home)
    await host.start()
    yield host
    await host.stop()


async def test_passwords_from_the_terminal_never_come_back(host, home, origin, folder):
    def password(*arguments, **options):
        return asyncio.to_thread(towline, "password", *arguments, **options)

    client = await host.connect()
    await client.add(*(origin.serve(*volume) for volume in LOCKED.items()), directory=str(folder))
    await host.queue.drained()
    client = await host.restart()
    assert await client.column("wants_password") == [True, True]
    assert "2 passwords" in (await password("add", input="\ufeffone\r\n\r\ntwo\r\none\r\n")).stdout
    await host.queue.drained()
    await password("give", "2", "--remember", input="top secret\n")
    await host.queue.drained()
    assert await client.column("unpacked") == [str(folder)] * 2 and tree(folder) == FILES
    assert names(folder.parent / "data/Trash/files") == sorted(LOCKED)
    assert (home / "archive-passwords.txt").stat().st_mode & 0o077 == 0
    assert await client.call("count_passwords") == {"count": 3} and "secret" not in json.dumps(await client.items())

    await client.add(origin.serve("b.zip", zipped({"b": b"1"}, "top secret")["a.zip"]), extract=True)
    await host.queue.drained()
    assert (folder / "b").exists() and await client.call("clear_passwords") == {"count": 0}
    with pytest.raises(Refused, match="needs no password"):
        await client.call("give_password", item="1", password="x")
    with pytest.raises(Refused, match="one line"):
        await client.call("add_passwords", passwords=["a\nb"])


async def test_a_crash_while_the_files_are_moved_unpacks_nothing_twice(host, origin, folder, monkeypatch):
    client, moves, move = await host.connect(), [], staging._move

    def move_one(*arguments):
        if moves:
            raise asyncio.CancelledError
        moves.append(move(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(staging, "_move", move_one)
        patch.setattr(staging, "clear", lambda _: None)
        patch.setattr(Unpacker, "stop", lambda _: None)
        await client.add(origin.serve("a.zip", zipped()["a.zip"]), extract=True)
        await until(lambda: moves)
        await host.stop()
    await host.start()
    await host.queue.drained()
    assert tree(folder) == FILES


async def test_extraction_survives_a_kill_of_the_daemon(home, site, folder, stuck):
    home.mkdir(0o700)
    (home / "settings.toml").write_text(f"seven_zip = '{stuck}'\n")
    volumes = sliced(zipped())
    towline("add", "-d", folder, *(site.serve(*volume).url for volume in volumes.items()))
    tool = (await until(lambda: running(stuck)))[0]
    child = next(parent for parent in tool.parents() if "towline.postprocess.extractor" in parent.cmdline())
    [daemon] = daemons(home)
    daemon.kill()
    await until(lambda: not running(stuck) and (not child.is_running() or child.status() == psutil.STATUS_ZOMBIE))
    assert names(folder) == sorted(volumes)
    stuck.with_name("hold").unlink()
    towline("add", "--wait", "-d", folder, *(file.url for file in site.files.values()))
    assert tree(folder) == volumes | FILES and names(folder) == sorted([*volumes, "a.txt", "sub"])
    assert [len(file.exchanges) for file in site.files.values()] == [1] * 3 and len(report("list")) == 3


def test_get_goes_on_from_a_wrong_password_without_downloading_again(site, folder):
    urls = [site.serve(*volume).url for volume in LOCKED.items()]
    failed = subprocess.run([*TOWLINE, "get", "--extract", "-d", folder, *urls], capture_output=True, input=b"")
    assert failed.returncode == 1 and b"needs a password" in failed.stderr
    towline("get", "--extract", "--password", "top secret", "-d", folder, *urls)
    assert tree(folder) == LOCKED | FILES and [len(file.exchanges) for file in site.files.values()] == [1, 1]


def test_get_reports_which_manifest_verified_a_file(site, folder):
    sums = f"{hashlib.sha256(b'payload').hexdigest()}  a.dat\n".encode()
    urls = [site.serve("a.dat", b"payload").url, site.serve("SHA256SUMS", sums).url]
    file, manifest = json.loads(towline("get", "--json", "-d", folder, *urls).stdout)
    assert "SHA256SUMS" in file["verified"] and manifest["verified"] is None
