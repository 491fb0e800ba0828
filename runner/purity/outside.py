"""Stops a round before it acts outside its process, and notes which files it reads."""

import os
import stat
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType
from typing import Any

from runner.cpython.retyping import copy_builtin
from runner.purity.alarm import Alarm, calling_module
from runner.purity.asides import Recorder, Written
from runner.purity.packages import LISTED_LIBRARIES, is_stateless, package_of, words
from runner.purity.reach import Reach
from runner.purity.traps import Guards
from runner.reasons import Why

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_HARMLESS_DEVICES = (os.devnull, "/dev/urandom", "/dev/zero")

# Audit events, by their first word or whole.
_ACTIONS = words(
    """
    socket subprocess shutil tempfile syslog fcntl resource signal pty webbrowser builtins.input
    builtins.breakpoint sys.settrace sys.setprofile sys.addaudithook gc.get_objects gc.get_referrers
    """
)
_HIDDEN_STATE = words("ctypes sqlite3")

# The harmless functions of C modules that are not stateless. Every other function stops a round.
_HARMLESS = {
    "posix": words(
        """
        fspath getcwd getcwdb urandom getrandom cpu_count sched_getaffinity sched_yield uname open
        listdir scandir strerror getuid geteuid getgid getegid getgroups getlogin sysconf confstr
        _path_normpath _path_splitroot_ex _path_abspath _exit
        """
    ),
    "_thread": words("allocate allocate_lock get_ident _get_main_thread_ident"),
    "_signal": words("getsignal strsignal valid_signals"),
    "_socket": words("htonl htons ntohl ntohs inet_aton inet_ntoa inet_ntop inet_pton"),
    "gc": words("collect disable enable isenabled is_tracked get_referents get_threshold"),
    "pwd": words("getpwuid getpwnam"),
}
# Audit events or `settings` cover these.
_UNGUARDED = words("sys time _imp _locale _ctypes _sqlite3 _symtable _queue _uuid")
_ASKING = words("stat lstat access readlink")
_ON_DESCRIPTORS = words("read pread readv lseek close fstat isatty")


