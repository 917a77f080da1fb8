"""Finds the links of a batch that are already queued or finished.

They are matched by a hash of the whole link, since a finished item no longer has its secret part.
"""

import asyncio
import os
from collections.abc import Sequence
from typing import NamedTuple

from towline.queue.catalog import Catalog
from towline.queue.intake import Place, file_name
from towline.queue.model import Item, Request
from towline.queue.pacing import in_turns
from towline.queue.status import Status
from towline.transfer.transfer import link_key


class Duplicate(NamedTuple):
    status: Status
    path: str
    """Of the file, or of what it will be."""
    item: Item | None
    """None if it is only in the history, or earlier in the same batch."""
    same_file: bool
    """In the same folder and not asked for under another name, so fetching it again would gain nothing."""


async def find_duplicates(catalog: Catalog, requests: Sequence[Request], place: Place) -> dict[int, Duplicate]:
    """By index in `requests`. A finished download whose file is gone does not count."""
    hashes = [link_key(request.link.url) async for request in in_turns(requests)]
    finished = [(hash, item.path) for hash in set(hashes) for item in catalog.by_link.get(hash, ()) if item.path]

    def still_there() -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for hash, path in finished + (catalog.store.finished_paths(hashes) if catalog.store else []):
            if os.path.exists(path):
                paths.setdefault(hash, []).append(path)
        return paths

    on_disk, found = await asyncio.to_thread(still_there), {}
    in_batch: dict[str, set[str]] = {}
    async for index, (request, hash) in in_turns(enumerate(zip(requests, hashes, strict=True))):
        folder, name, paths = str(place.folder_for(request)), file_name(request), on_disk.get(hash, [])
        earlier: list[tuple[Status, str, Item | None]] = [
            (item.status, item.path or os.path.join(item.folder, item.name), item)
            for item in catalog.by_link.get(hash, ())
            if not item.path or item.path in paths
        ]
        earlier += [(Status.COMPLETED, path, None) for path in paths]
        earlier += [(Status.QUEUED, path, None) for path in in_batch.get(hash, ())]
        for status, path, item in earlier:
            known_as = (os.path.basename(path), item and item.chosen_name)
            same_file = os.path.dirname(path) == folder and (not request.name or name in known_as)
            if same_file or index not in found:
                found[index] = Duplicate(status, path, item, same_file)
            if same_file:
                break
        else:
            in_batch.setdefault(hash, set()).add(os.path.join(folder, name))
    return found
