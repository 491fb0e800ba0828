"""The role and the pass in docs/extending.md work as they are printed, given one row each."""

import re
from pathlib import Path

from runner.planner import pipeline
from runner.planner.parallel import batching
from tests.harness import same_as_python

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


def examples(heading):
    section = PAGE.read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```python\n(.*?)```", section, flags=re.DOTALL)


def test_a_role_is_one_module_and_one_row(monkeypatch):
    script, module = examples("A role")
    exec(module, names := {})
    monkeypatch.setattr(batching, "ROLES", (*batching.ROLES, names["ROLE"]))
    loops = same_as_python(script, batch_rounds=999)
    assert ("sign", "negation") in loops.roles
    assert loops.rounds("batched") == 100_000


def test_a_pass_is_one_function_and_one_row(monkeypatch, capsys):
    (module,) = examples("A pass")
    exec(module, names := {})
    first, *rest = pipeline.PASSES
    monkeypatch.setattr(pipeline, "PASSES", (first, names["ROW"], *rest))
    script = "for n in range(100):\n    x = (n + 0.1) * 2.0"
    same_as_python(script, dump=frozenset({"doubling"}))
    before, after = capsys.readouterr().err.split("--- after doubling")
    assert "fmul" in before
    assert "fmul" not in after
