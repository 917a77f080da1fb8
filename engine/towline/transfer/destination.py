"""A download's place in its folder, from choosing a free name to the final rename. Its plain calls block."""

import asyncio
import contextlib
import itertools
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from towline.errors import DownloadError, ErrorKind
from towline.sources.base import Identity
from towline.system import files
from towline.transfer import checkpoint as checkpoints
from towline.transfer import smallfile
from towline.transfer.checkpoint import Checkpoint, Finished
from towline.transfer.folder import SMALL_PART, Folder
from towline.transfer.identity import vouched_for
from towline.transfer.names import MAX_NAME_BYTES, numbered
from towline.transfer.partfile import PartFile

_PART_SUFFIX = ".part"
_CORRUPT_SUFFIX = ".corrupt"
# Leaves room for the checkpoint's suffixes. The finished file gets its full name.
WORKING_NAME_BYTES = 230


def checkpoint_path(target: Path) -> Path:
    return Path(f"{target}{checkpoints.SUFFIX}")


def part_path(target: Path) -> Path:
    return Path(f"{target}{_PART_SUFFIX}")


def scratch_path(folder: Path, link: str) -> Path:
    """The hidden folder in which a stream is joined."""
    return folder / f".{link}.towline-join"


def corrupt_name(name: str, number: int = 0) -> str:
    """What a file is kept as when it fails its checksum."""
    return numbered(name, number, MAX_NAME_BYTES - len(_CORRUPT_SUFFIX)) + _CORRUPT_SUFFIX


def free_paths(
    folder: Path, naming: Callable[[int], str], numbers: Iterable[int] | None = None, own: Path | None = None
) -> Iterator[Path]:
    """The numbered names that no file has, and that no download is working under, apart from the caller's `own`."""
    for number in numbers or itertools.count():
        path = folder / naming(number)
        if not os.path.lexists(path) and (path == own or not os.path.lexists(checkpoint_path(path))):
            yield path


def clean_up(target: Path, link: str) -> None:
    """Remove the part file and checkpoint at a working name, unless they are another download's or in use."""
    if SMALL_PART.fullmatch(target.name):
        target.unlink(missing_ok=True)
        return
    found = checkpoints.load(checkpoint_path(target))
    if found is None or found.link != link:
        return
    if os.path.lexists(part_path(target)):
        part = PartFile.lock(part_path(target))
        if part is None:
            return
        part.close()
        part.path.unlink()
    shutil.rmtree(scratch_path(target.parent, link), ignore_errors=True)
    checkpoints.delete(checkpoint_path(target))


def _is_odd(path: Path) -> bool:
    """A symbolic link, a folder or a pipe is nothing that Towline made."""
    try:
        return not stat.S_ISREG(os.lstat(path).st_mode)
    except FileNotFoundError:
        return False


