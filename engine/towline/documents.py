"""Tells a file from a document that names files: a Metalink, a stream's manifest, or a video site's page."""

import asyncio
import os
from dataclasses import replace
from enum import Enum, auto

from towline.errors import DownloadError, ErrorKind, InvalidInput
from towline.links import Link, is_web, name_in, scheme_of
from towline.listing import ManyFiles, Member
from towline.sources.base import Reply
from towline.transfer.job import Job
from towline.transfer.pages import BINARY_NAME, HTML_TYPES
from towline.units import KIB


class Kind(Enum):
    METALINK = auto()
    MANIFEST = auto()
    PAGE = auto()


_BY_TYPE = {
    "application/metalink4+xml": Kind.METALINK,
    "application/dash+xml": Kind.MANIFEST,
    "application/vnd.apple.mpegurl": Kind.MANIFEST,
    "application/x-mpegurl": Kind.MANIFEST,
    "audio/mpegurl": Kind.MANIFEST,
    "audio/x-mpegurl": Kind.MANIFEST,
}
_BY_SUFFIX = {".meta4": Kind.METALINK, ".m3u8": Kind.MANIFEST, ".mpd": Kind.MANIFEST}
_ASKED_AS = _BY_SUFFIX | {".html": Kind.PAGE, ".htm": Kind.PAGE}
_MANIFEST_MARKS = (b"#EXT-X-", b"<MPD")


def kind_of(reply: Reply) -> Kind | None:
    """What its type or name says that it is."""
    labelled = _BY_TYPE.get(reply.content_type) or _BY_SUFFIX.get(_suffix(reply.name or name_in(reply.address)))
    return labelled or (Kind.PAGE if reply.content_type in HTML_TYPES and not reply.name else None)


def is_metalink(reply: Reply) -> bool:
    return kind_of(reply) is Kind.METALINK


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


async def recognise(link: Link, job: Job, reply: Reply) -> None:
    """Raise ManyFiles for such a document, unless it was asked for under a name of its own kind."""
    kind = kind_of(reply)
    if kind is None or (not job.click and kind is _ASKED_AS.get(_suffix(job.name or ""))):
        return
    if kind is Kind.METALINK:
        members = await _read_metalink(reply)
        if job.on_answer:  # A hand-off waits here for the browser's decision.
            await job.on_answer(reply)
        title = os.path.splitext(reply.name or name_in(reply.address))[0]
        raise ManyFiles(title, [member._replace(link=member.link.knowing([link])) for member in members])
    if job.click or not is_web(link.url):
        return
    if await (_is_manifest(reply) if kind is Kind.MANIFEST else _is_video_page(link, job, reply)):
        raise ManyFiles("", [Member(replace(link, media="best"))])


async def _is_manifest(reply: Reply) -> bool:
    start = await reply.peek(4 * KIB)
    return any(mark in start for mark in _MANIFEST_MARKS)


async def _is_video_page(link: Link, job: Job, reply: Reply) -> bool:
    # A file's link that has expired can lead to such a site's front page.
    if job.working_name or BINARY_NAME.search(name_in(link.url)):
        return False
    from towline.media.pages import has_extractor

    return await asyncio.to_thread(lambda: any(map(has_extractor, {link.url, reply.address})))


async def _read_metalink(reply: Reply) -> list[Member]:
    from towline import metalink

    data = await reply.peek(metalink.MAX_BYTES + 1)
    try:
        return [_without_ssh(member) for member in metalink.parse(data)]
    except InvalidInput as error:
        raise DownloadError(ErrorKind.UNSUPPORTED, f"The Metalink cannot be used: {error}.") from None


def _without_ssh(member: Member) -> Member:
    """A server's document may not make Towline log in anywhere with the user's SSH keys."""
    urls = [url for url in (member.link.url, *member.link.mirrors) if scheme_of(url) != "sftp"]
    if not urls:
        raise InvalidInput("it names only SFTP servers; save it, and add the file")
    return member._replace(link=replace(member.link, url=urls[0], mirrors=tuple(urls[1:])))