class OutsideEffects:
    def __init__(self, alarm: Alarm, guards: Guards, recorder: Recorder, reach: Reach) -> None:
        self.paths: set[str] = set()
        self.imported: set[str] = set()
        self._alarm, self._recorder, self._packages = alarm, recorder, reach.packages
        self._stat = copy_builtin(os.stat)  # type: ignore[arg-type]
        self._user_process = reach.process_id
        # What C code writes to standard output or error lands here, and voids its batch.
        self._spill = tempfile.TemporaryFile()  # noqa: SIM115
        for descriptor in (1, 2):
            os.dup2(self._spill.fileno(), descriptor)
        os.dup2(empty := os.open(os.devnull, os.O_RDONLY), 0)
        os.close(empty)
        self._shared = {each for each in map(int, os.listdir("/dev/fd")) if _is_open(each)}
        self._guard_standard_library(guards)
        self._guard_conditions()
        sys.dont_write_bytecode = True
        sys.meta_path.insert(0, self)

    def listen(self) -> None:
        alarm = self._alarm
        handlers: dict[str, Callable[..., None] | None] = {}

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event not in handlers:
                handlers[event] = self._handler(event)
            if (handler := handlers[event]) and alarm.is_rounds_doing():
                handler(*arguments)

        sys.addaudithook(hook)

    def has_spilled(self) -> bool:
        return os.fstat(self._spill.fileno()).st_size > 0

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if self._alarm.is_rounds_doing():
            self.imported.add(name)

    def _handler(self, event: str) -> Callable[..., None] | None:
        family = event.partition(".")[0]
        if event == "open":
            return self._open
        if event in ("os.listdir", "os.scandir"):
            return self._read
        if event == "mmap.__new__":
            return lambda descriptor, *rest: self._use(descriptor)
        if family in _HIDDEN_STATE and family not in self._packages.trusted:
            return partial(self._hidden, event, family)
        if family in _ACTIONS or event in _ACTIONS:
            return partial(self._refuse, event.removesuffix(".__new__"))
        return None

    def _guard_standard_library(self, guards: Guards) -> None:
        for name in sys.modules.keys() & sys.stdlib_module_names - _UNGUARDED:
            if is_stateless(name) or package_of(name) in self._packages.trusted - {"posix"}:
                continue
            module = sys.modules[name]
            for key, function in list(getattr(module, "__dict__", {}).items()):
                is_own = type(function) is BuiltinFunctionType and function.__self__ is module
                if is_own and key not in _HARMLESS.get(name, ()):
                    guards.put(function, copy_builtin(function), self._guard(name, key))

    def _guard_conditions(self) -> None:
        """A worker has none of the script's other threads, so it would wait for them for ever."""
        condition: Any = threading.Condition
        notify, wait = condition.notify, condition.wait

        def guarded_notify(waited_on: Any, n: int = 1) -> None:
            if waited_on._waiters and self._alarm.is_rounds_doing():
                self._alarm.stop(Why.OUTSIDE("it wakes another thread"))
            notify(waited_on, n)

        def guarded_wait(waited_on: Any, timeout: float | None = None) -> Any:
            if self._alarm.is_rounds_doing():
                self._alarm.stop(Why.OUTSIDE("it waits for another thread"))
            return wait(waited_on, timeout)

        condition.notify, condition.wait = guarded_notify, guarded_wait

    def _guard(self, module: str, name: str) -> Callable[..., Any]:
        if module != "posix":
            return partial(self._refuse, f"{package_of(module)}.{name}")
        if name == "getpid":
            return lambda original: self._user_process
        if name == "write":
            return self._write
        if name == "get_terminal_size":
            return self._terminal_size
        if name in _ASKING | _ON_DESCRIPTORS:
            return self._ask
        if name in ("putenv", "unsetenv"):
            return lambda *_: self._alarm.stop(Why.CHANGED("os.environ"))
        return partial(self._refuse, f"os.{name}")

    def _refuse(self, action: str, /, *arguments: object, **keywords: object) -> None:
        self._alarm.stop(Why.OUTSIDE(f"it calls `{action}`"))

    def _hidden(self, event: str, package: str, *arguments: object) -> None:
        caller = calling_module()
        if package == "ctypes" and not self._packages.standing(caller).is_checked:
            return
        self._alarm.stop(Why.HIDDEN(event, trust=package))

    def _ask(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        self._read(arguments[0] if arguments else keywords.get("path", keywords.get("fd")))
        return original(*arguments, **keywords)

    def _write(self, original: Any, descriptor: int, data: Any) -> int:
        if descriptor not in (1, 2):
            self._refuse("os.write")
        self._recorder.add(Written(descriptor, content := memoryview(data).tobytes()))
        return len(content)

    def _terminal_size(self, original: Any, descriptor: int = 1) -> os.terminal_size:
        if descriptor not in self._recorder.terminals:
            self._refuse("os.get_terminal_size")
        if isinstance(size := self._recorder.terminals[descriptor], OSError):
            raise OSError(*size.args)
        return size

    def _use(self, descriptor: int) -> None:
        if descriptor in self._shared:
            what = "standard input" if descriptor == 0 else "a file that is already open"
            self._alarm.stop(Why.OUTSIDE(f"it uses {what}"))

    def _read(self, path: Any) -> None:
        if isinstance(path, int):
            self._use(path)
        else:
            self.paths.add(os.path.abspath(os.fsdecode(path or os.curdir)))

    def _open(self, path: Any, mode: object, flags: int) -> None:
        self._read(path)
        if (
            isinstance(path, int)
            or (name := os.path.abspath(os.fsdecode(path))) in _HARMLESS_DEVICES
        ):
            return
        if flags & _WRITING:
            self._alarm.stop(Why.OUTSIDE(f"it writes to {name}"))
        is_about_process = name.startswith(("/dev/fd/", "/dev/std", "/proc/"))
        if is_about_process and package_of(calling_module()) in LISTED_LIBRARIES:
            return
        if is_about_process or self._is_consumed_by_reading(name):
            self._alarm.stop(Why.OUTSIDE(f"it reads from {name}"))

    def _is_consumed_by_reading(self, name: str) -> bool:
        try:
            mode = self._stat(name).st_mode
        except (OSError, ValueError):
            return False
        return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def _is_open(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True
