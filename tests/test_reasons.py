"""A reason is a value from where it arises to the report, and brings its own advice."""

import ast
import pickle
from pathlib import Path
from string import Formatter

import pytest

import runner
from runner.coordinator.session.tallies import LoopTally
from runner.reasons import Why
from tests.harness import same_as_python


def fields(text):
    return {int(field) for _, field, _, _ in Formatter().parse(text or "") if field}


def test_each_cause_is_used_and_is_given_the_details_that_its_words_need():
    used = set()
    for path in Path(runner.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Attribute(ast.Name("Why"), name):
                    used.add(name)
                case ast.Call(ast.Attribute(ast.Name("Why"), name), details):
                    needed = fields(Why[name].words) | fields(Why[name].advice)
                    assert needed == set(range(len(details))), f"{path}:{node.lineno}"
    assert used >= Why.__members__.keys()


def test_a_reason_survives_a_pickle():
    reason = Why.HIDDEN("db", line=3, trust="sqlite3")
    assert pickle.loads(pickle.dumps(reason)) == reason
    assert "`--trust sqlite3`" in reason.advice


@pytest.mark.parametrize(
    ("body", "text", "advice"),
    [
        ("json.loads('1')", "line 4: calling json.loads is not", "move the call of json.loads out"),
        ("print(i)", "line 4: calling print is not", "print after the loop"),
        ("logging.debug(i)", "line 4: calling logging.debug is not", "print after the loop"),
        ("t = f'{i}'", "line 4: `f'{i}'` is not compiled", "format them after the loop"),
        ("with lock: pass", "line 4: `with lock:` is not compiled", "around the loop"),
        ("t = big + i", "line 4: an integer needs more than 64 bits", "within 64 bits"),
        ("if i == 50: print(i)", "some rounds need Python: line 4: calling", "print after"),
    ],
)
def test_the_planners_reason_reaches_the_report_with_its_advice(body, text, advice, monkeypatch):
    tallies, begin = [], LoopTally.__init__
    monkeypatch.setattr(LoopTally, "__init__", lambda *a: tallies.append(a[0]) or begin(*a))
    setting = "import contextlib, json, logging\nlock, big = contextlib.nullcontext(), 10**30"
    source = f"{setting}\nfor i in range(99):\n    {body}"
    for remembers in (False, True):
        loops = same_as_python(source, native=None, remembers=remembers)
        assert loops[3]["reason"].startswith(text)
        assert advice in tallies[-1].reason.advice
