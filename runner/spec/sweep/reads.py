"""What a point can read besides its keywords, and the state that each such thing is in."""

import hashlib
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from typing import NamedTuple
from zipimport import zipimporter

from runner.isolation import is_library

MISSING = "missing"
STORE_FOLDER = ".runner"
_LARGE_BYTES = 1 << 20
_SETTLED_NANOSECONDS = 2 * 10**9
"""A file that is younger than this may change again and keep its times."""
_STRETCHING_ROUNDS = 20_000
_MOST_NAMED = 3
_SESSION_VARIABLES = frozenset(
    {"_", "COLORTERM", "COLUMNS", "DISPLAY", "HOSTNAME", "LANG", "LANGUAGE", "LINES", "LOGNAME"}
    | {"NO_COLOR", "OLDPWD", "PATH", "PWD", "SHELL", "SHLVL", "TEMP", "TERM", "TMP", "TMPDIR"}
    | {"USER", "VIRTUAL_ENV"}
)
_SESSION_PREFIXES = (
    *("CONDA_", "LC_", "PYTHON", "RAY_", "RUNNER_", "SSH_", "TMUX", "XDG_"),
    *("BLIS_", "MKL_", "NPY_", "OMP_", "OPENBLAS_", "VECLIB_"),  # runner sets these on a node
)


class Subject(StrEnum):
    FILE = "file"
    PATH = "path"
    """Whether something is there, and a file's size."""
    LISTING = "listing"
    MODULE = "module"
    """What importing the name would load. An installed library counts as a whole."""
    VARIABLE = "variable"
    ENVIRONMENT = "environment"
    WRITTEN = "written"
    """A file as the point left it."""
    PLACE = "place"
    """Where the script's folder or the working folder is."""


_NOUNS = {
    Subject.PATH: "file",
    Subject.LISTING: "list of files in",
    Subject.WRITTEN: "written file",
}


class Read(NamedTuple):
    subject: Subject
    name: str = ""
    """A path is relative to the script's folder if it is inside, so that a project can move."""

    @property
    def is_path(self) -> bool:
        return self.subject in (Subject.FILE, Subject.PATH, Subject.LISTING, Subject.WRITTEN)

    def __str__(self) -> str:
        if self.subject is Subject.PLACE:
            return f"the place of {self.name}"
        if self.subject is Subject.ENVIRONMENT:
            return "the environment as a whole"
        return f"the {_NOUNS.get(self.subject, self.subject)} {self.name!r}"


SCRIPT_FOLDER = Read(Subject.PLACE, "the script's folder")
WORKING_FOLDER = Read(Subject.PLACE, "the working folder")

Record = frozenset[tuple[Read, str]]
"""All that a point read, each with the state in which it found it."""


def describes_session(variable: str) -> bool:
    """Whether the variable is one that differs between any two logins or machines."""
    return variable in _SESSION_VARIABLES or variable.startswith(_SESSION_PREFIXES)


def in_words(reads: Iterable[Read | str]) -> str:
    names = sorted(set(map(str, reads)))
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


