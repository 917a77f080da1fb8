"""7-Zip as a decoder. It writes no file: the members arrive on a pipe, in the order of its listing."""

import contextlib
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePath
from typing import IO, Any

from towline.errors import DownloadError, ErrorKind
from towline.postprocess.extractor.order import (
    DamagedUnderPassword,
    Member,
    Order,
    WrongPassword,
    damaged,
    needs_seven_zip,
    unsafe,
    volume_missing,
)
from towline.postprocess.extractor.sink import Sink
from towline.postprocess.tools import NO_WINDOW
from towline.units import MIB

_FAILED, _NO_PASSWORD = 2, 255
# No wildcards in names, no alternate streams, and UTF-8 whatever the console's code page.
_SWITCHES = ("-spd", "-sns-", "-sccUTF-8", "-scsUTF-8")
_FIELDS = re.compile(
    r"\n(Path|Folder|Size|Modified|Attributes|Encrypted|Method|Symbolic Link|Hard Link|Copy Link) = (.*)"
)
_LINKS = ("Symbolic Link", "Hard Link", "Copy Link")
_COMMENT = re.compile(r"\n\{\n.*?\n\}(?=\n)", re.DOTALL)
_DOUBTS = re.compile(r"^ERROR: (?:Data Error|CRC Failed) in encrypted file", re.MULTILINE)
_LONGEST_LISTING = 256 * MIB
_running: list[subprocess.Popen[bytes]] = []
_starting = threading.Lock()


def stop_for_good() -> None:
    """From any thread."""
    _starting.acquire()
    for process in _running:
        process.kill()


class _Run:
    def __init__(self, order: Order, password: str | None, *arguments: str, fed: IO[bytes] | None = None) -> None:
        assert order.seven_zip
        self.said = ""
        self._log = os.path.join(order.staging, "messages")
        command = [order.seven_zip, *arguments, *_SWITCHES, *(["-si"] if fed else ["--", _first_volume(order)])]
        with open(self._log, "wb") as log, _starting:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(command, MIB, None, fed or pipe, pipe, log, creationflags=NO_WINDOW)
            _running[:] = [self._process]
        self.output: Any = self._process.stdout
        _widen(self.output)
        if keyboard := self._process.stdin:
            with contextlib.suppress(OSError), keyboard:
                keyboard.write(f"{password}\n".encode() if password else b"")

    def __enter__(self) -> "_Run":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self.output.close()

    def failed(self) -> bool:
        """Once its output has ended. What is not the archive's fault is raised."""
        code = self._process.wait()
        with open(self._log, encoding="utf-8", errors="replace") as log:
            self.said = log.read(64 * MIB)
        if code == _NO_PASSWORD:
            raise WrongPassword
        if code not in (0, 1, _FAILED) or self.says("ERROR: Can't allocate"):
            raise DownloadError(ErrorKind.EXTRACTOR_CRASH, f"7-Zip stopped unexpectedly (code {code}).")
        return code == _FAILED

    def says(self, start: str) -> bool:
        """Lines end in members' names, which may say anything."""
        return re.search(f"^(?:{start})", self.said, re.MULTILINE) is not None


def _widen(pipe: Any) -> None:
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)


def _first_volume(order: Order) -> str:
    """7-Zip finds the others by name, so those that got a number or lie elsewhere are linked to under the right one."""
    folder = os.path.dirname(order.volumes[0])
    if len(order.volumes) == 1 or order.volumes == [os.path.join(folder, name) for name in order.names]:
        return order.volumes[order.opened]
    for path, name in zip(order.volumes, order.names, strict=True):
        with contextlib.suppress(FileExistsError):
            (os.link if sys.platform == "win32" else os.symlink)(path, os.path.join(order.staging, name))
    return os.path.join(order.staging, order.names[order.opened])


