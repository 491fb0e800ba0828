"""A cell is asked early only where an older value of it cannot give a wrong refusal."""

import textwrap

import pytest

from tests.harness import same_as_python

GUARDED = {
    "unvisited": "if cells[k] < 0: cells[k] = i; out.append(k)",
    "skipped": "if cells[k] >= 0: continue\ncells[k] = i\nout.append(k)",
    "after another test": "if i % 3 and cells[k] == mark: cells[k] = i % 2 * mark; out.append(i)",
    "two neighbours": "for n in k, k + 1:\n  if cells[n] < 0: cells[n] = i; out.append(n)",
    "highest": "x = i * 7919 % 10007\nif x > cells[k]: cells[k] = x; out.append(i)",
    "with a fault": "if cells[k] < 0: cells[k] = 5 // (k - 900)",
}
UNGUARDED = {
    "a test of the round": "if cells[k] != i // 50: cells[k] = i // 50; out.append(i)",
    "the round itself": "if cells[k] < i: cells[k] = i + 900; out.append(i)",
    "a store elsewhere": "if cells[k] < 0: cells[k] = 1; cells[k // 2] = -1; out.append(i)",
    "another cell": "if cells[k] < 0: cells[k + 1] = -cells[k + 1]; out.append(i)",
    "two rules": "if cells[k] < 0: cells[k] = i\nif cells[k + 1] > 0: cells[k + 1] = -1",
    "both ways": "x = i % 97\nif x > cells[k]: cells[k] = x\nif x < cells[k + 1]: cells[k + 1] = x",
    "another value": "x = i % 97\nif x > cells[k]: cells[k] = x - 50; out.append(i)",
    "an else": "if cells[k] < 0: cells[k] = i\nelse: out.append(i)",
    "a moving bar": "if cells[k] < len(out): cells[k] = len(out) + 9; out.append(i)",
}


def run(body, cells="[-1] * 1010", **settings):
    source = f"import numpy as np\ncells, out, mark = {cells}, [], -1\nfor i in range(9000):\n"
    return same_as_python(source + textwrap.indent(f"k = i * i % 1009\n{body}", "    "), **settings)


@pytest.mark.parametrize("cells", ["[-1] * 1010", "np.full(1010, -1)"])
@pytest.mark.parametrize("case", GUARDED)
def test_rounds_that_fail_on_an_older_value_are_not_recorded(case, cells):
    loops = run(GUARDED[case], cells, batch_rounds=211, workers=3)
    assert ("cells", "best so far" if case == "highest" else "filter") in loops.roles
    assert loops.rounds("scalar") + loops.rounds("python") < 20


@pytest.mark.parametrize("case", UNGUARDED)
def test_a_cell_that_may_pass_again_is_asked_in_order(case):
    loops = run(UNGUARDED[case], batch_rounds=211, workers=3)
    assert not loops.roles & {("cells", "filter"), ("cells", "best so far")}


def test_nans_and_zeros_of_either_sign_win_and_lose_as_in_python():
    body = "x = (0.0, -0.0, nan, -1.5)[i % 7 % 4]\nif cells[k] <= x: cells[k] = x"
    loops = run(body, "[-2.0, (nan := float('nan'))] * 505")
    assert ("cells", "best so far") in loops.roles
