"""What each of the four providers must do, through the queue and against its stand-in."""

import pytest
from aiohttp import web

from tests.origin import faults as f
from tests.providers.standins.world import KINDS
from tests.providers.steps import add, assert_all_there, drain_with, run, waiting
from tests.support import ManualClock, assert_whole, fetch_some, names, until
from towline.errors import DownloadError, ErrorKind
from towline.providers.services import SERVICES
from towline.queue.store import Store
from towline.units import KIB, MIB

ALBUM = {"cover.jpg": 2000, "one/a.flac": 3000, "two/a.flac": 4000}


def test_every_provider_has_a_stand_in():
    assert list(KINDS) == list(SERVICES)


async def test_a_hoster_link_becomes_its_file(start, world, provider, origin, folder):
    file, plain = world.share("film.mkv", 100 * KIB), origin.serve("plain.bin", 1000)
    queue = await start(provider)
    served, other = await run(queue, folder, file, plain)
    assert_whole(served, file.content)
    assert_whole(other, plain.content)
    assert names(folder) == ["film.mkv", "plain.bin"]
    assert served.resolution.label == f"{SERVICES[provider.id].title} (ada)" and other.resolution is None
    assert served.resolution.direct_url is None, "the package has succeeded"
    assert not provider.saw("plain.bin") and len(provider.unrestricted) == 1
    assert not any("Authorization" in each.request.headers for each in provider.links[0].exchanges)


async def test_errors_are_told_by_their_code(start, world, provider):
    roster, file = (await start(provider)).engine.roster, world.share("a.bin", 1)
    [account] = roster.accounts
    expected = {
        "bad_key": ErrorKind.BAD_CREDENTIALS,
        "down": ErrorKind.PROVIDER_DOWN,
        "busy": ErrorKind.PROVIDER_BUSY,
        "unsupported": ErrorKind.UNSUPPORTED_HOST,
        "dead": ErrorKind.LINK_DEAD,
        "hoster_down": ErrorKind.HOSTER_UNAVAILABLE,
        "spent": ErrorKind.QUOTA_EXCEEDED,
        "spent_host": ErrorKind.QUOTA_EXCEEDED,
        "failed": ErrorKind.UNRESTRICT_FAILED,
        lambda: web.Response(status=429, headers={"Retry-After": "77"}): ErrorKind.PROVIDER_BUSY,
        lambda: web.Response(status=401): ErrorKind.BAD_CREDENTIALS,
        lambda: web.Response(status=502, text="<html>Bad gateway"): ErrorKind.PROVIDER_DOWN,
        lambda: web.Response(text="<html>Maintenance"): ErrorKind.PROVIDER_DOWN,
        lambda: web.Response(text="[" * 100_000): ErrorKind.PROVIDER_DOWN,
        lambda: provider.success(
            {"download": 1, "link": 1, "content": 1, "downloadUrl": 1}
        ): ErrorKind.UNRESTRICT_FAILED,
    }
    for how, kind in expected.items():
        provider.recover()
        provider.fail(how)
        with pytest.raises(DownloadError) as caught:
            await roster.provider(account).unrestrict(file.url, roster.lists.of(account))
        assert caught.value.kind is kind, (how, caught.value)
        assert str(caught.value).startswith(account.label) and provider.key not in str(caught.value)
        assert caught.value.retry_after == (77 if "HTTP 429" in str(caught.value) else None)


async def test_a_direct_link_that_is_not_on_the_web_is_refused(start, world, provider, folder):
    provider.direct_link = lambda file: "sftp://127.0.0.1/etc/passwd"
    [item] = await run(await start(provider), folder, world.share("a.bin", 1))
    assert (item.status, item.error_kind) == ("failed", "unrestrict_failed") and not names(folder)


async def test_the_direct_link_is_reused_and_then_renewed_with_the_bytes_kept(start, world, provider, folder):
    file = world.share("film.mkv", MIB, f.rate(2 * MIB))
    queue = await start(provider)
    item = await fetch_some(queue, file.url, folder, 100 * KIB, connections=1)
    queue.resume(item)
    await until(lambda: queue.progress(item).bytes_done >= 300 * KIB)
    queue.pause(item)
    await queue.drained()
    assert len(provider.unrestricted) == 1
    held = item.bytes_held
    provider.expire_links()
    file.faults.clear()
    queue.resume(item)
    await queue.drained()
    assert_whole(item, file.content, folder)
    assert len(provider.unrestricted) == 2 and not item.retries
    assert provider.links[-1].bytes_sent < MIB - held + 20 * KIB


async def test_a_folder_becomes_its_files(start, world, provider, folder):
    files = [world.share(f"{number}.bin", 1000 + number) for number in range(3)]
    queue = await start(provider)
    await run(queue, folder, world.folder(*files))
    assert_all_there(folder, files)
    assert all(item.resolution.label for item in queue.catalog.items.values())


