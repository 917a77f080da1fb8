"""One attempt at a link that was asked for as media: a manifest, a page, or after all an ordinary file."""

import asyncio
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from towline.links import Link, redact
from towline.media import mp4, naming, qualities, ranges
from towline.media.ffmpeg import Runner, Tools, tools_for
from towline.media.joining import Joiner
from towline.media.layout import Layout
from towline.media.naming import Names
from towline.media.offers import Offer, all_of, find_offer, load_track
from towline.media.qualities import Quality
from towline.media.stream import JOURNAL_TYPE, Stream
from towline.media.web import Web, impostor
from towline.sources.http.client import HttpClient
from towline.transfer.destination import Destination, scratch_path
from towline.transfer.hashing import Hasher
from towline.transfer.job import Commons, Job
from towline.transfer.partfile import PartFile
from towline.transfer.spans import Span
from towline.transfer.transfer import Transfer, link_key


class MediaJob(Transfer):
    def __init__(self, client: HttpClient, link: Link, job: Job, commons: Commons, connect_timeout: float) -> None:
        self._web = Web(client, commons.hosts, link, job.answer_timeout, connect_timeout)
        super().__init__(self._web.entry, job, commons)
        self._stream: Stream | None = None

    @property
    def link(self) -> Link:
        """Still the page's, when `source` has become the file that it names."""
        return self._web.entry.link

    @property
    def held(self) -> list[Span] | None:
        if self.source is not self._web.entry or self.set_aside:
            return super().held
        return self._stream.held if self._stream else None

    async def _download(self, destination: Destination) -> None:
        url = self.link.url
        if offer := await find_offer(self._web, self.job.on_answer):
            if self._holds_a_file(destination):
                raise impostor(url, "the file")
            quality = qualities.pick(offer.qualities, self.link.media or "best")
            names = Names(self.job.name, naming.stem_for(offer.title, offer.stated_name, url))
            if not quality.file:
                await self._download_stream(destination, offer, quality, names)
                return
            url, self.job.name = quality.file, names.with_extension(quality.media[0].extension)
        self.source = self._web.part(url)
        self.source.reached = True
        destination.checkpoint = replace(destination.checkpoint, place=link_key(redact(url)))
        await super()._download(destination)

    def _holds_a_file(self, destination: Destination) -> bool:
        """This very link once gave an ordinary file, and some of its bytes are here."""
        kept = destination.checkpoint
        ordinary = bool(kept.held) and kept.identity.content_type != JOURNAL_TYPE
        return ordinary and kept.place == link_key(redact(self.link.url)) and not self.job.start_over

    async def _download_stream(self, destination: Destination, offer: Offer, quality: Quality, names: Names) -> None:
        web = self._web
        tracks = await all_of(load_track(web, offer, each) for each in (*quality.media, *quality.subtitles))
        tools = await asyncio.to_thread(tools_for, quality, tracks)
        names = names._replace(allowed=naming.containers_for(quality)) if tools else names
        self.name = names.with_extension(naming.extension(quality, tracks, tools))
        layout = await asyncio.to_thread(Layout, await all_of(ranges.fit(web, track) for track in tracks))
        stream = self._stream = Stream(web, self.job, self.limit, layout, destination, self._disk)
        await stream.take_up(self.name)
        if destination.finished:
            return
        self._progress = stream
        self.job.on_change()
        await stream.fetch()
        stream.verifying = True
        self.job.on_change()
        await self._join_and_finish(destination, stream, quality, tools, names)

    async def _join_and_finish(
        self, destination: Destination, stream: Stream, quality: Quality, tools: Tools | None, names: Names
    ) -> None:
        runner, fragments = Runner(tools, await self._disk.run(self._make_scratch)), destination.part

        def join() -> str:
            path, name = _make_file(Joiner(quality, stream.tally, stream.journal, runner), quality, tools, names)
            joined = PartFile.lock(path)
            assert joined
            # This is what gets the final name. The fragments stay until that is on record, as the checkpoint does.
            destination.part = joined
            return name

        def tidy() -> None:
            if destination.part is not fragments:
                joined, destination.part = destination.part, fragments
                joined.close()
            shutil.rmtree(runner.folder.parent, ignore_errors=True)

        try:
            name, expected, found = await self._disk.run(join), self.job.checksum, None
            size = destination.part.length
            if expected:
                hasher = Hasher(destination.part.path, expected.algorithm)
                await self._disk.run(hasher.read_to, size)
                found = hasher.result
            await self._finish(destination, name, size, expected, found)
        finally:
            runner.stop()
            await asyncio.shield(self._disk.run(tidy))

    def _make_scratch(self) -> Path:
        scratch = scratch_path(self.job.folder, self.job.key)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(exist_ok=True)
        # A killed Towline's ffmpeg may still be writing, so each attempt has a folder of its own.
        return Path(tempfile.mkdtemp(dir=scratch))


def _make_file(joiner: Joiner, quality: Quality, tools: Tools | None, names: Names) -> tuple[Path, str]:
    """The joined file and the name that it should get, which only its contents can settle."""
    if not tools:
        path, format = joiner.concatenate()
        extension = quality.extension if format == "mp4" else naming.RAW_EXTENSIONS.get(format, format)
        return path, names.with_extension(extension)
    if not joiner.fits(names.with_extension(quality.extension).rpartition(".")[2].lower()):
        names = names._replace(allowed=())
    name, as_sound = names.with_extension(quality.extension), names.with_extension("m4a")
    path = joiner.join(name.rpartition(".")[2].lower())
    only_sound = quality.extension == "mp4" and name != as_sound and not mp4.describe(path).pictures
    return path, as_sound if only_sound else name
