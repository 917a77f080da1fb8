"""The jobs that providers have taken on, kept on disk. Without them, adding a link again would start a second job."""

import contextlib
import hashlib
import logging
from pathlib import Path

from towline.errors import InvalidInput
from towline.providers.accounts import Account
from towline.providers.storage import read_json, write_json

VERSION = 1
MAX_JOBS = 1000

log = logging.getLogger(__name__)


class Jobs:
    """The file is read at every use, since the daemon and each `towline get` share it."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._jobs: dict[str, str] = {}

    def find(self, account: Account, url: str) -> str | None:
        self._read()
        return self._jobs.get(_key(account, url))

    def note(self, account: Account, url: str, job: str) -> None:
        self._read()
        self._jobs = dict([*self._jobs.items(), (_key(account, url), job)][-MAX_JOBS:])
        self._write()

    def forget(self, account: Account, url: str, job: str) -> None:
        """Unless another job has taken its place."""
        if self.find(account, url) == job:
            del self._jobs[_key(account, url)]
            self._write()

    def _read(self) -> None:
        """A damaged file is as good as none."""
        with contextlib.suppress(InvalidInput, TypeError, KeyError, AttributeError):
            if self._path and (document := read_json(self._path))["version"] == VERSION:
                self._jobs = {key: job for key, job in document["jobs"].items() if isinstance(job, str)}

    def _write(self) -> None:
        try:
            if self._path:
                write_json(self._path, {"version": VERSION, "jobs": self._jobs})
        except InvalidInput as error:
            log.warning("%s", error)


def _key(account: Account, url: str) -> str:
    """A hash, since a magnet can hold a tracker's passkey."""
    return hashlib.sha256(f"{account.id} {url}".encode()).hexdigest()[:32]