async def test_a_magnet_is_followed_across_a_restart_without_holding_a_slot(
    start, world, provider, origin, folder, home, tmp_path
):
    torrent, clock = world.torrent("Album", ALBUM, progress=0.42), ManualClock()
    queue = await start(provider, store=Store(home / "queue.db"), clock=clock, parallel_downloads=1)
    [item] = await add(queue, folder, torrent)
    await waiting(queue, item)
    assert (item.status, item.activity) == ("queued", f"{SERVICES[provider.id].title} is fetching it: 42%")

    [other] = await add(queue, tmp_path / "other", origin.serve("slow.bin", 3 * MIB, f.rate(1000)))
    await until(lambda: other.status == "downloading")
    torrent.progress = 0.9
    clock.advance(5)
    await until(lambda: item.activity.endswith("90%"))
    assert not (item.retries or item.history.failures or item.error)
    await queue.remove([other])
    await queue.__aexit__()

    torrent.progress = 1
    queue = await start(store=Store(home / "queue.db"), clock=clock)
    await drain_with(queue, 5)
    assert_all_there(folder, torrent.files)
    assert len(provider.jobs) == 1


@pytest.mark.parametrize("meanwhile", ["nothing", "deleted", "file damaged"])
async def test_the_same_magnet_again_takes_up_its_job(meanwhile, start, world, provider, folder, home):
    torrent = world.torrent("Album", ALBUM, progress=0.5)
    queue = await start(provider, clock=ManualClock())
    await waiting(queue, *await add(queue, folder, torrent))
    await queue.__aexit__()
    [job] = provider.jobs
    assert "magnet" not in (home / "jobs.json").read_text()
    if meanwhile == "deleted":
        provider.jobs.clear()
    elif meanwhile == "file damaged":
        (home / "jobs.json").write_text('{"version": 1, "jobs": [')

    queue = await start(clock=ManualClock())
    [item] = await add(queue, folder, torrent)
    await waiting(queue, item)
    assert item.activity.endswith("50%") and not item.history.failures
    assert len(provider.jobs.keys() - {job}) == (meanwhile != "nothing")


async def test_a_torrent_of_one_file_keeps_its_item(start, world, provider, folder):
    torrent = world.torrent("film.mkv", {"film.mkv": 5000}, progress=0.5)
    queue = await start(provider, clock=ManualClock())
    [item] = await add(queue, folder, torrent)
    await waiting(queue, item)
    torrent.progress = 1
    await drain_with(queue, 5)
    assert_whole(item, torrent.files[0].content, folder)
    assert item.name == "film.mkv" and item.activity is None


async def test_a_torrents_file_gets_a_new_link_when_its_own_has_expired(start, world, provider, folder):
    torrent = world.torrent("Album", ALBUM)
    torrent.files[2].faults.append(f.when(lambda each: each.file is first(), f.answer(403)))

    def first():
        return next(link for link in provider.links if link.content is torrent.files[2].content)

    await run(await start(provider), folder, torrent)
    assert_all_there(folder, torrent.files)
    assert len(provider.jobs) <= 1


async def test_one_odd_link_does_not_end_the_checks(start, world, provider, folder):
    file = world.share("a.bin", 1)
    file.dead = True
    odd = [world.hoster.serve(f"odd{number}", 0, f.page()) for number in range(5)]
    *others, item = await add(await start(provider), folder, *odd, world.folder(file), file, paused=True)
    await until(lambda: item.warning)
    assert not any(other.warning for other in others)


async def test_a_lost_job_is_added_again_and_a_dead_one_fails(start, world, provider, folder):
    torrent = world.torrent("Album", ALBUM, progress=0.1)
    queue = await start(provider)
    [item] = await add(queue, folder, torrent)
    await until(lambda: item.activity)
    provider.jobs.clear()
    await until(lambda: provider.jobs)
    torrent.dead = True
    await queue.drained()
    assert item.status == "failed" and "could not fetch it" in item.error and item.activity is None


async def test_dead_links_are_pointed_out_when_they_are_added(start, world, provider, folder):
    alive, dead = world.share("show.part1.rar", 1234), world.share("show.part2.rar", 1234)
    dead.dead = True
    queue = await start(provider)
    good, bad = await add(queue, folder, alive, dead, paused=True)
    await until(lambda: bad.warning)
    assert bad.warning.startswith("This link looks dead.") and not provider.unrestricted
    if provider.id != "debrid-link":
        await until(lambda: (good.name, good.bytes_total) == ("show.part1.rar", 1234))
    dead.dead = False
    queue.resume(bad)
    await until(lambda: bad.path)
    assert "dead" not in (bad.warning or "") and "dead" not in (good.warning or "")