def unpack(order: Order, password: str | None, sink: Sink) -> None:
    listing = _list(order, password)
    entries = list(_entries(listing))
    members = list(map(_member, entries))
    sink.expect(members)
    # RAR 5 keeps these in its headers, and 7-Zip has no bytes to send for them.
    links = {entry["Path"] for entry in entries if any(map(entry.get, _LINKS))}
    if links and any(str(folder) in links for member in members for folder in PurePath(member.name).parents):
        raise unsafe("it has a file behind a link")
    excluded = os.path.join(order.staging, "excluded")
    with open(excluded, "w", encoding="utf-8", errors="replace") as file:
        file.writelines(f'"{name}"\n' for name in links)
    with _Run(order, password, "x", "-so", *([f"-x@{excluded}"] if links else [])) as run:
        try:
            for entry, member in zip(entries, members, strict=True):
                if member.name in links or member.kind == "folder":
                    sink.add(member)
                else:
                    sink.add(member, run.output, member.size if entry.get("Size") else None)
            whole = True
        except DownloadError as error:
            if error.kind is not ErrorKind.ARCHIVE_CORRUPT:
                raise
            whole = False
        surplus = 0
        while data := run.output.read(MIB):
            surplus += len(data)
            sink.write(memoryview(data))
        if run.failed():
            raise _diagnosis(run, entries, names_hidden=listing.lstrip().startswith("Enter password"))
        if surplus or not whole:
            raise damaged("its members are not as long as it says")


def unpack_tar(order: Order, compression: str, sink: Sink) -> None:
    from towline.postprocess.extractor import tars

    size = os.path.getsize(order.volumes[0])
    # It reads through our descriptor, whose position is the progress.
    with open(order.volumes[0], "rb", 0) as file, _Run(order, None, "x", "-so", f"-t{compression}", fed=file) as run:
        tars.unpack_stream(run.output, sink, lambda: sink.on_progress(file.tell() / size))
        # bsdtar pads what it writes to a pipe. 7-Zip says this only where the checksum was right.
        if run.failed() and not run.says("ERROR: There are some data after the end"):
            raise damaged()


def _list(order: Order, password: str | None) -> str:
    with _Run(order, password, "l", "-slt", "-ba") as run:
        listing: bytes = run.output.read(_LONGEST_LISTING)
        if len(listing) == _LONGEST_LISTING:
            raise unsafe("its list of members is too long")
        if not run.failed():
            return listing.decode(errors="surrogateescape").replace("\r\n", "\n")
    if "Cannot open encrypted archive. Wrong password?" in run.said:
        raise WrongPassword
    # Only the long form gives the reason.
    with _Run(order, password, "l") as run:
        run.said = run.output.read(MIB).decode(errors="replace")
    raise volume_missing() if run.says("(?:ERROR = )?Missing volume") else damaged()


def _entries(listing: str) -> Iterator[dict[str, str]]:
    entry: dict[str, str] = {}
    for key, value in _FIELDS.findall(_COMMENT.sub("", f"\n{listing}")):
        if key == "Path" and entry:
            yield entry
            entry = {}
        entry[key] = value
    if entry:
        yield entry


def _member(entry: dict[str, str]) -> Member:
    flags, _, unix = entry.get("Attributes", "").partition(" ")
    original = entry.get("Hard Link") or entry.get("Copy Link") or ""
    named_as_folder = entry.get("Path", "").endswith("\\") and entry.get("Size") == "0"  # By Windows programs.
    if entry.get("Symbolic Link") or unix.startswith(("l", "b", "c", "s")) or "L" in flags:
        kind = "other"
    elif entry.get("Folder") == "+" or ("Folder" not in entry and "D" in flags) or named_as_folder:
        kind = "folder"
    else:
        kind = "copy" if original else "file"
    try:
        modified = datetime.fromisoformat(entry.get("Modified", "")).timestamp()
    except (ValueError, OverflowError, OSError):
        modified = None
    mode = 0o100 if unix[3:4] in ("x", "s") else 0
    return Member(entry.get("Path", ""), kind, int(entry.get("Size") or 0), modified, mode, original)


def _diagnosis(run: _Run, entries: list[dict[str, str]], *, names_hidden: bool) -> Exception:
    if run.says("(?:ERROR = )?Missing volume"):
        return volume_missing()
    if run.says("ERROR: Unsupported Method"):
        return needs_seven_zip("an archive that this 7-Zip has no decoder for")
    if run.says("ERROR: Wrong password"):
        return WrongPassword()
    if not (doubts := len(_DOUBTS.findall(run.said))):
        return damaged()
    locked = [entry for entry in entries if entry.get("Encrypted") == "+" and entry.get("Size") != "0"]
    # RAR 5 and AES zip check the password before any data.
    checked = any(re.search(r"\bAES[:-]", entry.get("Method", "")) for entry in locked)
    return DamagedUnderPassword() if names_hidden or checked or doubts < len(locked) else WrongPassword(or_damaged=True)
