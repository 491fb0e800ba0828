"""Hooked code does what the original does, and each loop is hooked or has a reason."""

import ast
import pickle
import sys
import warnings

import pytest

from runner.source import walk_code
from tests.loader.harness import Recorder, outcome, plain_outcome, tidy

PROGRAMS = {
    "for": """
        for i in range(5):
            if i == 1: continue
            if i == 3: break
            note(i)
        else:
            note("else")
        for a, *b in ["xyz"]: note(b)
        else: note(a)
    """,
    "while": """
        def f(n):
            while (n := n - 1) > 0:
                first = n
                if n == 4: continue
                if n == 7: break
            else:
                second = n
                for _ in "ab": break
            return list(locals().items())
        note([f(6), f(9), f(0)])
    """,
    "truth is asked once a round": """
        class Test:
            left = 3
            def __bool__(self):
                note("asked")
                self.left -= 1
                return 1 / self.left > 0
        test = Test()
        while test:
            note("round")
    """,
    "the iterable is evaluated once": """
        for i in (note("made") or [lambda: 1, lambda: 2]): note(i())
    """,
    "not iterable": "for i in 5: pass",
    "failing iterator": "for i in iter(map(int, '1x')): note(i)",
    "failing target": "for a, b in [(1, 2), 3]: note(a)",
    "a set of constants keeps its order": """
        for i in {0, 8, 16, 24, 32, 2**6, -8}: note(i)
        for i in {3, 11, 19, 27, 35}: note(i)
        for i in {8, 0}: note(i)
        for i in {i, 1, 2}: note(i)
    """,
    "finally": """
        def f():
            try:
                while True: return 1
            finally:
                for i in range(2): note(i)
        note(f())
    """,
    "global in the body, used in else": """
        def f(n):
            while n:
                global g
                n = g = n - 1
            else:
                g += 5
        f(2)
        note(g)
    """,
    "docstrings and future flags": """
        "The module."
        from __future__ import annotations
        def f(x: [i for i in unknown]):
            "The function."
            for i in x: pass
        def g():
            while f(()): pass
        note([__doc__, f.__doc__, g.__doc__, f.__annotations__])
    """,
    "clauses": """
        try:
            match [1, 2]:
                case [*items]:
                    for i in items: note(i)
            raise ExceptionGroup("", [KeyError()])
        except* KeyError:
            while items: note(items.pop())
    """,
}


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
@pytest.mark.parametrize("live", [True, False])
def test_hooked_code_does_the_same(source, live):
    recorder = Recorder(live)
    assert outcome(recorder.compile(source)) == plain_outcome(source)
    assert not recorder.reasons
    assert any(site.entries for site in recorder.sites.values()) == (
        live and "future" not in source
    )


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_a_budget_that_suffices_changes_nothing(source):
    def without_positions(notes, names):
        return [note[0] if isinstance(note, tuple) else note for note in notes], names

    counted = outcome(Recorder(max_rounds=1000).compile(source))
    assert without_positions(*counted) == without_positions(*plain_outcome(source))


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
@pytest.mark.parametrize("max_rounds", [None, 10])
def test_every_site_holds_the_loop_as_written(source, max_rounds):
    recorder = Recorder(max_rounds=max_rounds)
    recorder.compile(source)
    loops = [n for n in ast.walk(ast.parse(tidy(source))) if isinstance(n, ast.For | ast.While)]
    assert {
        ast.dump(site.loop.node, include_attributes=True) for site in recorder.sites.values()
    } == {ast.dump(loop, include_attributes=True) for loop in loops}


LEFT_ALONE = {
    "async for": "async def f(x):\n    async for i in x: pass",
    "class body": "class C:\n    for i in 'ab': note(i)",
    "yield": "def f():\n    for i in 'ab': yield i\nnote(list(f()))",
    "await": "async def f(x):\n    while x: await x",
    "`__x`": "class C:\n    def f(self):\n        while self.__x: pass",
    "numba": "def f():\n    for i in 'ab': pass\n    from numba.core import types",
    "`else`": "for i in 'ab':\n    while not i: pass\n    else: continue\n    note(i)",
}


