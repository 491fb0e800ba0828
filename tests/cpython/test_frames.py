"""A hook reads and writes the waiting frame's variables, and leaves no other trace."""

import sys
import weakref

import pytest

from runner.cpython import frames
from runner.source import LoopSource

shared = "global"


class Thing:
    pass


def loop_with(*local_names):
    return LoopSource(None, __file__, frozenset(local_names), frozenset())


def reading(loop, *names):
    """Yields once, what it read from the frame that iterates over it."""
    yield frames.read(sys._getframe(1), loop, names)


def writing(loop, **values):
    frames.write(sys._getframe(1), loop, values)
    yield from ()


def test_names_are_read_from_where_python_finds_them():
    free = "free"

    def user(plain, cell):
        loop = loop_with("plain", "cell", "free", "min")
        names = ["plain", "cell", "free", "shared", "len", "min", "missing"]
        [values] = reading(loop, *names)
        min = values  # bound too late to be read, and still it hides the builtin
        return min, lambda: (cell, free)

    values, _ = user(1, 2)
    assert values == {"plain": 1, "cell": 2, "free": "free", "shared": "global", "len": len}


def test_names_are_written_where_python_puts_them(monkeypatch):
    monkeypatch.setitem(globals(), "shared", "global")
    free = 0

    def user(plain, cell, untouched, unbound):
        del unbound
        loop = loop_with("plain", "cell", "free", "unbound", "untouched")
        for _ in writing(loop, plain=1, cell=2, free=3, unbound=4, shared=5):
            pass
        return plain, (lambda: cell)(), free, unbound, shared, untouched  # noqa: F821

    assert user(0, 0, "kept", 0) == (1, 2, 3, 4, 5, "kept")
    assert free == 3


def test_a_module_is_read_and_written_through_its_globals():
    namespace = {"reading": reading, "writing": writing, "loop": loop_with(), "x": 1}
    exec("for _ in writing(loop, x=2): pass\nfor seen in reading(loop, 'x'): pass", namespace)
    assert namespace["seen"] == {"x": 2}


@pytest.mark.parametrize(
    "visit", [lambda loop: reading(loop, "n"), lambda loop: writing(loop, n=1)]
)
def test_a_dropped_local_dies_at_once(visit):
    def user(n):
        thing = Thing()
        alive = weakref.ref(thing)
        for _ in visit(loop_with("n", "thing")):
            pass
        del thing
        return alive()

    assert user(0) is None


def test_the_users_own_locals_dict_keeps_its_contents():
    def user(n):
        held = locals()
        for _ in reading(loop_with("n"), "n"):
            pass
        for _ in writing(loop_with("n"), n=2):
            pass
        return held["n"], n

    assert user(1) == (1, 2)


def test_a_cell_is_not_put_back_to_an_earlier_value():
    def user(n, cell):
        def hook():
            nonlocal cell
            frame, loop = sys._getframe(1), loop_with("n", "cell")
            frames.read(frame, loop, ["n", "cell"])
            cell = "new"
            frames.write(frame, loop, {"n": 1})
            yield

        for _ in hook():
            pass
        return n, cell

    assert user(0, "old") == (1, "new")


def test_an_overwritten_local_dies_at_once():
    def user():
        thing = Thing()
        alive = weakref.ref(thing)
        for _ in writing(loop_with("thing"), thing=None):
            pass
        return alive()

    assert user() is None


def test_only_what_one_local_holds_is_unshared():
    def unshared(*names):
        frame = sys._getframe(1)
        copy = frames.read(frame, loop_with(*names), names)
        found = frames.unshared(frame, copy, names)
        yield {name for name in names if id(copy[name]) in found}

    def user(lent, given):
        own, twice = [1], [2]
        again = twice
        [found] = unshared("lent", "given", "own", "twice")
        return found, lent, given, own, again

    mine = [3]
    outcome = user(mine, [4])
    assert outcome == ({"given", "own"}, [3], [4], [1], [2])
