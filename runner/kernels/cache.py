"""Object code on disk. A file that is missing, damaged or cannot be written costs a compilation."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

_FORMAT = b"runner kernel 1\n"
_DIGEST_SIZE = 32


def _file(key: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("RUNNER_CACHE_DIR") or os.path.join(home, "runner"), f"{key}.kernel")


def _heading(key: str, code: bytes) -> bytes:
    return _FORMAT + sha256(key.encode() + code).digest()


def fetch(key: str) -> bytes | None:
    try:
        stored = _file(key).read_bytes()
    except OSError:
        return None
    code = stored[len(_FORMAT) + _DIGEST_SIZE :]
    return code if stored.startswith(_heading(key, code)) else None


def keep(key: str, code: bytes) -> None:
    file = _file(key)
    draft = file.with_suffix(f".{os.getpid()}.draft")
    with suppress(OSError):
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(_heading(key, code) + code)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
