"""Writes a file so that a reader, or a crash, finds either all of it or what was there before."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter


@contextmanager
def replacing(path: str) -> Iterator[BufferedWriter]:
    """A new file, which takes the place and the permissions of `path` if the block ends well."""
    draft = os.path.join(os.path.dirname(path), f".runner-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(path).st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