class Surroundings:
    """The files, modules and variables that a point starts among."""

    def __init__(
        self, folder: str, path: list[str], environment: Mapping[str, str], salt: bytes
    ) -> None:
        """`folder` is the script's, and `path` is where imports look."""
        self.folder = folder
        self.path = path
        self._working_folder = os.getcwd()
        self._environment = dict(environment)
        self._salt = salt
        self._digests: dict[str, tuple[object, str]] = {}
        self._lasting: dict[Read, str] = {}
        self.find = cache(self._find)

    def name_of(self, path: str) -> str:
        """What a `Read` calls an absolute path."""
        return os.curdir if path == self.folder else path.removeprefix(self.folder + os.sep)

    def state(self, read: Read) -> str:
        """Equal states mean that a point would find the same."""
        if read.is_path:
            return self._path_state(read.subject, os.path.join(self.folder, read.name))
        # A process keeps a module as it first loaded it.
        if read not in self._lasting:
            self._lasting[read] = self._lasting_state(read)
        return self._lasting[read]

    def costly_states(self) -> dict[Read, str]:
        """Those that a fork has worked out, and that will hold for the next fork too."""
        return {
            read: state
            for read, state in self._lasting.items()
            if read.subject is not Subject.MODULE or is_library(self.find(read.name)[0] or "")
        }

    def learn(self, states: Mapping[Read, str]) -> None:
        self._lasting |= states

    def left_behind(self, paths: Iterable[str]) -> Record:
        """The states of the written files that are still there, given their absolute paths."""
        reads = (Read(Subject.WRITTEN, self.name_of(p)) for p in paths if os.path.isfile(p))
        return frozenset((read, self.state(read)) for read in reads)

    def _lasting_state(self, read: Read) -> str:
        match read.subject:
            case Subject.MODULE:
                return self._module_state(read.name)
            case Subject.VARIABLE:
                value = self._environment.get(read.name)
                return MISSING if value is None else self._concealed(value)
            case Subject.ENVIRONMENT:
                items = self._environment.items()
                return self._concealed(sorted(i for i in items if not describes_session(i[0])))
            case _ if read == WORKING_FOLDER:
                return os.path.relpath(self._working_folder, self.folder)
            case _:
                return self.folder

    def _concealed(self, secret: object) -> str:
        """Salted and slow, since the value may be a password."""
        text = ascii(secret).encode()
        return hashlib.pbkdf2_hmac("sha256", text, self._salt, _STRETCHING_ROUNDS, 16).hex()

    def _path_state(self, subject: Subject, path: str) -> str:
        try:
            status = os.stat(path)
            if subject is Subject.LISTING:
                return _digest(sorted(set(os.listdir(path)) - {"__pycache__", STORE_FOLDER}))
            if not stat.S_ISREG(status.st_mode):
                return "a folder" if stat.S_ISDIR(status.st_mode) else "a special file"
            if subject is Subject.PATH:
                return f"{status.st_size} bytes"
            return self._content(path, status)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return MISSING
        except OSError as error:
            return type(error).__name__

    def _content(self, path: str, status: os.stat_result) -> str:
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        known, digest = self._digests.get(path, (None, ""))
        if known != version:
            settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS
            with open(path, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
            self._digests[path] = version if settled else None, digest
        return digest

    def _find(self, module: str) -> tuple[str | None, list[str]]:
        """The module's file and its package's folders, found without running any of it."""
        parent, _, last = module.rpartition(".")
        folders = self.find(parent)[1] if parent else self.path
        spec: ModuleSpec | None = PathFinder.find_spec(last, folders)
        if spec is None:
            return None, []
        if spec.origin is None:  # a namespace package, which would look for its parent by name
            inside = (os.path.join(folder, last) for folder in folders)
            return None, list(filter(os.path.isdir, inside))
        file = spec.loader.archive if isinstance(spec.loader, zipimporter) else spec.origin
        return file, spec.submodule_search_locations or []

    def _module_state(self, module: str) -> str:
        file, folders = self.find(module)
        if file and not is_library(file):
            return self._path_state(Subject.FILE, file)
        if module in sys.stdlib_module_names or not (file or folders):
            return MISSING
        parts = [part for folder in folders if is_library(folder) for part in self._parts(folder)]
        return _digest([file and self._path_state(Subject.FILE, file), parts])

    def _parts(self, library: str) -> Iterator[tuple[str, str]]:
        """A library may have gigabytes of machine code, so its large files count by their size."""
        for parent, folders, files in os.walk(library):
            folders[:] = sorted(set(folders) - {"__pycache__"})
            for path in sorted(os.path.join(parent, name) for name in files):
                large = os.path.isfile(path) and os.path.getsize(path) > _LARGE_BYTES
                state = self._path_state(Subject.PATH if large else Subject.FILE, path)
                yield path.removeprefix(library), state


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
