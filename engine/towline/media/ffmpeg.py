"""Runs ffmpeg and ffprobe. They get only our own files or a pipe, in a format that we name, so never a playlist."""

import contextlib
import errno
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from towline.errors import DownloadError, ErrorKind
from towline.media import mp4
from towline.media.model import Track, printable, refusal
from towline.media.qualities import Quality

_COMMANDS = {"win32": "winget install Gyan.FFmpeg", "darwin": "brew install ffmpeg"}
INSTALL_COMMAND = _COMMANDS.get(sys.platform, "sudo apt install ffmpeg")
# A browser started from the Dock, and so its daemon, has no Homebrew on its PATH.
_ALSO_IN = ("/opt/homebrew/bin", "/usr/local/bin") if sys.platform == "darwin" else ()
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_REPORT_BYTES = 4096
# By default ffmpeg gives up on a stream that has no packet in the first few seconds.
_WAIT_FOR_LATE_SOUND = ["-analyzeduration", "3600M", "-probesize", "100M"]
_ENCODERS = {"opus": "libopus"}  # The one that has the codec's name is experimental.

log = logging.getLogger(__name__)


class Tools(NamedTuple):
    ffmpeg: str
    ffprobe: str


class Stopped(Exception):
    """Ends the disk thread's work for an attempt that was cancelled."""


def find_tools() -> Tools | None:
    path = os.pathsep.join([*os.get_exec_path(), *_ALSO_IN])
    ffmpeg, ffprobe = (shutil.which(name, path=path) for name in Tools._fields)
    return Tools(os.path.abspath(ffmpeg), os.path.abspath(ffprobe)) if ffmpeg and ffprobe else None


def tools_for(quality: Quality, tracks: Sequence[Track]) -> Tools | None:
    """None where they are missing and the fragments, end to end, are a playable file already."""
    if (tools := find_tools()) or (len(tracks) == len(tracks[0].sections) == 1 and not quality.sound_only):
        return tools
    problem = f"Joining this stream needs ffmpeg and its ffprobe. Install ffmpeg ({INSTALL_COMMAND}), then try again."
    raise DownloadError(ErrorKind.EXTRACTOR_MISSING, problem)


def reading(name: str, format: str) -> list[str]:
    """The arguments that open one input. `name` is in the working folder, or `-` for the pipe."""
    allowed = "concat,mp4,matroska" if format == "concat" else format
    protocol = "pipe" if name == "-" else "file"
    patience = _WAIT_FOR_LATE_SOUND if format == "mpegts" else []
    return ["-protocol_whitelist", protocol, "-format_whitelist", allowed, *patience, "-f", format, "-i", name]


def writing(name: str, format: str) -> list[str]:
    """The arguments that end one output. Older versions call Opus and FLAC in MP4 experimental."""
    return ["-strict", "experimental", "-f", format, name]


class Runner:
    """Its calls block, and `stop` ends them from another thread."""

    def __init__(self, tools: Tools | None, folder: Path) -> None:
        self.tools, self.folder = tools, folder
        self._stopping = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None

    def stop(self) -> None:
        self._stopping.set()
        if process := self._process:
            process.kill()

    def check(self) -> None:
        if self._stopping.is_set():
            raise Stopped

    def write(self, name: str, blocks: Iterable[bytes]) -> None:
        with (self.folder / name).open("wb") as file:
            for block in blocks:
                self.check()
                file.write(block)

    def start_time(self, name: str, format: str) -> float:
        return float(self._ask(name, format, "format=start_time")["format"].get("start_time", 0))

    def codecs(self, name: str, format: str) -> set[str | None]:
        streams = self._ask(name, format, "stream=codec_name,codec_type")["streams"]
        return {each.get("codec_name") for each in streams if each.get("codec_type") in ("video", "audio")}

    def describe(self, name: str, format: str) -> mp4.Movie:
        """Of a file that ffmpeg wrote."""
        if format == "mp4":
            return mp4.describe(self.folder / name)
        found = self._ask(name, format, "format=duration:stream=codec_name,height,sample_rate,channels,extradata_hash")
        pictures = (each["codec_name"] for each in found["streams"] if "height" in each)
        sounds = (
            (codec, each["sample_rate"], each["channels"], codec != "opus" and each.get("extradata_hash"))
            for each in found["streams"]
            if "channels" in each and (codec := each["codec_name"])
        )
        return mp4.Movie(float(found["format"].get("duration", 0)), next(pictures, None), next(sounds, None))

    def sound_encoding(self, name: str, format: str) -> list[str]:
        """The arguments that encode sound as this file has it."""
        streams = self._ask(name, format, "stream=codec_name,sample_rate,channels")["streams"]
        sound = next(stream for stream in streams if "channels" in stream)
        encoder = _ENCODERS.get(sound["codec_name"], sound["codec_name"])
        return ["-c:a", encoder, "-ar", sound["sample_rate"], "-ac", str(sound["channels"])]

    def _ask(self, name: str, format: str, entries: str) -> Any:
        assert self.tools
        options = ["-v", "error", "-of", "json", "-show_data_hash", "crc32", "-show_entries", entries]
        self._run([self.tools.ffprobe, *options, *reading(name, format)])
        return json.loads((self.folder / "output").read_bytes())

    def convert(self, arguments: Sequence[str], piped: Iterable[bytes] = ()) -> None:
        assert self.tools
        self._run([self.tools.ffmpeg, "-v", "error", "-nostdin", "-y", *arguments], piped)

    def _run(self, command: list[str], piped: Iterable[bytes] = ()) -> None:
        with (self.folder / "output").open("wb") as output, (self.folder / "errors").open("wb+") as errors:
            try:
                process = self._process = subprocess.Popen(
                    command,
                    cwd=self.folder,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=errors,
                    creationflags=_NO_WINDOW,
                )
            except OSError as error:
                raise DownloadError(
                    ErrorKind.EXTRACTOR_MISSING, f"ffmpeg cannot be started: {error.strerror}."
                ) from None
            try:
                self.check()
                took_all = _feed(process, piped)
                process.wait()
            finally:
                process.kill()
                process.wait()
            if errors.seek(max(0, errors.seek(0, os.SEEK_END) - _REPORT_BYTES)):
                errors.readline()
            report = errors.read().decode(errors="replace").strip()
        self.check()
        # Some versions exit with 0 after they failed to write the file's end.
        if process.returncode or not took_all or "Error writing trailer" in report or "Error closing file" in report:
            raise self._failure(report)

    def _failure(self, report: str) -> Exception:
        disk = shutil.disk_usage(self.folder)
        # On a full disk the report may not have been written either.
        if "No space left" in report or "Disk quota" in report or (disk.total and disk.free < _REPORT_BYTES):
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if ":a:0' matches no streams" in report:
            return refusal("The stream, or a part of it, has no sound.")
        log.warning("ffmpeg failed: %r", report)
        lines = [line.rpartition("] ")[2] for line in report.splitlines()] or ["it ended early"]
        cause = printable(lines[0], 200).rstrip(". ")
        return DownloadError(ErrorKind.EXTRACTOR_CRASH, f"ffmpeg could not join the fragments: {cause}.")


def _feed(process: subprocess.Popen[bytes], blocks: Iterable[bytes]) -> bool:
    assert process.stdin
    try:
        for block in blocks:
            try:
                process.stdin.write(block)
            except OSError:
                return False
        return True
    finally:
        with contextlib.suppress(OSError):
            process.stdin.close()
