"""Waiting for an event, but not for ever."""

import asyncio
import contextlib


async def wait_at_most(event: asyncio.Event, seconds: float | None) -> bool:
    """Whether the event is set."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
