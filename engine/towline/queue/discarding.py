"""The operations that throw bytes away: reset, cancel, and removing files."""

import asyncio
from collections.abc import Sequence

from towline.postprocess.disposal import dispose
from towline.queue.model import Item
from towline.queue.pacing import in_turns
from towline.queue.queue import Queue
from towline.queue.status import Status
from towline.retry import History


async def reset(queue: Queue, items: Sequence[Item]) -> None:
    """Start again from nothing. A finished file stays, and the new copy gets a name of its own."""
    items = [item for item in items if item.allows("reset")]
    async for item in in_turns(queue.running_last(items)):
        queue.pause(item)
    async for item in in_turns(items):
        await queue.release_files(item)
        if item.allows("reset") and item.id not in queue.scheduler.attempts:
            _forget_progress(item)
            queue.catalog.rename(item, item.listed_name)
            item.path = item.verified = item.finished_at = item.handoff = item.served_name = item.unpacking = None
            queue.scheduler.enqueue(item)


async def cancel(queue: Queue, items: Sequence[Item]) -> None:
    """Skip what is unfinished, and delete its bytes."""
    async for item in in_turns(queue.running_last(items)):
        queue.skip(item)
    async for item in in_turns(items):
        if item.status is Status.SKIPPED:
            await queue.release_files(item)
        if item.status is Status.SKIPPED and not item.path:  # Still: it may have finished or been resumed meanwhile.
            _forget_progress(item)
            queue.catalog.changed(item)


def _forget_progress(item: Item) -> None:
    item.held, item.history = [], History()
    item.working_name = item.error = item.error_kind = None
    item.start_over = item.refresh_link = False


async def remove_with_files(queue: Queue, items: Sequence[Item]) -> dict[Item, str]:
    """Finished files go to the trash. An item whose file cannot go there stays, and is returned with the cause."""
    finished = {item for item in items if item.path}
    for item in finished & queue.finisher.held:
        queue.pause(item)
    await queue.remove([item for item in items if item not in finished])
    # These include any that finished while they were being removed.
    problems = await asyncio.to_thread(_trash, [item for item in items if item.path or item.corrupt_copy])
    await queue.remove([item for item in finished if item not in problems])
    return problems


def _trash(items: list[Item]) -> dict[Item, str]:
    outcomes = {item: dispose(filter(None, (item.path, item.corrupt_copy)), trash=True) for item in items}
    return {item: f"its file {problem}" for item, problem in outcomes.items() if problem}
