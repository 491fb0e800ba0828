"""Measures and prunes a store of points."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

from rich.filesize import decimal

from runner.errors import RunnerError
from runner.spec.sweep.reads import STORE_FOLDER
from runner.spec.sweep.store import FILE, VERSION
from runner.urls import is_url

_DAY_SECONDS = 86_400
_IS_OLD = (
    "EXISTS (SELECT * FROM points AS new WHERE new.call = points.call AND new.used > points.used)"
)
_TOO_LARGE = """id IN (
    SELECT id FROM (SELECT id, sum(size) OVER (ORDER BY used DESC, id DESC) AS total FROM points)
    WHERE total > ?
)"""


def look_after(
    place: str, *, old_versions: bool, days: float | None, most_bytes: int | None
) -> Iterator[str]:
    """Prunes as asked, and gives lines that say what is left."""
    path = _store_at(place)
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) != VERSION:
                raise RunnerError(f"{path} has format {version}, and this runner reads {VERSION}")
            if old_versions or days is not None or most_bytes is not None:
                before = os.path.getsize(path)
                count = _prune(database, path, old_versions, days, most_bytes)
                freed = decimal(max(0, before - os.path.getsize(path)))
                yield f"removed {count:,} of the stored points, and freed {freed}"
            yield f"{path}: {decimal(os.path.getsize(path))}"
            yield from _contents(database)
    except sqlite3.Error as error:
        raise RunnerError(f"{path}: {error}") from None


def _store_at(place: str) -> str:
    if is_url(place):
        raise RunnerError("only a store on this machine can be measured or pruned")
    folder = os.path.dirname(place) if os.path.isfile(place) else place
    for path in os.path.join(folder, FILE), os.path.join(folder, STORE_FOLDER, FILE):
        if os.path.isfile(path):
            return os.path.normpath(path)
    raise RunnerError(
        f"there is no store of points at {place}; name a sweep's script, its spec or its checkpoint"
    )


def _prune(
    database: sqlite3.Connection,
    path: str,
    old_versions: bool,
    days: float | None,
    most_bytes: int | None,
) -> int:
    count = _remove(database, _IS_OLD) if old_versions else 0
    if days is not None:
        count += _remove(database, "used <= ?", time.time() - days * _DAY_SECONDS)
    # The file also holds indexes and records, which are taken to shrink as the results do.
    while most_bytes is not None and (size := os.path.getsize(path)) > most_bytes:
        (results,) = database.execute("SELECT total(size) FROM points").fetchone()
        if not results:
            break
        count += _remove(database, _TOO_LARGE, results * most_bytes / size)
    return count


def _remove(database: sqlite3.Connection, condition: str, *values: float) -> int:
    with database:
        count = database.execute(f"DELETE FROM points WHERE {condition}", values).rowcount
        database.execute(
            "DELETE FROM documents WHERE digest NOT IN "
            "(SELECT setup FROM points UNION SELECT record FROM points)"
        )
    database.execute("VACUUM")
    return count


def _contents(database: sqlite3.Connection) -> Iterator[str]:
    rows = database.execute(
        "SELECT title, count(DISTINCT call), count(*), sum(size), max(used) FROM points "
        "GROUP BY title ORDER BY title"
    )
    for title, points, versions, size, used in rows:
        day = time.strftime("%Y-%m-%d", time.localtime(used))
        yield (
            f"{title}: points {points:,}, older versions {versions - points:,}, "
            f"results {decimal(size)}, last used {day}"
        )
