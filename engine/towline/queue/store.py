"""The queue on disk: SQLite, one JSON record a row. Every call blocks. See docs/formats.md."""

import contextlib
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from towline.queue.model import Finished, Item, Package, QueueState
from towline.queue.records import decode_item, decode_package, decode_state

VERSION = 3
MAX_HISTORY = 200_000
_SCHEMA = f"""
BEGIN;
CREATE TABLE packages (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
CREATE TABLE items (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
CREATE TABLE state (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE history (
    id INTEGER PRIMARY KEY, name TEXT, url TEXT, package TEXT, path TEXT, size INTEGER, finished_at REAL, link_hash TEXT
);
CREATE INDEX history_by_link ON history (link_hash);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_VALUES_PER_QUERY = 500


class StoreError(Exception):
    """The queue cannot be read or saved. The message is for the user."""


@dataclass(slots=True)
class Contents:
    packages: list[Package] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    last_package_id: int = 0
    last_item_id: int = 0
    state: QueueState = field(default_factory=QueueState)


@dataclass(slots=True)
class Batch:
    """Rows to write, by table and id. None deletes one."""

    packages: dict[int, str | None]
    items: dict[int, str | None]
    state: str
    finished: list[Finished]
    erases_secrets: bool


class Store:
    _db: sqlite3.Connection

    def __init__(self, path: Path) -> None:
        self.path = path
        self.set_aside: Path | None = None
        """Where a damaged database was moved on opening."""
        self._lock = threading.Lock()

    def open(self) -> Contents:
        try:
            try:
                return self._read()
            except (sqlite3.DatabaseError, ValueError, TypeError, KeyError) as error:
                # A lock, a full disk or a missing permission is no damage. A missing table is.
                if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                    raise
                self._move_aside()
                return self._read()
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"The queue in {self.path} cannot be opened: {error}.") from error

    def _read(self) -> Contents:
        # It holds cookies. SQLite gives its other files the same mode.
        os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
        # Closing a connection that may write would fold the log into a database that is newer or damaged.
        has_log = os.path.exists(f"{self.path}-wal")
        address = self.path.absolute().as_uri() + ("?mode=ro" if has_log else "")
        with contextlib.closing(sqlite3.connect(address, uri=True)) as db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise StoreError(f"The queue in {self.path} was written by a newer Towline. Update Towline to open it.")
            contents = _contents(db) if version else Contents()
        self._db = sqlite3.connect(self.path, check_same_thread=False)
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
        self._db.create_function("casefold", 1, str.casefold, deterministic=True)
        if version == 0:
            self._db.executescript(_SCHEMA)
        elif version < VERSION:  # Its records only lack fields, but an older Towline would take ours for damage.
            self._db.execute(f"PRAGMA user_version = {VERSION}")
        return contents

    def _move_aside(self) -> None:
        number = 1
        while (target := Path(f"{self.path}.damaged-{number}")).exists():
            number += 1
        with contextlib.suppress(AttributeError):
            self._db.close()
        with contextlib.suppress(FileNotFoundError):
            shutil.move(f"{self.path}-wal", f"{target}-wal")
        self.path.rename(target)
        Path(f"{self.path}-shm").unlink(missing_ok=True)
        self.set_aside = target

    @contextlib.contextmanager
    def _using(self, verb: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db as db:
                yield db
        except sqlite3.Error as error:
            raise StoreError(f"The queue in {self.path} cannot be {verb}: {error}.") from error

    def write(self, batch: Batch) -> None:
        with self._using("saved") as db:
            for table, rows in (("packages", batch.packages), ("items", batch.items), ("state", {1: batch.state})):
                db.executemany(f"REPLACE INTO {table} VALUES (?, ?)", sorted(row for row in rows.items() if row[1]))
                db.executemany(f"DELETE FROM {table} WHERE id = ?", [[id] for id, row in rows.items() if not row])
            if batch.finished:
                db.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?)", map(_as_text, batch.finished))
                db.execute("DELETE FROM history WHERE id <= (SELECT max(id) FROM history) - ?", [MAX_HISTORY])
            db.commit()
            if batch.erases_secrets:
                # Old versions of a row live on in the log until it is emptied.
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def search_history(self, text: str, limit: int, before: int | None = None) -> list[Finished]:
        """The newest entries that hold every word, in any letter case."""
        words = text.casefold().split()
        holds_word = " AND instr(casefold(name || ' ' || url || ' ' || package || ' ' || path), ?)"
        query = f"SELECT * FROM history WHERE id < ?{holds_word * len(words)} ORDER BY id DESC LIMIT ?"
        with self._using("read") as db:
            return [Finished(*row) for row in db.execute(query, [before or 1 << 62, *words, limit])]

    def finished_paths(self, link_hashes: Sequence[str]) -> list[tuple[str, str]]:
        found: list[tuple[str, str]] = []
        for start in range(0, len(link_hashes), _VALUES_PER_QUERY):
            some = link_hashes[start : start + _VALUES_PER_QUERY]
            with self._using("read") as db:
                marks = ",".join("?" * len(some))
                found += db.execute(f"SELECT link_hash, path FROM history WHERE link_hash IN ({marks})", some)
        return found

    def clear_history(self) -> None:
        with self._using("saved") as db:
            db.execute("DELETE FROM history")
            db.commit()
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._db.close()


def _as_text(entry: Finished) -> list[object]:
    """A path can hold bytes that are no text, which SQLite would refuse."""
    return [value.encode(errors="replace").decode() if isinstance(value, str) else value for value in entry]


def _contents(db: sqlite3.Connection) -> Contents:
    last_ids = dict(db.execute("SELECT name, seq FROM sqlite_sequence"))
    contents = Contents(
        [decode_package(text) for [text] in db.execute("SELECT record FROM packages ORDER BY id")],
        [decode_item(text) for [text] in db.execute("SELECT record FROM items ORDER BY id")],
        last_ids.get("packages", 0),
        last_ids.get("items", 0),
        next((decode_state(text) for [text] in db.execute("SELECT record FROM state")), QueueState()),
    )
    if not {item.package_id for item in contents.items} <= {package.id for package in contents.packages}:
        raise ValueError("an item's package is missing")
    return contents
