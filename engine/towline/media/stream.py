"""One attempt at one stream: take up earlier fragments, fetch the rest, join, rename."""

import asyncio
import contextlib
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from towline.errors import DownloadError, ErrorKind
from towline.links import redact
from towline.media import mp4, naming, ranges
from towline.media.fetching import Pulse, cut_short
from towline.media.ffmpeg import Runner, Tools, tools_for
from towline.media.joining import Joiner
from towline.media.journal import Journal
from towline.media.layout import Layout, Tally
from towline.media.offers import Offer, all_of, load_track
from towline.media.qualities import Quality
from towline.media.swarm import Swarm
from towline.media.web import Web
from towline.sources.base import Identity
from towline.transfer.checkpoint import Finished
from towline.transfer.destination import Destination, clean_up, scratch_path
from towline.transfer.hashing import Hasher
from towline.transfer.identity import file_changed
from towline.transfer.job import Commons, Job, Segment
from towline.transfer.keeper import CHECKPOINT_INTERVAL
from towline.transfer.partfile import PartFile
from towline.transfer.probe import no_answer
from towline.transfer.ratelimit import RateLimit
from towline.transfer.spans import Span, Spans
from towline.transfer.transfer import link_key
from towline.transfer.writer import DiskThread

_JOURNAL_TYPE = "application/x-towline-fragments"
_FIRST_CHECKPOINT = 0.05
# Fragments have no validator in common, so after this long one of the first is compared again.
RECHECK_AFTER_SECONDS = 30


