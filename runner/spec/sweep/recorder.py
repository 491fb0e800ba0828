"""Makes the record of what a point imports and reads, in the worker that runs it."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from itertools import accumulate
from typing import Any, Concatenate, ParamSpec

from runner.isolation import is_library, is_unseen
from runner.spec.sweep.callers import Callers, callers
from runner.spec.sweep.fork_notes import ForkNotes
from runner.spec.sweep.memories import Memories
from runner.spec.sweep.probes import install_probes
from runner.spec.sweep.reads import (
    MISSING,
    SCRIPT_FOLDER,
    WORKING_FOLDER,
    Read,
    Record,
    Subject,
    Surroundings,
    describes_session,
)

P = ParamSpec("P")

_NOT_DATA = ("/proc/", "/sys/", "/dev/")
_TRANSLATIONS = os.path.join(sys.base_prefix, "share/locale/")  # argparse looks for its own
_SYSTEM = ("/etc/", "/usr/share/", "/usr/lib/", "/usr/bin/", "/bin/", _TRANSLATIONS)
"""What libraries read here describes the machine."""
_LONGEST_PATH = 4096


def _heard(
    method: Callable[Concatenate["ReadRecorder", Callers, P], None],
) -> Callable[Concatenate["ReadRecorder", P], None]:
    """Pass on an event with its callers, if it is the point's doing."""

    @wraps(method)
    def listen(self: "ReadRecorder", /, *arguments: P.args, **keywords: P.kwargs) -> None:
        thread = threading.get_ident()
        if self._is_on and thread not in self._busy and not is_unseen():
            self._busy.add(thread)
            try:
                if found := callers(sys._getframe(1)):
                    method(self, found, *arguments, **keywords)
            except OSError:  # such as a working folder that is gone, which the point will meet too
                pass
            finally:
                self._busy.remove(thread)

    return listen


