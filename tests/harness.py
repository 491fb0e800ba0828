"""Running a program in this process, under CPython and under runner, and comparing the two."""

import contextlib
import io
import textwrap
import traceback
import warnings
from time import perf_counter
from typing import NamedTuple

from runner import cache
from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.loader import compile_hooked
from tests.caches import new_cache

FILE = "program.py"


class Outcome(NamedTuple):
    output: str
    variables: dict
    error: tuple | None
    warnings: list
    order: list
    """Of the variables, as `globals()` has them."""


class Loops(dict):
    """The report's entries, by line."""

    def rounds(self, tier):
        return sum(loop["rounds"][tier] for loop in self.values())

    @property
    def native_share(self):
        native = self.rounds("batched") + self.rounds("scalar")
        return native / (native + self.rounds("python"))

    @property
    def roles(self):
        return {(role["name"], role["role"]) for loop in self.values() for role in loop["roles"]}

    @property
    def reasons(self):
        return "\n".join(loop["reason"] or "" for loop in self.values())

    @property
    def in_python_batches(self):
        return sum(loop["in_python_batches"] for loop in self.values())

    @property
    def in_strips(self):
        return sum(loop["in_strips"] for loop in self.values())

    @property
    def serial_reasons(self):
        return "\n".join(loop["serial_reason"] or "" for loop in self.values())


def shown(value):
    """Text that tells apart all that Python does: types, signs of zero, the order of a set."""
    if type(value).__name__ == "ndarray":
        return f"{value.dtype}{value.tolist()!r}"
    if type(value).__name__ == "Random":
        return repr(value.getstate())
    text = repr(value)
    return type(value).__name__ if callable(value) or " at 0x" in text else text


def outcome_of(code, given=()):
    variables, output, error = dict(given, __name__="program"), io.StringIO(), None
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(output):
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # from the garbage of other tests
        try:
            exec(code, variables)
        except Exception as raised:
            frames = traceback.extract_tb(raised.__traceback__)
            error = repr(raised), [frame.lineno for frame in frames if frame.filename == FILE]
    kept = {name: shown(value) for name, value in variables.items() if not name.startswith("__")}
    warned = [(w.lineno, str(w.message)) for w in caught]
    return Outcome(output.getvalue(), kept, error, warned, list(kept))


def under_runner(source, *, comprehensions=False, remembers=False, clock=perf_counter, **settings):
    """Comprehensions are hooked only on request, since most just make a test's data.

    Only a run that `remembers` finds the plans of the test's last run. Python batches and
    managed code, too, run only on request.
    """
    if not remembers:
        cache.FOLDER = new_cache()
    defaults = {"eager": True, "workers": 2, "python_batches": False, "managed": False}
    coordinator = Coordinator(Settings(**defaults | settings), clock=clock)
    coordinator.hooks_comprehensions = comprehensions
    try:
        outcome = outcome_of(compile_hooked(textwrap.dedent(source), FILE, coordinator))
        loops = Loops((loop["line"], loop) for loop in coordinator.report()["loops"])
    finally:
        coordinator.close()
    for loop in loops.values():
        assert not loop["failure"], loop["failure"]
    return outcome, loops


def same_as_python(source, *, native=True, **settings):
    """Assert that runner does what CPython does. Gives the report's loops.

    Some round must have run natively, since Python always agrees with itself. `native=False` says
    that none may, and `native=None` that either will do.
    """
    expected = outcome_of(compile(textwrap.dedent(source), FILE, "exec"))
    outcome, loops = under_runner(source, **settings)
    assert outcome == expected
    ran = loops.rounds("batched") + loops.rounds("scalar")
    assert native in (None, ran > 0), f"{ran} rounds ran natively: {loops.reasons}"
    return loops


def same_in_python_batches(source, *, forked=True, **settings):
    """Like `same_as_python`, for rounds that no kernel can run. `forked` is like `native`."""
    loops = same_as_python(source, native=None, python_batches=True, **settings)
    ran = loops.in_python_batches
    assert forked in (None, ran > 0), f"{ran} rounds ran in workers: {loops.serial_reasons}"
    return loops
