"""The queue on disk: SQLite, one JSON record a row. Every call blocks. See docs/formats.md."""

import json
import os
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from towline.checksums import Checksum
from towline.links import Link
from towline.queue.model import Item, Package
from towline.queue.status import Status
from towline.retry import History

VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE packages (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
CREATE TABLE items (id INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_STATUSES = {status.value: status for status in Status}


class StoreError(Exception):
    """The queue cannot be read or saved. The message is for the user."""


@dataclass(slots=True)
class Contents:
    packages: list[Package] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    last_package_id: int = 0
    last_item_id: int = 0


@dataclass(slots=True)
class Batch:
    """Rows to write, by table and id. None deletes one."""

    packages: dict[int, str | None]
    items: dict[int, str | None]
    erases_secrets: bool


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


_encoder = json.JSONEncoder(default=_fields, separators=(",", ":"))


def encode(value: Item | Package) -> str:
    return _encoder.encode(value)


def _decode_item(text: str) -> Item:
    record = json.loads(text)
    record["link"] = Link(**record["link"])
    record["history"] = History(**record["history"])
    record["status"] = _STATUSES.get(record["status"], Status.UNAVAILABLE)
    record["checksum"] = Checksum(*record["checksum"]) if record["checksum"] else None
    record["held"] = [(start, end) for start, end in record["held"]]
    return Item(**record)


class Store:
    _db: sqlite3.Connection

    def __init__(self, path: Path) -> None:
        self.path = path
        self.set_aside: Path | None = None
        """Where a damaged database was moved on opening."""

    def open(self) -> Contents:
        try:
            try:
                return self._read()
            except sqlite3.OperationalError:
                raise
            except (sqlite3.DatabaseError, ValueError, TypeError, KeyError):
                self._move_aside()
                return self._read()
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"The queue in {self.path} cannot be opened: {error}.") from error

    def _read(self) -> Contents:
        # It holds cookies. SQLite gives its other files the same mode.
        os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
        db = self._db = sqlite3.connect(self.path, check_same_thread=False)
        [version] = db.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            db.close()
            raise StoreError(f"The queue in {self.path} was written by a newer Towline. Update Towline to open it.")
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
        if version == 0:
            db.executescript(_SCHEMA)
        last_ids = dict(db.execute("SELECT name, seq FROM sqlite_sequence"))
        return Contents(
            [Package(**json.loads(text)) for [text] in db.execute("SELECT record FROM packages ORDER BY id")],
            [_decode_item(text) for [text] in db.execute("SELECT record FROM items ORDER BY id")],
            last_ids.get("packages", 0),
            last_ids.get("items", 0),
        )

    def _move_aside(self) -> None:
        number = 1
        while (target := Path(f"{self.path}.damaged-{number}")).exists():
            number += 1
        # Before closing, which would fold the log into the damaged file.
        if os.path.exists(f"{self.path}-wal"):
            Path(f"{target}-wal").touch(0o600)
            Path(f"{target}-wal").write_bytes(Path(f"{self.path}-wal").read_bytes())
        self._db.close()
        self.path.rename(target)
        for suffix in ("-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        self.set_aside = target

    def write(self, batch: Batch) -> None:
        try:
            with self._db as db:
                for table, rows in (("packages", batch.packages), ("items", batch.items)):
                    db.executemany(f"REPLACE INTO {table} VALUES (?, ?)", [row for row in rows.items() if row[1]])
                    db.executemany(f"DELETE FROM {table} WHERE id = ?", [[id] for id, row in rows.items() if not row])
            if batch.erases_secrets:
                # Old versions of a row live on in the log until it is emptied.
                self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.Error as error:
            raise StoreError(f"The queue cannot be saved to {self.path}: {error}.") from error

    def close(self) -> None:
        self._db.close()