class ReadRecorder:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._memories = Memories()
        self._is_on = False
        self._busy: set[int] = set()
        """The threads that are in this recorder, whose own reads do not count."""
        self._reads: dict[Read, str] = {}
        self._mentions: dict[Read, str] = {}
        self.written: set[str] = set()
        """The absolute paths of the files and folders that the point has made."""
        self._forks = ForkNotes()
        self._last: tuple[object, Record] = None, frozenset()
        """The last record, after what it was made from. Most points have the same."""
        self._imports: set[object] = set()
        install_probes(self)

    @contextmanager
    def recording(self) -> Iterator[None]:
        self._memories.settle()
        self._reads, self._mentions, self.written, self._imports = {}, {}, set(), set()
        self._is_on = True
        try:
            yield
        finally:
            self._is_on = False

    def record(self) -> Record:
        """What the last point read."""
        self._hear_forks()
        state = self._surroundings.state
        for read, was in self._mentions.items():
            if state(read) == was:
                self._reads.setdefault(read, was)
            elif read not in self._reads:
                self.written.add(os.path.join(self._surroundings.folder, read.name))
        # A module may have kept an older state of a file than the point itself found.
        if self._last[0] != (news := (self._reads, self._memories.version)):
            record = {*self._reads.items(), *self._memories.inherited(self._reads).items()}
            if any(read.is_path and os.path.isabs(read.name) for read, _ in record):
                record.add((SCRIPT_FOLDER, state(SCRIPT_FOLDER)))
            self._last = news, frozenset(record)
        return self._last[1]

    def _hear_forks(self) -> None:
        """A point's forks, such as those of a process pool, read and write on its behalf."""
        for read, state in self._forks.take():
            if read.subject is Subject.WRITTEN:
                self.written.add(read.name)
            elif not self._is_written(os.path.join(self._surroundings.folder, read.name)):
                self._reads.setdefault(read, state)

    @_heard
    def path_read(self, by: Callers, subject: Subject, path: object) -> None:
        if read := self._read_of(by, subject, path):
            self._note(by, read)

    @_heard
    def path_mentioned(self, by: Callers, path: object) -> None:
        if read := self._read_of(by, Subject.FILE, path):
            self._remember(by, read, state := self._surroundings.state(read))
            self._mentions.setdefault(read, state)
            self._forks.note(read, state)

    @_heard
    def path_written(self, by: Callers, path: object) -> None:
        """What a point makes is not its input, even if it first looked whether it was there."""
        if (absolute := _absolute(path)) and not os.path.isdir(absolute):
            self.written.add(absolute)
            self._forks.note(Read(Subject.WRITTEN, absolute), "")
            name = self._surroundings.name_of(absolute)
            self._reads.pop(Read(Subject.PATH, name), None)
            if self._reads.get(Read(Subject.FILE, name)) == MISSING:
                del self._reads[Read(Subject.FILE, name)]

    @_heard
    def working_folder_read(self, by: Callers) -> None:
        if not (by.by_library and by.importing):
            self._note(by, WORKING_FOLDER)

    @_heard
    def variable_read(self, by: Callers, name: str) -> None:
        if not (by.by_library and (describes_session(name) or name == "HOME")):
            self._note(by, Read(Subject.VARIABLE, name))

    @_heard
    def environment_listed(self, by: Callers) -> None:
        self._note(by, Read(Subject.ENVIRONMENT))

    @_heard
    def imported(self, by: Callers, module: str, members: Sequence[str]) -> None:
        if (event := (by, module, *members)) in self._imports:
            return
        self._imports.add(event)
        package = module.partition(".")[0]
        if package == "runner":
            return
        names = list(accumulate(module.split("."), "{}.{}".format))
        if _is_installed(package):
            names = [package]
        elif "__path__" in (loaded := _globals_of(module)):
            members = loaded.get("__all__", ()) if "*" in members else members
            submodules = {f"{module}.{member}": member in loaded for member in members}
            names += [name for name, has in submodules.items() if name in sys.modules or not has]
        for name in names:
            self._note(by, Read(Subject.MODULE, name))
            for file in self._files_off_the_path(name):
                if read := self._read_of(by, Subject.FILE, file):
                    self._note(by, read)

    def _files_off_the_path(self, module: str) -> Iterator[str]:
        """The files that a module may come from because the point changed how imports search."""
        file = _globals_of(module).get("__file__")
        if file and file != self._surroundings.find(module)[0]:
            yield file
        if "." not in module and not _is_installed(module):
            for folder in sys.path:
                if isinstance(folder, str) and folder not in self._surroundings.path:
                    yield os.path.join(folder, f"{module}.py")
                    yield os.path.join(folder, module, "__init__.py")

    def _read_of(self, by: Callers, subject: Subject, path: object) -> Read | None:
        """None if the path is no input of the point's."""
        absolute, folder = _absolute(path), self._surroundings.folder
        if absolute is None or self._is_written(absolute):
            return None
        if not absolute.startswith(folder + os.sep) and absolute != folder:
            foreign = _NOT_DATA + _SYSTEM if by.by_library else _NOT_DATA
            if is_library(absolute) or (absolute + os.sep).startswith(foreign):
                return None
        if subject is not Subject.LISTING and f"{folder}/".startswith(absolute.rstrip("/") + "/"):
            return None
        if not os.path.isabs(path):  # type: ignore[arg-type]
            self._note(by, WORKING_FOLDER)
        return Read(subject, self._surroundings.name_of(absolute))

    def _is_written(self, path: str) -> bool:
        while path and path not in self.written:
            path = path.rpartition(os.sep)[0]
        return bool(path)

    def _note(self, by: Callers, read: Read) -> None:
        # A point may poll until a file exists, so the last answer is the one that counts.
        if read not in self._reads or read.subject is Subject.PATH:
            self._reads[read] = self._surroundings.state(read)
            self._forks.note(read, self._reads[read])
        self._remember(by, read, self._reads[read])

    def _remember(self, by: Callers, read: Read, state: str) -> None:
        if by.importing:
            package = by.importing.partition(".")[0]
            owner = package if _is_installed(package) else by.importing
            self._memories.note_at_import(owner, read, state)
        for module in by.running:
            file = _globals_of(module).get("__file__") or ""
            if not file.startswith(self._surroundings.folder + os.sep):  # or it will run afresh
                self._memories.note_in_call(module, read, state)


def _absolute(path: object) -> str | None:
    """None for a descriptor, or for a word that cannot be a path."""
    if isinstance(path, str | bytes | os.PathLike):
        text = os.fsdecode(path)
        if 0 < len(text) < _LONGEST_PATH and "\0" not in text:
            return os.path.abspath(text)
    return None


def _globals_of(module: str) -> dict[str, Any]:
    return getattr(sys.modules.get(module), "__dict__", {})


def _is_installed(package: str) -> bool:
    loaded = _globals_of(package)
    if file := loaded.get("__file__"):
        return is_library(file)
    folders = list(loaded.get("__path__", ()))
    return all(map(is_library, folders)) if folders else package in sys.stdlib_module_names
