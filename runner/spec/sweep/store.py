"""The file of finished points: one SQLite database in a folder of checkpoints.

A point may have several versions, each with the setup that it ran under and the record of what it
read. Those two are *documents*, which many points share: JSON, compressed, named by its digest.
"""

import hashlib
import json
import os
import sqlite3
import struct
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from runner.coordinator.session.checkpoints import DAMAGED, Checkpoints
from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.sweep.messages import Answer

VERSION = 1
FILE = "points.sqlite"
_SALT_BYTES = 16
_LOCK_SECONDS = 30
_COMMIT_SECONDS, _COMMIT_BYTES = 1.0, 1 << 24
_SIZE = struct.Struct("<Q")
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS salt (salt BLOB);
    CREATE TABLE IF NOT EXISTS documents (digest BLOB PRIMARY KEY, content BLOB);
    CREATE TABLE IF NOT EXISTS points (
        call BLOB, swept BLOB, title TEXT, setup BLOB, record BLOB, used REAL, size INTEGER,
        id INTEGER PRIMARY KEY, UNIQUE (call, setup, record)
    );
    CREATE TABLE IF NOT EXISTS answers (id INTEGER PRIMARY KEY, checksum BLOB, content BLOB);
    CREATE TRIGGER IF NOT EXISTS dropped AFTER DELETE ON points
        BEGIN DELETE FROM answers WHERE id = old.id; END;
    CREATE INDEX IF NOT EXISTS by_swept ON points (swept);
    INSERT INTO salt SELECT x'{{salt}}' WHERE NOT EXISTS (SELECT * FROM salt);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class PointKey(NamedTuple):
    call: bytes
    """Stands for the script's name, the entry, and all of the point's parameters and arguments."""
    swept: bytes
    """The same with only the swept values, to find what an earlier run had otherwise."""
    title: str


class PointVersion(NamedTuple):
    id: int
    setup: bytes
    record: bytes


class StoredDocument(NamedTuple):
    digest: bytes
    content: bytes

    @classmethod
    def of(cls, value: object) -> "StoredDocument":
        content = zlib.compress(json.dumps(value).encode())
        return cls(digest_of(content), content)


