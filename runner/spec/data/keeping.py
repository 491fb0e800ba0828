"""Keeps what a run has computed for an output that cannot be written."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import IO

from runner.isolation import unseen

PICKLE_PROTOCOL = 5


def keep_value(value: object, folder: str | None, name: str) -> str:
    """Pickle the value beside the file `name`. Returns words that say where it is, or why not."""
    with unseen():
        import cloudpickle
    try:
        path = _kept(partial(cloudpickle.dump, value, protocol=PICKLE_PROTOCOL), folder, name)
    except Exception as error:  # The value's own classes take part in pickling.
        return f"could not be kept: {error}"
    return f"is kept in {path}, for `pickle.load`"


def keep_file(content: IO[bytes], name: str) -> str:
    """Copy a finished file that has no place to go. Returns words as `keep_value` does."""
    try:
        content.seek(0)
        with open(path := os.path.join(_new_folder(), name), "xb") as file:
            shutil.copyfileobj(content, file)
    except OSError as error:
        return f"could not be kept: {error.strerror or error}"
    return f"is kept in {path}"


def _kept(write: Callable[[IO[bytes]], None], folder: str | None, name: str) -> str:
    if folder is not None:
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            return _written(write, folder, name)
    return _written(write, _new_folder(), name)


def _written(write: Callable[[IO[bytes]], None], folder: str, name: str) -> str:
    """What an earlier run has kept is never replaced."""
    paths = (os.path.join(folder, f"{name}.kept-{number}.pickle") for number in count(1))
    file = open(path := next(p for p in paths if not os.path.lexists(p)), "xb")  # noqa: SIM115
    try:
        with file:
            write(file)
    except BaseException:
        os.unlink(path)
        raise
    return path


def _new_folder() -> str:
    return tempfile.mkdtemp(prefix="runner-kept-")
