"""Runs `towline get`'s downloads and shows them, until they end or the user interrupts."""

import asyncio
import contextlib
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from towline.errors import InvalidInput
from towline.links import redact
from towline.options import Options
from towline.pipeline import Engine
from towline.queue.model import Item
from towline.queue.queue import Queue
from towline.queue.status import RUNNING, Status
from towline_host import folders
from towline_host.cli import output, wording
from towline_host.cli.batch import Batch
from towline_host.cli.output import FAILED, OK
from towline_host.cli.progress import Display, Row
from towline_host.cli.wishes import Wishes

_SHOWN_ON_REFRESH = RUNNING | {Status.QUEUED}


async def run_in_foreground(wishes: Wishes, options: Options, *, quiet: bool, as_json: bool) -> int:
    quiet, signalled = quiet or as_json, _on_signal()
    async with contextlib.aclosing(Engine(options, Path(folders.state_folder()))) as engine:
        with contextlib.closing(Display(len(wishes.entries), quiet=quiet)) as shown:
            async with Queue(engine, somebody_waiting=True) as queue:
                queue.catalog.listeners.add(lambda item: _show_change(item, queue, shown))
                batch = Batch(queue, wishes)
                await batch.start()
                await _watch(queue, shown, signalled)
                downloads = queue.tally.last_run
                while not signalled.done() and _gave_password(queue, batch.items, shown):
                    await _watch(queue, shown, signalled)
    batch.close()
    if shown.failure:
        raise shown.failure
    if as_json:
        output.as_json(list(map(_report, batch.items)))
    elif len(queue.catalog.items) > 1 and not quiet and downloads:
        failures = queue.catalog.counts[Status.FAILED]
        print(f"Done: {wording.run(asdict(downloads) | {'failures': failures})}", file=sys.stderr)
    if signalled.done() and not batch.complete:
        output.complain("Stopped. The same command goes on from here.")
        return 128 + signalled.result()
    if any(item.wants_password for item in queue.catalog.items.values()):
        output.complain("The same command with --password unpacks it, without downloading again.")
    return OK if batch.complete and not wishes.bad_lines else FAILED


def _show_change(item: Item, queue: Queue, shown: Display) -> None:
    """Plain progress shows at the next refresh: a long list has a great deal of it."""
    has_news = item.warning or item.activity or item.status not in _SHOWN_ON_REFRESH or str(item.id) in shown.active
    if item.error or (has_news and not shown.quiet):
        shown.update(_row(item, queue))


def _gave_password(queue: Queue, items: list[Item], shown: Display) -> bool:
    item = next((item for item in items if item.wants_password), None)
    if item is None or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    import getpass

    # Nothing runs meanwhile, so the loop may stand still, and Ctrl-C must not wait for it.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with shown.aside():
            password = getpass.getpass(output.printable(f"Password for {item.name} (Enter gives up): "))
        if password:
            queue.give_password(item, password)
        return bool(password)
    except InvalidInput as error:
        output.complain(str(error))
        return True
    except (KeyboardInterrupt, EOFError):
        print(file=sys.stderr)
        return False
    finally:
        signal.signal(signal.SIGINT, previous)


def _report(item: Item) -> dict[str, object]:
    outcome = {"path": item.path, "unpacked": item.unpacking and item.unpacking.folder, "error": item.error}
    return {"url": redact(item.link.url), "status": item.status, "verified": item.verified, **outcome}


def _on_signal() -> asyncio.Future[int]:
    """On Windows, Ctrl-C cancels the main task instead, which saves the bytes just as well."""
    loop = asyncio.get_running_loop()
    signalled: asyncio.Future[int] = loop.create_future()

    def note(number: int) -> None:
        if not signalled.done():
            signalled.set_result(number)

    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, note, number)
    return signalled


async def _watch(queue: Queue, shown: Display, signalled: asyncio.Future[int]) -> None:
    drained = asyncio.create_task(queue.drained())
    endings: list[asyncio.Future[Any]] = [drained, signalled]
    while True:
        ended, _ = await asyncio.wait(endings, timeout=shown.interval, return_when=asyncio.FIRST_COMPLETED)
        if ended:
            break
        running = (attempt.item for attempt in queue.scheduler.attempts.values())
        for item in () if shown.quiet else (*running, *queue.finisher.active):
            shown.update(_row(item, queue))
        shown.count = len(queue.catalog.items)
        shown.refresh()
    drained.cancel()


def _row(item: Item, queue: Queue) -> Row:
    progress = queue.progress(item)
    figures = (
        progress.bytes_done,
        progress.bytes_total,
        progress.speed,
        progress.seconds_left,
        progress.connections,
    )
    remarks = item.error, item.activity, item.warning, item.unpacking.folder if item.unpacking else None
    return Row(str(item.id), item.name, item.status, *figures, item.path, *remarks)