@pytest.mark.parametrize(("cause", "source"), LEFT_ALONE.items(), ids=LEFT_ALONE)
def test_a_loop_that_is_left_alone_has_its_reason(cause, source):
    recorder = Recorder()
    assert outcome(recorder.compile(source)) == plain_outcome(source)
    [(line, reason)] = recorder.reasons.items()
    assert cause in reason
    assert line not in recorder.sites


def test_only_the_loops_in_the_way_are_left_alone():
    recorder = Recorder()
    recorder.compile("""
        class C:
            def f(self, __unused):
                for i in self.__dict__:
                    for j in i:
                        def g(): yield
                    yield i
    """)
    assert (list(recorder.reasons), list(recorder.sites)) == ([3], [4])


@pytest.mark.skipif(sys.version_info < (3, 12), reason="a comprehension has its own frame")
def test_a_loop_that_assigns_a_name_which_its_frame_has_twice_is_left_alone():
    recorder = Recorder()
    recorder.compile("""
        def outer(total):
            def inner(items):
                nonlocal total
                for i in [total for total in items]: total += i
                for i in items: print(total)
    """)
    assert (list(recorder.reasons), list(recorder.sites)) == ([4], [5])


def test_code_that_cannot_be_rewritten_runs_as_it_is():
    source = "for i in 'ab': note(" + "+".join(["i"] * 1400) + ")"
    deep_else = "".join(f"{' ' * n}while 0: pass\n{' ' * n}else:\n" for n in range(30))
    for text in (source, deep_else + " " * 30 + "note(1)"):
        recorder = Recorder()
        assert outcome(recorder.compile(text)) == plain_outcome(text)
    assert "nested too deeply" in "".join(recorder.reasons.values())


def test_warnings_are_given_once():
    with warnings.catch_warnings(record=True, action="always") as given:
        Recorder().compile("for i in (1 is 1, '\\d'): pass")
    assert len(given) == 2


def test_the_rewrite_adds_no_variable():
    source = PROGRAMS["while"]
    hooked = walk_code(Recorder(max_rounds=5).compile(source))
    plain = walk_code(compile(tidy(source), "", "exec"))
    assert [code.co_varnames for code in hooked] == [code.co_varnames for code in plain]


@pytest.mark.filterwarnings("error")
def test_the_constants_of_a_counted_while_can_be_pickled():
    constants = Recorder(max_rounds=5).compile("while x:\n    for i in x: pass").co_consts
    copies = pickle.loads(pickle.dumps(constants))
    assert [next(copy) for copy in copies if hasattr(copy, "__next__")] == [()]


def test_each_function_is_found_by_its_code():
    recorder, namespace = Recorder(), {}
    source = """
        def keep(f): return f
        @keep
        @(lambda f: f)
        def decorated(x):
            for i in x: pass
        one, two, curried = (lambda x: x + 1), (lambda x: x + 2), lambda x: lambda: x
        class C:
            def method(self, key=lambda: 3): pass
        for looped in [lambda: 4]: pass
    """
    exec(recorder.compile(source), namespace)

    def found(expression):
        code = eval(expression, namespace).__code__
        function = recorder.sources.find(code)
        assert function.code is code
        return ast.unparse(function.node)

    assert found("decorated").endswith("def decorated(x):\n    for i in x:\n        pass")
    assert found("one") == "lambda x: x + 1"
    assert found("two") == "lambda x: x + 2"
    assert found("curried") == "lambda x: lambda: x"
    assert found("curried(0)") == "lambda: x"
    assert found("C.method").startswith("def method")
    assert found("C.method.__defaults__[0]") == "lambda: 3"
    assert found("looped") == "lambda: 4"
