"""Runs `towline get`'s downloads and shows them, until they end or the user interrupts."""

import asyncio
import contextlib
import signal
import sys
from pathlib import Path
from typing import Any

from towline.links import Link
from towline.options import Options
from towline.pipeline import Engine
from towline.queue.model import Item, Request
from towline.queue.queue import Queue
from towline.queue.status import Status
from towline_host.cli import output
from towline_host.cli.journal import Journal
from towline_host.cli.output import FAILED, OK
from towline_host.cli.progress import Display, Row, display
from towline_host.cli.wishes import Wishes

_REFRESH_SECONDS = 0.15


async def run_in_foreground(wishes: Wishes, options: Options, *, quiet: bool) -> int:
    directory = Path(wishes.directory or ".").absolute()
    journal = Journal(wishes.urls, directory)
    urls = []
    for url in wishes.urls:
        if not (path := journal.finished_file(url)):
            urls.append(url)
        elif not quiet:
            output.say(path)
    if len(wishes.urls) > 1:
        journal.open()
    requests = [
        Request(Link.parse(url, wishes.headers), wishes.name, wishes.checksum, wishes.connections) for url in urls
    ]

    signalled = _on_signal()
    async with contextlib.aclosing(Engine(options)) as engine:
        with contextlib.closing(display(len(urls), quiet=quiet)) as shown:
            async with Queue(engine, somebody_waiting=True) as queue:
                items = await queue.add(requests, directory)
                unrecorded = dict(zip(items, urls, strict=True))

                def on_change(item: Item) -> None:
                    if item.path and item in unrecorded:
                        journal.record(unrecorded.pop(item), item.path, item.bytes_total or 0)
                    shown.update(_row(item, queue))

                queue.catalog.listeners.add(on_change)
                await _watch(queue, shown, signalled)
    complete = all(item.status is Status.COMPLETED for item in items)
    journal.close(all_done=complete)
    if signalled.done() and not complete:
        output.complain("Stopped. The same command goes on from here.")
        return 128 + signalled.result()
    return OK if complete and not wishes.bad_lines else FAILED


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
    while not (drained.done() or signalled.done()):
        for attempt in queue.scheduler.attempts.values():
            shown.update(_row(attempt.item, queue))
        shown.refresh()
        await asyncio.wait(endings, timeout=_REFRESH_SECONDS, return_when=asyncio.FIRST_COMPLETED)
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
    return Row(str(item.id), item.name, item.status, *figures, item.path, item.error)
