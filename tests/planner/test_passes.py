"""Source in, IR out: each pass has a file of cases in `passes/`.

After a change that is meant, run with `RUNNER_REFRESH=1` and read the diff.
"""

import io
import os
import pickle
import re
from pathlib import Path
from types import ModuleType

import pytest

from runner.ops.spaces import Unsupported
from runner.planner import planning
from runner.planner.planning import make_plan
from runner.reasons import Why
from tests.harness import under_runner

FILES = sorted(Path(__file__).with_name("passes").glob("*.txt"))
DOUBLES = 4
"""In a vector of the processor that the cases are planned for, whatever this one has."""


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_pass_makes_the_ir_in_its_file(file, monkeypatch, capsys):
    def plan_only(*args):
        *rest, target = args
        make_plan(*rest, target._replace(hardware=DOUBLES))
        raise Unsupported(Why.CONSTRUCT("anything here"))

    monkeypatch.setattr(planning, "make_plan", plan_only)
    cases = []
    for case in re.split(r"^(?=\[case )", file.read_text(), flags=re.MULTILINE)[1:]:
        title, _, source = case.partition("--- before")[0].strip().partition("\n")
        under_runner(source, dump=frozenset({file.stem}))
        first_dump = capsys.readouterr().err.split("--- before")[1]
        cases.append(f"{title}\n{source}\n--- before{first_dump}")
    if os.environ.get("RUNNER_REFRESH"):
        file.write_text("\n".join(cases))
    assert "\n".join(cases) == file.read_text()


def test_a_plan_is_plain_data_that_loads_without_the_planner(monkeypatch):
    plans = []

    def plan_only(*args):
        plans.append(make_plan(*args))
        raise Unsupported(Why.CONSTRUCT("anything here"))

    monkeypatch.setattr(planning, "make_plan", plan_only)
    under_runner("""
        import random
        seen, best, total, out = set(), 9.0, 0.0, []
        for i in range(100):
            total += (x := random.random())
            best = min(best, x)
            if i % 7 not in seen:
                seen.add(i % 7)
                out.append((i, x))
    """)
    assert plans[0].batching
    modules = set()

    class Pickler(pickle.Pickler):
        def persistent_id(self, thing):
            modules.add(getattr(thing, "__module__", None) or type(thing).__module__)
            return "module" if thing is ModuleType else None  # It is the class of an input.

    Pickler(io.BytesIO()).dump(plans[0])
    assert "runner.ir.nodes" in modules
    assert not [name for name in modules if re.match(r"runner\.(planner|roles|ops)", name)]
