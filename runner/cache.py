"""The cache on disk. An entry that is missing, damaged or open to other users is a miss.

The folder is settled when this module is imported, which must be before the script starts.
"""

import os
from _blake2 import blake2b
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedWriter, FileIO  # The script may have replaced `open`.

FOLDER = os.path.abspath(
    os.environ.get("RUNNER_CACHE_DIR")
    or os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "runner")
)
MOST_BYTES = 2**27
"""Of each kind. One write in sixteen drops the entries that have gone unused the longest."""

_FORMAT = b"runner cache 2\n"
_DIGEST_BYTES = 16
_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_stamp: list[str] = []


def digest(*parts: bytes | str) -> str:
    """A short name for the parts, fit to be a key."""
    hashed = blake2b(digest_size=_DIGEST_BYTES)
    for part in parts:
        data = part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part
        hashed.update(b"%d:" % len(data))
        hashed.update(data)
    return hashed.hexdigest()


def runner_stamp() -> str:
    """A digest that changes when any file of runner's own source does."""
    if not _stamp:
        _stamp.append(digest(*sorted(stamps_in(_PACKAGE))))
    return _stamp[0]


def fetch(kind: str, key: str, root: str | None = None) -> bytes | None:
    """What was last kept under the key, or None."""
    folder = os.path.join(root or FOLDER, kind)
    try:
        if not _is_private(root or FOLDER, folder):
            return None
        with FileIO(os.path.join(folder, key)) as file:
            stored = file.readall() if _is_private(file.fileno()) else b""
    except OSError:
        return None
    data = stored[len(_FORMAT) + 2 * _DIGEST_BYTES :]
    return data if stored.startswith(_heading(kind, key, data)) else None


def keep(kind: str, key: str, data: bytes, root: str | None = None) -> None:
    """Store the data if that can be done. A reader finds the old entry or the new one."""
    folder, heading = os.path.join(root or FOLDER, kind), _heading(kind, key, data)
    draft = os.path.join(folder, f"{key}.{os.urandom(6).hex()}.draft")
    try:
        if not _has_made_private(root or FOLDER, folder):
            return
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with BufferedWriter(FileIO(descriptor, "w")) as file:
            try:
                file.write(heading + data)
                file.flush()
                os.replace(draft, os.path.join(folder, key))
            except OSError:
                os.unlink(draft)
        if heading.endswith(b"0"):
            _trim(folder)
    except OSError:
        pass


@contextmanager
def turn_at(kind: str, key: str) -> Iterator[None]:
    """Wait while another process makes this entry, as one that an earlier run has left may."""
    import fcntl

    folder = os.path.join(FOLDER, kind)
    with ExitStack() as lock:
        with suppress(OSError):
            if _has_made_private(FOLDER, folder):
                file = lock.enter_context(FileIO(os.path.join(folder, f"{key}.lock"), "a"))
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _has_made_private(*folders: str) -> bool:
    for folder in folders:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        if not _is_private(folder):
            return False
    return True


def _heading(kind: str, key: str, data: bytes) -> bytes:
    return _FORMAT + digest(kind, key, data).encode()


def _is_private(*files: str | int) -> bool:
    """Entries are run as code, so nobody else may have written them."""
    return all(s.st_uid == os.geteuid() and not s.st_mode & 0o022 for s in map(os.stat, files))


def _trim(folder: str) -> None:
    """Only files that are named as ours are removed, whatever folder the user has chosen."""
    with os.scandir(folder) as entries:
        found = [(e.stat(), e.path) for e in entries if _is_digest(e.name.partition(".")[0])]
    room = MOST_BYTES
    for status, path in sorted(found, key=lambda pair: -max(pair[0].st_atime, pair[0].st_mtime)):
        room -= max(status.st_size, status.st_blksize)
        if room < 0:
            os.unlink(path)


def _is_digest(name: str) -> bool:
    return len(name) == 2 * _DIGEST_BYTES and not name.strip("0123456789abcdef")


def stamps_in(folder: str) -> list[str]:
    stamps = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                status = entry.stat()
                stamps.append(f"{entry.path} {status.st_size} {status.st_mtime_ns}")
            elif entry.name != "__pycache__" and entry.is_dir():
                stamps += stamps_in(entry.path)
    return stamps
