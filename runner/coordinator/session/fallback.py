"""On an interpreter that runner has not been tested on, every loop is left to Python."""

from functools import cache

from runner.coordinator.session.progress import say
from runner.cpython.support import NEWEST, OLDEST, untested


@cache
def must_run_plain() -> bool:
    """Says why the first time that it is so."""
    if interpreter := untested():
        tested = "the usual builds of CPython {}.{} to {}.{}".format(*OLDEST, *NEWEST)
        say(f"every loop stays in Python: this is {interpreter}; runner knows only {tested}")
    return interpreter is not None
