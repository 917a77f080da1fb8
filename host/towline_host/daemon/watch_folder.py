"""Turns a list that is dropped into the watch folder into a package: once, and only when it is fully written."""

import asyncio
import contextlib
import dataclasses
import importlib
import itertools
import logging
import os
from pathlib import Path

from towline.errors import InvalidInput
from towline.queue.store import StoreError
from towline.system.writers import is_being_written
from towline.transfer.names import numbered, safe_name
from towline_host import lists, protocol
from towline_host.daemon.operations import adding
from towline_host.daemon.refusal import Refusal
from towline_host.daemon.scope import Scope
from towline_host.daemon.waiting import wait_at_most

QUIET_SECONDS = 2.0
DONE_FOLDER = "added"
_SUFFIXES = (".txt", ".csv", ".tsv", ".list", ".urls", ".links", ".meta4")
_RETRY_SECONDS = 30
_WATCH_STEP_MS = 250

log = logging.getLogger(__name__)
_Stamp = tuple[int, int]


class WatchFolder:
    def __init__(self, scope: Scope, folder: Path) -> None:
        self.folder = folder
        self._scope = scope
        self._changed = asyncio.Event()
        self._stop = asyncio.Event()
        self._unmovable: dict[Path, _Stamp] = {}
        self._task = asyncio.create_task(self._run())

    async def close(self) -> None:
        self._stop.set()
        self._changed.set()
        await self._task
        self._scope.watch_problem = None

    async def _run(self) -> None:
        taking = asyncio.create_task(self._take_lists())
        with contextlib.suppress(OSError):  # Watching it says what is wrong.
            await asyncio.to_thread(self.folder.mkdir, exist_ok=True)
        while not self._stop.is_set():
            try:
                await self._watch()
            except (OSError, RuntimeError) as error:
                self._scope.watch_problem = f"The watch folder {self.folder} cannot be watched: {error}"
                await wait_at_most(self._stop, _RETRY_SECONDS)
        await taking

    async def _watch(self) -> None:
        watchfiles = await asyncio.to_thread(importlib.import_module, "watchfiles")
        identity = (await asyncio.to_thread(self.folder.stat)).st_ino
        self._scope.watch_problem = None
        self._changed.set()  # Nothing is awaited from here until the watch stands, so no list slips in between.
        # The timeout gives a look now and then, for shares that send no notices and a folder that was replaced.
        async for _ in watchfiles.awatch(
            self.folder,
            watch_filter=None,
            recursive=False,
            step=_WATCH_STEP_MS,
            stop_event=self._stop,
            rust_timeout=_RETRY_SECONDS * 1000,
            yield_on_timeout=True,
        ):
            self._changed.set()
            if (await asyncio.to_thread(self.folder.stat)).st_ino != identity:
                return

    async def _take_lists(self) -> None:
        before: dict[Path, _Stamp] = {}
        while not self._stop.is_set():
            self._changed.clear()
            now = await asyncio.to_thread(self._lists)
            for path, stamp in now.items():
                if before.get(path) == stamp and not await asyncio.to_thread(is_being_written, path):
                    await self._take(path, stamp)
            before = now
            await (wait_at_most(self._stop, QUIET_SECONDS) if now else self._changed.wait())

    def _lists(self) -> dict[Path, _Stamp]:
        found = {}
        with contextlib.suppress(OSError):
            for entry in sorted(os.scandir(self.folder), key=lambda entry: entry.name):
                # Editors' own files start with these.
                if entry.name.lower().endswith(_SUFFIXES) and not entry.name.startswith((".", "~")) and entry.is_file():
                    stat, path = entry.stat(), Path(entry.path)
                    stamp = stat.st_size, stat.st_mtime_ns
                    if stat.st_size and self._unmovable.get(path) != stamp:
                        found[path] = stamp
        return found

    async def _take(self, path: Path, stamp: _Stamp) -> None:
        """After a crash between adding and moving, the links are found to be duplicates."""
        problems = []
        try:
            listing = await asyncio.to_thread(lists.read, str(path))
            problems = [f"line {number}: {cause}" for number, cause in listing.problems]
            if not listing.entries:
                raise InvalidInput("there is no link in it")
            added = await adding.add(self._scope, await asyncio.to_thread(_request, listing, path))
            problems += [rejected.message for rejected in added.rejected]
            if added.duplicate_count:
                problems.append(f"{added.duplicate_count} of its links were already queued or finished")
            log.info("watch folder: added %d links from %s", added.count, path.name)
        except Refusal as refusal:
            problems.append(refusal.failure.message)
        except ValueError as error:
            problems.append(str(error) if isinstance(error, InvalidInput) else "it has a value that is too long")
        except StoreError:
            await wait_at_most(self._stop, _RETRY_SECONDS)
            return
        try:
            await asyncio.to_thread(_put_away, path, problems)
        except OSError as error:
            log.warning("watch folder: cannot move %s: %s", path.name, error.strerror)
            self._unmovable[path] = stamp


def _request(listing: lists.Listing, path: Path) -> protocol.Add:
    links = [protocol.NewLink(**dataclasses.asdict(entry)) for entry in listing.entries]
    return protocol.Add(id=0, op="add", links=links, package=safe_name(path.stem))


def _put_away(path: Path, problems: list[str]) -> None:
    done = path.parent / DONE_FOLDER
    done.mkdir(exist_ok=True)
    names = (done / numbered(path.name, number, 230) for number in itertools.count())
    target = path.rename(next(name for name in names if not os.path.lexists(name)))
    if problems:
        Path(f"{target}.problems").write_text("\n".join(problems) + "\n", "utf-8", errors="replace")
