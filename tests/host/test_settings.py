import os
import re
import sys

import pytest

from tests.host.harness import NOWHERE, Refused
from tests.support import ROOT, names, until
from towline.errors import InvalidInput
from towline_host import settings
from towline_host.daemon import watch_folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_file_is_read_and_edited_as_editors_save_it(settings_file, encoding):
    settings_file.write_bytes('# Größe\r\nspeed_limit = "1.5 MiB/s"\r\ninsecure_hosts = ["NAS:8443"]'.encode(encoding))
    options = settings.change(settings_file, {"retry_limit": "4", "folders_by_type.Video": "mkv mp4"}).options
    assert (options.speed_limit, options.insecure_hosts, options.retry_limit) == (3 << 19, ("nas",), 4)
    assert "# Größe" in settings_file.read_text("utf-8")
    assert settings.change(settings_file, {"clicks_wait": "yes"}).folders_by_type == {"Video": ("mkv", "mp4")}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("parallel_downloads = 0", "parallel_downloads: .* 1"),
        ("parallel_downloads = true", "parallel_downloads: give a number"),
        ("paralel = 2", "paralel: no such key"),
        ("speed_limit = 2M", "speed_limit: .*quotes"),
        ('speed_limit = "fast"', "speed_limit: 'fast' is not a speed"),
        ('download_folder = "C:\\Users\\me"', "download_folder: .*single quotes"),
        ('download_folder = "/data\\new"', "download_folder: .*single quotes"),
        ('download_folder = "here"', "download_folder: .*full path"),
        ('proxy = "gopher://me:SECRET@host"', "proxy: write a proxy as"),
        ("proxy = http://me:SECRET@host", "proxy: "),
        ('run_windows = ["night"]', "run_windows.0: 'night' is not a window"),
        ('[folders_by_type]\nVideo = "mkv"\nproxy = "socks5://me:SECRET@host:1"', "move its line above"),
        ("speed_limit =\xa0'2M'", "speed_limit: .*no-break space"),
        ("clicks_wait = 'maybe'", "clicks_wait: give true or false"),
        ("archive_cleanup = 'rm'", "archive_cleanup: give 'keep', 'trash' or 'delete'"),
        ('insecure_hosts = ["*"]', "insecure_hosts.0: "),
        ('download_folder = "/d"\nwatch_folder = "/d/"', "watch_folder: choose one"),
    ],
)
def test_a_mistake_is_named_by_key_and_cause(settings_file, line, message):
    settings_file.write_text(line + "\n")
    with pytest.raises(InvalidInput, match=message) as caught:
        settings.load(settings_file)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(("value", "limit"), [("1M", 1 << 20), (None, 0)])
def test_setting_a_key_mends_its_line_even_if_that_is_not_toml(settings_file, value, limit):
    settings_file.write_text("# mine\nspeed_limit = 2M\nretry_limit = 4\n")
    with pytest.raises(InvalidInput, match="speed_limit: "):
        settings.change(settings_file, {"retry_limit": "5"})
    mended = settings.change(settings_file, {"speed_limit": value})
    assert (mended.speed_limit, mended.retry_limit) == (limit, 4) and settings_file.read_text().startswith("# mine\n")


async def test_edits_apply_live_and_a_bad_one_keeps_the_last_good_settings(host, client, settings_file):
    for count in (5, 6):
        draft = settings_file.with_suffix(".tmp")
        draft.write_text(f"parallel_downloads = {count}\n")
        draft.replace(settings_file)
        await until(lambda count=count: host.queue.engine.options.parallel_downloads == count)
    settings_file.write_text("parallel_downloads = 'many'\n")
    await until(host.daemon._operations.scope.notices)
    [notice] = (await host.connect()).welcome["notices"]
    assert "parallel_downloads: give a whole number" in notice
    assert (await client.call("get_settings"))["values"]["parallel_downloads"] == 6
    await client.call("set_settings", values={"parallel_downloads": None})
    assert host.queue.engine.options.parallel_downloads == 3 and (await host.connect()).welcome["notices"] == []


async def test_a_refused_change_writes_nothing_and_passwords_do_not_come_back(client, settings_file):
    shown = await client.call("set_settings", values={"proxy": "http://me:SECRET@127.0.0.1:9"})
    assert "SECRET" not in str(shown) and settings_file.stat().st_mode & 0o077 == 0
    before = settings_file.read_bytes()
    for values in ({"retry_limit": 2, "connections": -1}, {"proxy": shown["values"]["proxy"]}, {"nothing": None}):
        with pytest.raises(Refused, match="invalid"):
            await client.call("set_settings", values=values)
    assert settings_file.read_bytes() == before


def test_the_manual_names_every_key():
    assert set(settings.Settings.model_fields) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text()))


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.setattr(watch_folder, "QUIET_SECONDS", 0.05)
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


async def test_a_dropped_list_becomes_a_package_once(host, client, origin, inbox, folder):
    text = f"{origin.serve('a', 10).url}\r\noops\r\n{origin.serve('b', 10).url}\r\n"
    (inbox / "Before.txt").write_text(origin.serve("c", 10).url)
    (inbox / "photo.jpg").write_text(NOWHERE)
    await client.call("set_settings", values={"watch_folder": str(inbox)})
    await until((inbox / "added/Before.txt").exists)
    for kept_as in ("Trip.txt", "Trip (1).txt"):
        (inbox / "Trip.txt").write_bytes(text.encode("utf-16"))
        await until((inbox / f"added/{kept_as}.problems").exists)
        await host.queue.drained()
        client = await host.restart()
    assert await client.column("package") == ["Before", "Trip", "Trip"] and names(folder / "Trip") == ["a", "b"]
    assert (inbox / "added/Trip.txt.problems").read_text().startswith("line 2: ")
    assert names(inbox) == ["added", "photo.jpg"]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who is writing")
async def test_a_list_is_left_alone_while_its_writer_pauses(client, inbox):
    await client.call("set_mode", mode="paused")
    await client.call("set_settings", values={"watch_folder": str(inbox)})
    with (inbox / "a slow one.txt").open("w") as file:
        file.write(f"{NOWHERE}/whole\n{NOWHERE}/ha")
        file.flush()
        (inbox / "quick.txt").write_text(f"{NOWHERE}/quick")
        await until((inbox / "added/quick.txt").exists)
        file.write("lves\n")
    await until(lambda: os.listdir(inbox) == ["added"])
    assert await client.column("name") == ["quick", "whole", "halves"]