def digest_of(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


def own_folder(path: str, every: float) -> Checkpoints | None:
    """The folder beside a script or a spec, which Git is told to leave alone."""
    try:
        folder = Checkpoints(path, every)
    except RunnerError as error:
        say(f"{error}; the run goes on, and no point is stored")
        return None
    with suppress(OSError), open(os.path.join(path, ".gitignore"), "x") as file:
        file.write("*\n")
    return folder


class PointStore:
    """Trouble with the file costs a warning, and never the run or a wrong answer."""

    def __init__(self, folder: Checkpoints, every: float, *, writes: bool) -> None:
        """`every` is the longest that a finished point may go unsaved."""
        self._folder = folder
        self._path = os.path.join(folder.folder, FILE)
        self._every = min(every, _COMMIT_SECONDS)
        self._writes = writes
        self._committed = time.monotonic()
        self._documents: dict[bytes, bytes] = {}
        self._points: list[tuple[PointKey, bytes, bytes, bytes]] = []
        self._used: list[int] = []
        self._bytes = 0
        self.salt = os.urandom(_SALT_BYTES)
        """With which the values of environment variables are hashed."""
        self._database: sqlite3.Connection | None = None
        with self._guarded("open"):
            self._open()

    def _open(self) -> None:
        if not (self._writes or os.path.exists(self._path)):
            return
        database = sqlite3.connect(self._path, _LOCK_SECONDS)
        database.execute("PRAGMA recursive_triggers = ON")  # or REPLACE would not set one off
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            self._folder.warn(
                f"not using {self._path}: a newer runner wrote it, in format {version} "
                f"(this one reads {VERSION})"
            )
        elif version or self._writes:
            if not version:
                database.executescript(_SCHEMA.format(salt=self.salt.hex()))
            (self.salt,) = database.execute("SELECT salt FROM salt").fetchone()
            self._database = database

    @contextmanager
    def _guarded(self, deed: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OverflowError) as error:
            if type(error) is sqlite3.DatabaseError and self._writes:
                self._start_afresh()
            else:
                self._folder.warn(f"cannot {deed} {self._path}: {error}; the run goes on")

    def _start_afresh(self) -> None:
        if self._database:
            self._database.close()
        self._database = None
        self._used.clear()
        self._folder.move_aside(self._path, DAMAGED)
        if not os.path.exists(self._path):
            with self._guarded("open"):
                self._open()

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._guarded("read"):
            if self._database:
                return self._database.execute(query, values).fetchall()
        return []

    def versions(self, key: PointKey) -> list[PointVersion]:
        """The most recently used comes first."""
        query = "SELECT id, setup, record FROM points WHERE call = ? ORDER BY used DESC"
        return [PointVersion(*row) for row in self._select(query, key.call)]

    def namesake(self, key: PointKey) -> list[PointVersion]:
        """The last point with the same swept values, whatever else it was given, if any."""
        query = "SELECT id, setup, record FROM points WHERE swept = ? ORDER BY used DESC LIMIT 1"
        return [PointVersion(*row) for row in self._select(query, key.swept)]

    def records_of(self, title: str) -> list[bytes]:
        rows = self._select("SELECT DISTINCT record FROM points WHERE title = ?", title)
        return [record for (record,) in rows]

    def document(self, digest: bytes) -> Any:
        """None if it is damaged."""
        for (content,) in self._select("SELECT content FROM documents WHERE digest = ?", digest):
            if isinstance(content, bytes) and digest_of(content) == digest:
                return json.loads(zlib.decompress(content))
        return None

    def take(self, key: PointKey, version: PointVersion) -> Answer | None:
        """None if it is damaged, or has just been pruned."""
        rows = self._select("SELECT checksum, content FROM answers WHERE id = ?", version.id)
        for checksum, content in rows:
            if isinstance(content, bytes) and checksum == _checksum(key, *version[1:], content):
                self._used.append(version.id)
                stdout, stderr, *tables = _split(content)
                return Answer(tuple(tables), None, stdout, stderr)
        return None

    def add(
        self, key: PointKey, setup: StoredDocument, record: StoredDocument, answer: Answer
    ) -> None:
        content = _joined([answer.stdout, answer.stderr, *answer.tables])
        self._documents |= dict((setup, record))
        self._points.append((key, setup.digest, record.digest, content))
        self._bytes += len(content)

    def save_if_due(self) -> None:
        if self._bytes > _COMMIT_BYTES or time.monotonic() - self._committed >= self._every:
            self._commit()
            if self._folder.due(FILE):
                self._folder.publish(FILE)

    def close(self) -> None:
        self._commit()
        if self._database:
            self._database.close()
        if self._writes:
            self._folder.publish(FILE)

    def _commit(self) -> None:
        if self._writes and self._database and (self._points or self._used):
            with self._guarded("save points in"), self._database:
                self._write(self._database, time.time())
        self._documents, self._points, self._used, self._bytes = {}, [], [], 0
        self._committed = time.monotonic()

    def _write(self, database: sqlite3.Connection, now: float) -> None:
        database.executemany(
            "UPDATE points SET used = ? WHERE id = ?", ((now, n) for n in self._used)
        )
        database.executemany("REPLACE INTO documents VALUES (?, ?)", self._documents.items())
        for key, setup, record, content in self._points:
            if len(content) > database.getlimit(sqlite3.SQLITE_LIMIT_LENGTH) - 1000:
                self._folder.warn("a point whose results are over 1 GB is not stored")
                continue
            row = *key, setup, record, now, len(content)
            added = database.execute("REPLACE INTO points VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", row)
            answer = added.lastrowid, _checksum(key, setup, record, content), content
            database.execute("REPLACE INTO answers VALUES (?, ?, ?)", answer)


def _checksum(key: PointKey, setup: bytes, record: bytes, content: bytes) -> bytes:
    return digest_of(key.call + setup + record + content)


def _joined(blobs: Sequence[bytes]) -> bytes:
    return b"".join(part for blob in blobs for part in (_SIZE.pack(len(blob)), blob))


def _split(content: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(content):
        start = end + _SIZE.size
        end = start + _SIZE.unpack_from(content, end)[0]
        yield content[start:end]
