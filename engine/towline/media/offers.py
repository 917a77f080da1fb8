"""From a link to the qualities behind it, and from a quality to its fragments."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from towline.errors import DownloadError
from towline.links import name_in
from towline.media import hls, pages
from towline.media.model import Rendition, Track
from towline.media.qualities import Quality, with_subtitles
from towline.media.web import Web, impostor
from towline.sources.base import Reply
from towline.transfer.pages import HTML_TYPES
from towline.units import KIB, MIB

MAX_MANIFEST_BYTES = 32 * MIB
_SNIFF_BYTES = 4 * KIB
_MPD = re.compile(rb"(\xef\xbb\xbf)?(\s|<\?[^>]*>|<!--.*?-->)*+<(!DOCTYPE )?(\w+:)?MPD[\s>]", re.DOTALL)
_T = TypeVar("_T")


@dataclass(slots=True)
class Offer:
    qualities: list[Quality]
    title: str | None = None
    stated_name: str = ""
    """The manifest's file name."""
    variables: dict[str, str] = field(default_factory=dict, repr=False)


async def find_offer(web: Web, on_answer: Callable[[Reply], Awaitable[None]] | None = None) -> Offer | None:
    """None where the link is an ordinary file."""
    try:
        async with web.open(web.link.url) as reply:
            if on_answer:
                await on_answer(reply)
            start = await web.peek(reply, _SNIFF_BYTES)
            if is_manifest := hls.is_playlist(start) or bool(_MPD.match(start)):
                data = await web.read(reply, MAX_MANIFEST_BYTES, "manifest")
    except DownloadError as error:
        # A site may turn us away and still answer its extractor.
        if error.status is None or not await asyncio.to_thread(pages.has_extractor, web.link.url):
            raise
    else:
        if is_manifest:
            offer = await asyncio.to_thread(_read_manifest, data, reply.address)
            offer.stated_name, web.has_manifest = reply.name or name_in(web.link.url), True
            return offer
        if name_in(web.link.url).lower().endswith((".m3u8", ".mpd")):
            raise impostor(reply.address, "the stream's manifest")
        if reply.content_type not in HTML_TYPES and not start.lstrip().startswith((b"<", b"{")):
            return None
    return await _offer_on_page(web)


async def _offer_on_page(web: Web) -> Offer:
    page = await pages.resolve(web)
    web.has_manifest = True
    if not page.manifest:
        return Offer(page.qualities, page.title)
    data, url = await _fetch(web, page.manifest)
    offer, beside = await asyncio.to_thread(_read_manifest, data, url), page.qualities[0].subtitles
    offered = [with_subtitles(quality.media, quality.subtitles or beside) for quality in offer.qualities]
    return replace(offer, qualities=offered, title=page.title)


def _read_manifest(data: bytes, url: str) -> Offer:
    if hls.is_playlist(data):
        return Offer(hls.read_qualities(data, url), variables=hls.variables(data, url, {}))
    from towline.media import dash

    return Offer(dash.read_qualities(data, url))


async def load_track(web: Web, offer: Offer, rendition: Rendition) -> Track:
    if not isinstance(rendition.contents, str):
        return Track(rendition, await asyncio.to_thread(rendition.contents))
    data, url = await _fetch(web, rendition.contents)
    if not hls.is_playlist(data):
        raise impostor(url, "a playlist")
    return Track(rendition, await asyncio.to_thread(hls.read_sections, data, url, offer.variables))


async def _fetch(web: Web, url: str) -> tuple[bytes, str]:
    """A manifest, and the address that those in it are relative to."""
    async with web.open(url) as reply:
        return await web.read(reply, MAX_MANIFEST_BYTES, "manifest"), reply.address


async def all_of(steps: Iterable[Awaitable[_T]]) -> list[_T]:
    """Side by side. The first failure ends the others."""
    tasks = [asyncio.ensure_future(step) for step in steps]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