class Destination:
    target: Path
    """The working name: the part file's and the checkpoint's, without their suffixes."""
    part: PartFile

    def __init__(self, folder: Folder, link: str, place: str) -> None:
        self.checkpoint = Checkpoint(link, place)
        self.claimed = False
        self.finished: Finished | None = None
        self.folder = folder

    def reopen(self, name: str) -> None:
        """Take up this link's earlier work under a working name, if it is there."""
        target = self.folder.path / name
        if SMALL_PART.fullmatch(name):
            self.target, self.finished = target, smallfile.recover(target)
        elif (found := checkpoints.load(checkpoint_path(target))) and found.link == self.checkpoint.link:
            self._take(target, None)
        else:
            os.stat(self.folder.path)  # A vanished folder is not a lost checkpoint.

    async def save_small(self, name: str, data: bytes, verified: str | None) -> None:
        """Finish without a part file, if that works here."""
        folder, link = self.folder, self.checkpoint.link
        loop = asyncio.get_running_loop()
        saving = loop.run_in_executor(folder.small_file_threads, smallfile.save, folder, link, name, data, verified)
        try:
            await asyncio.shield(saving)
        finally:
            # Even when cancelled: the file may have its name by now.
            if finished := await saving:
                self.target, self.finished = folder.path / smallfile.hidden_name(link), finished
                await folder.later()

    def claim(self, name: str, adoptable: Identity | None) -> None:
        """Take the first free working name. `adoptable` allows taking over the same file from an expired link."""
        for number in self.folder.numbers(name):
            if self._take(self.folder.path / numbered(name, number, WORKING_NAME_BYTES), adoptable):
                return

    def _take(self, target: Path, adoptable: Identity | None) -> bool:
        record, link = checkpoint_path(target), self.checkpoint.link
        recorded = os.path.lexists(record)
        found = checkpoints.load(record) if recorded else None
        if found and not self._is_ours(found, adoptable):
            return False
        if found and found.finished and self._is_there(found.finished):
            self.target, self.finished = target, found.finished
            return True
        if not found and os.path.lexists(target):
            return False
        if _is_odd(part_path(target)) or (recorded and _is_odd(record)):
            return False
        part = PartFile.lock(part_path(target))
        if part is None:
            if found and found.link == link:
                raise DownloadError(ErrorKind.FILE_LOCKED, f"Another Towline is already downloading {target.name}.")
            return False
        # Look again, now that nobody else can change it.
        found = checkpoints.load(record)
        somebody_elses = not self._is_ours(found, adoptable) if found else part.length and not recorded
        if somebody_elses:
            part.close()
            return False
        self.target, self.part, self.claimed = target, part, True
        if found:
            self._continue_from(found)
        else:
            self._begin()
        return True

    def _begin(self) -> None:
        try:
            checkpoints.create(checkpoint_path(self.target), self.checkpoint)
        except OSError:  # A full disk. Without a checkpoint, nothing would later know these names as ours.
            self.claimed = False
            self.part.close()
            self.part.path.unlink()
            checkpoints.delete(checkpoint_path(self.target))
            raise
        if self.part.length:
            self.part.truncate(0)

    def _is_ours(self, found: Checkpoint, adoptable: Identity | None) -> bool:
        if found.link == self.checkpoint.link:
            return True
        same_place = found.place == self.checkpoint.place and not found.finished
        return bool(
            adoptable
            and same_place
            and found.identity.size == adoptable.size
            and vouched_for(found.identity, adoptable)
        )

    def _is_there(self, finished: Finished) -> bool:
        try:
            found = os.stat(self.folder.path / finished.name)
        except FileNotFoundError:
            return False
        return (found.st_size, found.st_mtime_ns) == (finished.size, finished.modified_ns)

    def _continue_from(self, found: Checkpoint) -> None:
        """Trust no byte beyond the part file's end, and say so on disk before it is pre-sized again."""
        length = self.part.length
        held = [(start, min(end, length)) for start, end in found.held if start < length]
        seams = [seam for seam in found.seams if seam.end < length]
        self.checkpoint = replace(found, link=self.checkpoint.link, held=held, seams=seams, finished=None)
        if self.checkpoint != found:
            self.rewrite(self.checkpoint)

    def save(self, checkpoint: Checkpoint) -> None:
        checkpoints.save(checkpoint_path(self.target), checkpoint)
        self.checkpoint = checkpoint

    def rewrite(self, checkpoint: Checkpoint) -> None:
        """Save one that claims less than the last, which a power cut must not bring back."""
        self.save(checkpoint)
        files.flush_folder(self.folder.path)

    def forget_bytes(self) -> None:
        if self.checkpoint.held:
            self.rewrite(Checkpoint(self.checkpoint.link, self.checkpoint.place))
        if self.part.length and self.part.in_place():
            self.part.truncate(0)

    def finish(self, name: str, size: int, verified: str | None) -> None:
        """Flush and rename. The checkpoint stays until `clean_up`, when the caller has recorded the result."""
        self.part.check_length()
        if self.part.length != size:
            self.part.truncate(size)
        files.mark_as_downloaded(self.part.path)
        modified_ns = self.part.flush().st_mtime_ns
        for path in self._free_paths(name, numbered):
            finished = Finished(path.name, size, modified_ns, verified)
            checkpoints.note_finished(checkpoint_path(self.target), finished)
            if self._rename_to(path):
                files.flush_folder(self.folder.path)
                self.finished = finished
                return

    def set_aside(self, name: str) -> Path:
        """Keep a complete file that failed its checksum, under a name that says so."""
        self.part.flush()
        self.rewrite(Checkpoint(self.checkpoint.link, self.checkpoint.place))
        return next(path for path in self._free_paths(name, corrupt_name) if self._rename_to(path))

    def _free_paths(self, name: str, naming: Callable[[str, int], str]) -> Iterator[Path]:
        return free_paths(self.folder.path, partial(naming, name), self.folder.numbers(name), self.target)

    def _rename_to(self, path: Path) -> bool:
        if os.name == "nt":
            self.part.close()  # An open file cannot be renamed there.
        try:
            files.rename_new(self.part.path, path)
        except FileExistsError:
            return False
        return True

    def close(self) -> None:
        """Let go, and leave no litter where there is nothing to resume."""
        if not self.claimed:
            return
        self.claimed = False
        # Closing can report a failed write of unflushed bytes, which no checkpoint claims.
        with contextlib.suppress(OSError):
            self.part.close()
            if not self.finished and not self.checkpoint.held:
                clean_up(self.target, self.checkpoint.link)
