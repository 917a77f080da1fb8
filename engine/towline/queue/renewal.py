"""Gives a stuck item a fresh link or fresh cookies, but only once they are seen to lead to its file."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from towline.errors import DownloadError
from towline.links import Link, clean_headers, origin_of
from towline.pipeline import GLANCE_BYTES
from towline.queue.model import Item, is_masked
from towline.queue.queue import Queue
from towline.sources.base import Identity, Reply
from towline.transfer import checkpoint
from towline.transfer.destination import checkpoint_path, part_path
from towline.transfer.identity import may_join, vouched_for
from towline.transfer.pages import is_page
from towline.transfer.spans import Spans


async def find_waiting(queue: Queue, reply: Reply, name: str, expected: Item | None) -> Item | None:
    """The item that this reply can go on with. `expected` is the one whose page the user was sent to."""
    if expected and expected.wants_link and await _is_its_file(expected, reply, likely=True):
        return expected
    size, items = reply.identity.size, queue.catalog.items.values()
    for item in [item for item in items if item.bytes_total == size and item.held and item.wants_link]:
        if await _is_its_file(item, reply, likely=item.name == name):
            return item
    return None


def attach(queue: Queue, item: Item, click: Item) -> None:
    queue.replace_link(item, click.link)
    item.refresh_link, item.click = False, True
    item.page_url, item.cookie_store = click.page_url or item.page_url, click.cookie_store
    if item.held:
        item.chosen_name = item.name
    elif not item.chosen_name:
        queue.catalog.rename(item, click.name)
        item.chosen_name = click.chosen_name


def addresses(item: Item) -> list[str]:
    """What a browser needs in order to choose cookies, which is not the query."""
    return [url.partition("?")[0] for url in (item.link.url, item.link.final_url) if url]


async def try_cookies(queue: Queue, item: Item, cookies: Mapping[str, str]) -> bool:
    """`cookies` are by address. Whether they brought the file back."""
    stale, headers = item.link, dict(item.link.headers)
    for address in addresses(item):
        if cookie := cookies.get(address):
            headers[origin_of(address)] = stale.headers_for(address) | clean_headers({"Cookie": cookie})
    if headers == stale.headers or is_masked(stale.url) or not item.wants_link:
        return False
    # From the start, since it is there that a login earns a new address.
    for link in {url: replace(stale, headers=headers, final_url=url) for url in (None, stale.final_url)}.values():
        if await _leads_to_file(queue, item, link) and item.wants_link and item.link is stale:
            queue.replace_link(item, link)
            return True
    return False


async def _leads_to_file(queue: Queue, item: Item, link: Link) -> bool:
    try:
        async with queue.engine.glance(link) as reply:
            return not await is_page(reply, item.name) and await _is_its_file(item, reply, likely=True)
    except DownloadError:
        return False


async def _is_its_file(item: Item, reply: Reply, *, likely: bool) -> bool:
    """`likely` says that there is other evidence, which a server without validators makes necessary."""
    if not item.held:
        return likely
    kept = await asyncio.to_thread(_read_kept, item)
    if kept is None or not reply.ranges:
        return False
    ours, opening = kept
    if ours.size != reply.identity.size or not may_join(ours, reply.identity, checksum_known=bool(item.checksum)):
        return False
    vouched = vouched_for(ours, reply.identity) or (likely and bool(opening))
    return vouched and await reply.peek(len(opening)) == opening


def _read_kept(item: Item) -> tuple[Identity, bytes] | None:
    target = Path(item.folder, item.working_name or item.name)
    try:
        if record := checkpoint.load(checkpoint_path(target)):
            with part_path(target).open("rb") as part:
                return record.identity, part.read(min(GLANCE_BYTES, Spans(record.held).prefix))
    except OSError:
        pass
    return None
