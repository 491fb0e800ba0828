"""Running a program as a module, under CPython and as managed code, and comparing all it leaves."""

import contextlib
import io
import sys
import traceback
import warnings
from collections import deque
from types import FunctionType, MethodType, ModuleType
from typing import NamedTuple

import runner.managed.compiler.programs  # noqa: F401 (or each fork that compiles would import it anew)
from runner import cache
from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.loader import compile_hooked
from runner.managed.compiler.machine_code import runtime_build
from runner.managed.machine import machine
from tests.caches import new_cache
from tests.harness import FILE, Loops

MODULE = "program"
HOOKED = "# managed"
"""If any line of a program ends in this, the loops and functions on other lines get no hook."""


class Outcome(NamedTuple):
    output: str
    variables: list
    error: tuple | None
    warnings: list


def picture(value, seen=None):
    """Plain data that tells apart classes, signs of zero, orders, and which objects are one."""
    class_, seen = type(value), {} if seen is None else seen
    name = class_.__name__
    if class_ is int:
        return value
    if class_ in (float, complex, str, bytes, bool, range, type(None)):
        return repr(value)
    if isinstance(value, tuple | frozenset):
        return name, [picture(item, seen) for item in value]
    if id(value) in seen:
        return "the same as", seen[id(value)][0]
    if name not in ("float64", "bool", "method", "builtin_function_or_method"):
        seen[id(value)] = len(seen), value
    return name, [picture(part, seen) for part in _parts(value)]


def _parts(value):
    class_ = type(value)
    if isinstance(value, dict):
        # A key that is filed under the wrong hash is listed, and cannot be found.
        entries = [(key, item, key in value) for key, item in value.items()]
        return [getattr(value, "default_factory", None), *entries]
    if isinstance(value, set):
        return [(member, member in value) for member in value]
    if isinstance(value, list | deque):
        return [getattr(value, "maxlen", None), *value]
    if class_ is FunctionType:
        is_ours = value.__module__ == MODULE and value.__code__.co_filename == FILE
        cells = [_content(cell) for cell in value.__closure__ or ()] if is_ours else ()
        return [value.__qualname__, value.__defaults__, *cells]
    if class_ is MethodType:
        return value.__func__, value.__self__
    if isinstance(value, type | ModuleType):
        own = vars(value).items() if getattr(value, "__module__", None) == MODULE else ()
        return [value.__name__, *(pair for pair in own if not pair[0].startswith("_"))]
    if class_.__module__ == MODULE:
        slots = (name for base in class_.__mro__ for name in vars(base).get("__slots__", ()))
        named = [(name, getattr(value, name, "unset")) for name in slots]
        own = getattr(value, "__dict__", {}).items()
        return [getattr(value, "args", None), *named, *(p for p in own if p[0] != "__objclass__")]
    if hasattr(value, "cache_info"):
        return value.cache_info()
    if class_.__name__ == "Random":
        return [hash(value.getstate()[1]), value.gauss_next]
    if class_.__name__ == "ndarray":
        return [str(value.dtype), *value.tolist()]
    return [] if " at 0x" in (text := repr(value)) else [text]


def _content(cell):
    with contextlib.suppress(ValueError):
        return cell.cell_contents
    return "empty"


@contextlib.contextmanager
def fresh_module():
    """Managed code finds a function's globals, and `dataclasses` a class's, in `sys.modules`."""
    sys.modules[MODULE] = module = ModuleType(MODULE)
    try:
        yield module
    finally:
        del sys.modules[MODULE]


def outcome_of(code):
    output, error = io.StringIO(), None
    with (
        fresh_module() as module,
        warnings.catch_warnings(record=True) as caught,
        contextlib.redirect_stdout(output),
    ):
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # from the garbage of other tests
        try:
            exec(code, vars(module))
        except Exception as raised:
            frames = traceback.extract_tb(raised.__traceback__)
            error = repr(raised), [frame.lineno for frame in frames if frame.filename == FILE]
        seen, named = {}, [pair for pair in vars(module).items() if not pair[0].startswith("_")]
        variables = [(name, picture(value, seen)) for name, value in named]
    return Outcome(
        output.getvalue(), variables, error, [(w.lineno, str(w.message)) for w in caught]
    )


class _Choosy(Coordinator):
    """Each loop that is offered to managed code costs a compilation."""

    def __init__(self, settings, source):
        super().__init__(settings)
        lines = enumerate(source.splitlines(), 1)
        self._lines = {number for number, line in lines if line.endswith(HOOKED)}
        self.hooks_comprehensions = bool(self._lines)

    def site(self, loop, *make):
        site = super().site(loop, *make)
        if self._lines and loop.node.lineno not in self._lines:
            site.close()
        return site


@contextlib.contextmanager
def hooked(source, *, stressed=False, remembers=False, **settings):
    """Gives the program's code, and a function that gives the report's loops so far."""
    runtime_build()
    if not remembers:
        cache.FOLDER = new_cache()
    defaults = {"eager": True, "kernels": False, "python_batches": False, "managed": True}
    coordinator = _Choosy(Settings(**defaults | settings), source)

    def loops():
        found = Loops((loop["line"], loop) for loop in coordinator.report()["loops"])
        for loop in found.values():
            assert not loop["failure"], loop["failure"]
        return found

    machine().state.is_stressed = stressed
    try:
        yield compile_hooked(source, FILE, coordinator), loops
    finally:
        machine().state.is_stressed = False
        coordinator.close()


def same_as_python(source, *, share=0.9, **settings):
    """Assert that runner does what CPython does, and that so many rounds were managed code."""
    expected = outcome_of(compile(source, FILE, "exec"))
    with hooked(source, **settings) as (code, report):
        outcome, loops = outcome_of(code), report()
    for ours, theirs in zip(outcome.variables, expected.variables, strict=False):
        assert ours == theirs
    assert outcome == expected
    reasons = [(line, loop["managed_reason"], loop["rounds"]) for line, loop in loops.items()]
    assert loops.native_share >= share, reasons
    return loops
