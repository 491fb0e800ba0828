"""Object code on disk. A file that is missing, damaged or cannot be written costs a compilation."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

_FORMAT = b"runner kernel 1\n"
_DIGEST_SIZE = 32


def file_of(key: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.environ.get("RUNNER_CACHE_DIR") or os.path.join(home, "runner")
    return Path(folder, f"{key}.kernel").absolute()


def _heading(file: Path, code: bytes) -> bytes:
    return _FORMAT + sha256(file.stem.encode() + code).digest()


def fetch(file: Path) -> bytes | None:
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    code = stored[len(_FORMAT) + _DIGEST_SIZE :]
    return code if stored.startswith(_heading(file, code)) else None


def keep(file: Path, code: bytes) -> None:
    draft = file.with_suffix(f".{os.getpid()}.draft")
    with suppress(OSError):
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(_heading(file, code) + code)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
