"""Long walks through the queue that leave transfers their turn on the loop."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

TURN = 500
_T = TypeVar("_T")


async def in_turns(values: Iterable[_T]) -> AsyncIterator[_T]:
    for count, value in enumerate(list(values), 1):
        yield value
        if count % TURN == 0:
            await asyncio.sleep(0)
