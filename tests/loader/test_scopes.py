"""What the planner is told of a loop's variables."""

from textwrap import indent

import pytest

from tests.loader.harness import Recorder, tidy

LOOP = "for i in r: t = i  # this loop"


def marked_loop(source):
    recorder = Recorder()
    recorder.compile(source)
    [line] = [n for n, text in enumerate(tidy(source).splitlines(), 1) if "# this loop" in text]
    return recorder.sites[line].loop


def is_observed(body):
    source = "def f(r):\n" + indent(body.replace("LOOP", LOOP), " ")
    return "t" not in marked_loop(source).unobserved


@pytest.mark.parametrize(
    "body",
    [
        "LOOP\nreturn t",
        "LOOP\ndel t",
        "LOOP\nt += 1",
        "LOOP\nt: int\nreturn t",
        "LOOP\nelse: print(t)",
        "LOOP\nif r: t = 0\nreturn t",
        "LOOP\nfor t in r: pass\nreturn t",
        "LOOP\nr[t] = t = 0",
        "LOOP\nreturn [t for t in t]",
        "LOOP\nreturn [t for _ in r]",
        "LOOP\nreturn lambda a=t: a",
        "LOOP\nmatch r:\n case t.real: pass",
        "LOOP\nmatch r:\n case 1: t = 0\nreturn t",
        "LOOP\nwith r:\n t = g()\nreturn t",
        "LOOP\ntry: t = g()\nexcept E: pass\nreturn t",
        "g = lambda: t\nLOOP",
        "while r:\n print(t)\n LOOP",
        "while t:\n LOOP",
        "while r:\n while r:\n  print(t)\n  while r:\n   LOOP",
        "while r:\n LOOP\n if r: break\n t = 0\nelse: t = 0\nreturn t",
        "while r:\n print(t)\n LOOP\n if r: continue\n t = 0",
        "while r:\n for i in r: t += i  # this loop",
        "for i in r:  # this loop\n t = i\n if i: break\nelse: t = 0\nreturn t",
        "try:\n LOOP\n t = 0\nexcept E: print(t)",
        "try:\n LOOP\n t = 0\nexcept E: pass\nreturn t",
        "try:\n LOOP\n return\nfinally: print(t)",
        "try: pass\nexcept* E:\n LOOP\n t = 0\nexcept* F: print(t)",
        "while r:\n try: break\n finally:\n  LOOP\n t = 0\nelse: t = 0\nreturn t",
        "with r:\n LOOP\n t = 0\nreturn t",
        "LOOP\nreturn locals()",
        "LOOP\nimport inspect",
        "LOOP\nreturn sys._getframe()",
    ],
)
def test_a_name_that_may_be_read_afterwards_is_observed(body):
    assert is_observed(body)


@pytest.mark.parametrize(
    "body",
    [
        "LOOP",
        "t = 0\nprint(t)\nLOOP",
        "t = 0\nfor i in r: t += i  # this loop",
        "LOOP\nt = 0\nreturn t",
        "LOOP\nfor t in r: print(t)",
        "LOOP\nwhile r:\n a, t = r\n print(t)",
        "LOOP\nif r: t = 0\nelse: t = 1\nreturn t",
        "LOOP\nreturn [t for t in r]",
        "LOOP\ndef g(t): return t",
        "while r:\n t = 0\n print(t)\n LOOP",
        "try:\n LOOP\nexcept E: print(r)",
        "with r:\n LOOP\nt = 0\nreturn t",
    ],
)
def test_a_name_that_cannot_be_read_afterwards_is_unobserved(body):
    assert not is_observed(body)


def test_a_module_has_only_globals():
    loop = marked_loop(LOOP)
    assert (loop.file, loop.local_names, loop.unobserved) == ("example.py", set(), set())


def test_local_names_are_those_of_the_frame():
    loop = marked_loop("""
        def outer(free, unused):
            def inner(argument):
                global total
                cell = [shadow for shadow in argument]
                for i in argument:  # this loop
                    total += free + shadow
                return lambda: cell
    """)
    assert loop.local_names == {"free", "argument", "cell", "i"}
    assert loop.unobserved == {"argument", "i"}