class Stream:
    """It reports as `Transfer` does."""

    def __init__(self, web: Web, job: Job, commons: Commons) -> None:
        self.job = job
        self.limit = RateLimit(job.speed_limit, commons.speed_limit)
        self.name: str | None = None
        self.set_aside: Path | None = None
        self.held: list[Span] | None = None
        self.answered = self.verifying = False
        self.replaceable = True
        self._web, self._commons = web, commons
        self._place = link_key(redact(web.link.url))
        self._disk, self._flusher = DiskThread(job.folder), DiskThread(job.folder)
        self._destination: Destination | None = None
        self._swarm: Swarm | None = None

    @property
    def working_name(self) -> str | None:
        target: Path | None = getattr(self._destination, "target", None)
        return target.name if target else None

    @property
    def finished(self) -> Finished | None:
        return self._destination.finished if self._destination else None

    @property
    def size(self) -> int | None:
        """An estimate, until the last fragment is in."""
        if not self._swarm or (self._tally.count_left and not self._tally.bytes_left):
            return None
        return max(self.bytes_received, self._tally.bytes + self._tally.bytes_left)

    @property
    def bytes_received(self) -> int:
        return self._tally.bytes + sum(received for _, received in self._swarm.active) if self._swarm else 0

    @property
    def speed(self) -> float:
        return self._swarm.meter.speed if self._swarm and not self.verifying else 0

    def segments(self) -> list[Segment]:
        return self._tally.segments(self._swarm.active) if self._swarm else []

    async def reopen(self) -> None:
        """Before any request, since a crash may have left the file finished."""
        job = self.job
        folder = await self._commons.folder(job.folder)
        self._destination = Destination(folder, job.key, self._place)
        if name := job.working_name or folder.unfinished.get(job.key):
            await self._disk.run(self._destination.reopen, name)

    @property
    def holds_a_file(self) -> bool:
        """This very link once gave an ordinary file, and some of its bytes are here."""
        kept = self._destination and self._destination.checkpoint
        ordinary = kept and kept.held and kept.identity.content_type != _JOURNAL_TYPE
        return bool(kept and ordinary and kept.place == self._place and not self.job.start_over)

    async def close(self) -> None:
        await self._flusher.close()
        await self._disk.close(self._destination.close if self._destination else lambda: None)

    async def clean_up(self) -> None:
        if destination := self._destination:
            await destination.folder.later(partial(clean_up, destination.target, self.job.key))

    async def download(self, offer: Offer, quality: Quality) -> None:
        web, destination = self._web, self._destination
        assert destination
        tracks = await all_of(load_track(web, offer, each) for each in (*quality.media, *quality.subtitles))
        tools = await asyncio.to_thread(tools_for, quality, tracks)
        stem = naming.stem_for(offer.title, offer.stated_name, web.link.url)
        name_as = partial(
            naming.file_name, self.job.name, stem, allowed=naming.containers_for(quality) if tools else ()
        )
        self.name = name_as(naming.extension(quality, tracks, tools))
        self._layout = await asyncio.to_thread(Layout, await all_of(ranges.fit(web, track) for track in tracks))
        await self._disk.run(self._claim, destination, self.name)
        if destination.finished:
            return
        await self._fetch(destination)
        self.verifying = True
        self.job.on_change()
        runner = Runner(tools, await self._disk.run(self._make_scratch))
        try:
            await self._disk.run(self._finish, destination, quality, tools, runner, name_as)
        finally:
            runner.stop()
            await asyncio.shield(self._disk.run(shutil.rmtree, runner.folder.parent, ignore_errors=True))

    # Earlier fragments

    def _claim(self, destination: Destination, name: str) -> None:
        """On the disk thread."""
        identity = Identity(etag=f'"{self._layout.fingerprint()}"', content_type=_JOURNAL_TYPE)
        if not destination.claimed:
            destination.claim(name, identity if self.job.adopt else None)
        if destination.finished:
            return
        if self.job.start_over or destination.checkpoint.identity != identity:
            destination.forget_bytes()
        destination.checkpoint.identity = identity
        self._journal, self._tally = Journal(destination.part), Tally(self._layout)
        flushed = Spans(destination.checkpoint.held).prefix
        for number, blocks in self._journal.recover(flushed, len(self._layout.fragments)).items():
            self._tally.add(number, blocks)
        if self._journal.end < flushed:
            destination.rewrite(replace(destination.checkpoint, held=list(Spans([(0, self._journal.end)]))))
        if self._journal.end < destination.part.length:
            destination.part.truncate(self._journal.end)

    def _witnesses(self) -> list[int]:
        """For each track, a fragment that we hold. The largest, since black pictures and silence are alike anywhere."""
        held = self._tally.blocks
        candidates = ([number for number in numbers if held.get(number)] for numbers in self._layout.numbers)
        return [
            max(numbers, key=lambda number: (self._layout.fragments[number].seconds > 0, held[number][0].length))
            for numbers in candidates
            if numbers
        ]

    async def _still_the_same(self, swarm: Swarm, numbers: list[int]) -> bool:
        return all(await all_of(self._begins_as_before(swarm, number) for number in numbers))

    async def _begins_as_before(self, swarm: Swarm, number: int) -> bool:
        fragment = self._layout.fragments[number]
        ours = await self._disk.run(next, self._journal.read(self._tally.blocks[number]))
        pulse = Pulse()
        pieces = swarm.fetcher.pieces(fragment, self._layout.kind_of(number), pulse)
        async with contextlib.aclosing(pieces):
            first = asyncio.ensure_future(anext(pieces))
            try:
                while not (await asyncio.wait([first], timeout=CHECKPOINT_INTERVAL))[0]:
                    if pulse.silence(time.monotonic()) > self.job.answer_timeout:
                        raise no_answer(self._web.part(fragment.url))
            finally:
                first.cancel()
                await asyncio.wait([first])
        theirs = first.result().data
        if not pulse.framed and theirs != ours and ours.startswith(theirs):
            raise cut_short(fragment)
        return theirs == ours

    # The rest

    async def _fetch(self, destination: Destination) -> None:
        swarm = self._new_swarm()
        try:
            if not await self._still_the_same(swarm, self._witnesses()):
                await swarm.fetcher.close()
                await self._disk.run(destination.forget_bytes)
                await self._disk.run(self._claim, destination, self.name or "")
                swarm = self._new_swarm()
            self._swarm, self.answered, self.held = swarm, True, self._tally.held
            self.job.on_change()
            await self._fill(destination, swarm)
        except DownloadError as error:
            if error.kind is ErrorKind.UNSUPPORTED:  # Only its fragments showed DRM. They are of no use.
                await self._disk.run(destination.forget_bytes)
                self.held = []
            raise
        finally:
            await swarm.fetcher.close()

    def _new_swarm(self) -> Swarm:
        return Swarm(self._web, self.job, self.limit, self._layout, self._tally, self._journal, self._disk)

    async def _fill(self, destination: Destination, swarm: Swarm) -> None:
        loop = asyncio.get_running_loop()
        early: list[int] = []
        began, fetching = loop.time(), asyncio.create_task(swarm.run())
        try:
            while not (await asyncio.wait([fetching], timeout=CHECKPOINT_INTERVAL if early else _FIRST_CHECKPOINT))[0]:
                await self._save(destination)
                early = early or self._witnesses()[:1]
        finally:
            fetching.cancel()
            await asyncio.wait([fetching])
            # The failure that ended the attempt is the one to report.
            with contextlib.suppress(DownloadError):
                await self._save(destination)
        fetching.result()
        if loop.time() - began > RECHECK_AFTER_SECONDS:
            same = True
            with contextlib.suppress(DownloadError):  # Its address may have expired, which shows nothing.
                same = await self._still_the_same(swarm, early)
            if not same:
                raise file_changed()

    async def _save(self, destination: Destination) -> None:
        held, end = self._tally.held, self._journal.end

        def save() -> None:
            destination.part.flush()
            destination.save(replace(destination.checkpoint, held=[(0, end)]))

        if held and end > Spans(destination.checkpoint.held).prefix:
            await self._flusher.run(save)
        self.held = held
        self.job.on_change()

    # The file

    def _make_scratch(self) -> Path:
        scratch = scratch_path(self.job.folder, self.job.key)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(exist_ok=True)
        # A killed Towline's ffmpeg may still be writing, so each attempt has a folder of its own.
        return Path(tempfile.mkdtemp(dir=scratch))

    def _finish(
        self,
        destination: Destination,
        quality: Quality,
        tools: Tools | None,
        runner: Runner,
        name_as: Callable[[str], str],
    ) -> None:
        """On the disk thread."""
        joiner = Joiner(quality, self._layout, self._tally, self._journal, runner)
        if tools:
            name = name_as(quality.extension)
            path = joiner.join(name.rpartition(".")[2].lower())
            if quality.extension == "mp4" and name_as("m4a") != name and not mp4.has_pictures(path):
                name = name_as("m4a")
        else:
            path, format = joiner.concatenate()
            name = name_as(quality.extension if format == "mp4" else naming.RAW_EXTENSIONS.get(format, format))
        joined, fragments, expected = PartFile.lock(path), destination.part, self.job.checksum
        assert joined
        # The fragments stay until the result is on record, as the checkpoint does.
        destination.part = joined
        try:
            if expected:
                (hasher := Hasher(path, expected.algorithm)).read_to(joined.length)
                if hasher.result != expected:
                    self.set_aside, self.held = destination.set_aside(name), []
                    problem = f"The file's {expected.algorithm} checksum is {hasher.result.value}, not the one given."
                    raise DownloadError(
                        ErrorKind.FILE_CORRUPT, f"{problem} This copy is kept as {self.set_aside.name}."
                    )
            runner.check()
            destination.finish(name, joined.length, f"{expected.algorithm}, as given" if expected else None)
        finally:
            destination.part = fragments
            joined.close()
