"""Files at a URL, such as s3://bucket/key, through `pyarrow.fs`. Arrow is loaded on first use."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO, Any, NamedTuple
from urllib.parse import quote, unquote

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+]*://)(?P<user>[^/@]*@)?(?P<path>[^?]*)(?P<query>.*)")
_LARGEST_MOVE = 5 * 10**9
"""S3 copies no larger object in one request."""


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


class Url(NamedTuple):
    scheme: str
    user: str
    path: str
    query: str

    @classmethod
    def parse(cls, text: str) -> "Url":
        parts = _URL.match(text)
        assert parts
        return cls(parts["scheme"], parts["user"] or "", unquote(parts["path"]), parts["query"])

    def __str__(self) -> str:
        """Without the keys that it may hold."""
        return self.scheme + self.path

    def at(self, path: str) -> "Url":
        return self._replace(path=path)

    def resolve(self) -> tuple[Any, str]:
        """Arrow's file system, and the path in it. Raises OSError."""
        top, slash, rest = self.path.partition("/")
        root = f"{self.scheme}{self.user}{quote(top, safe=':')}/{self.query}"
        system, prefix = _file_system(root, os.getpid())
        return system, prefix.rstrip("/") + slash + rest


@cache
def _file_system(root: str, process: int) -> tuple[Any, str]:
    """A fork gets its own, since it must not share connections."""
    import pyarrow as pa
    import pyarrow.fs

    try:
        system, prefix = pyarrow.fs.FileSystem.from_uri(root)
    except pa.ArrowException as error:
        raise OSError(str(error).replace(root, str(Url.parse(root)))) from None
    return system, prefix


@contextmanager
def uploading(url: Url, content: IO[bytes]) -> Iterator[None]:
    """Send the content now, and give it its name if the block ends well."""
    system, path = url.resolve()
    folder = path.rpartition("/")[0]
    draft = f"{folder}/.runner-{os.urandom(6).hex()}.tmp"
    if system.type_name in ("local", "hdfs"):  # Stores of objects have no folders.
        system.create_dir(folder)
    if system.type_name == "s3" and content.seek(0, os.SEEK_END) > _LARGEST_MOVE:
        yield
        _send(system, path, content)
        return
    try:
        _send(system, draft, content)
        yield
        system.move(draft, path)
    except BaseException:
        with suppress(OSError):
            system.delete_file(draft)
        raise


def _send(system: Any, path: str, content: IO[bytes]) -> None:
    content.seek(0)
    with system.open_output_stream(path, compression=None) as file:
        shutil.copyfileobj(content, file, 2**23)
