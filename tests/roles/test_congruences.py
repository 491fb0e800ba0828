"""Linear recurrences, whose batches start from a leap and need no tape."""

import pytest

from runner.planner import planning
from runner.roles import congruences
from tests.harness import same_as_python

SOURCE = """
def main(x, a, rounds):
    total = 0
    for i in range(rounds):
        total += x % 11
        {step}
        total += x % 7 + 100 // (i - 5000)
    return x, total
found = main({seed}, 31, 4999)
try:
    main({seed}, 5, 6000)
except ZeroDivisionError:
    pass
"""
LINEAR = [
    "x = x * 48271 % 2147483647",
    "x = (1103515245 * x + 12345) % 2**31",
    "x = (x * 25214903917 + 11) & (2**48 - 1)",
    "x = (x * a - 7) % 1000003",
    "x = (x * 75 + 74) % 65537; total += x; x = (x * 75 + 74) % 65537",
    "x = (x + 1) % 24",
    "x += 3",
]
OTHERS = ["x = (x * x + 1) % 1000003", "x = (x * 7 + i) % 1009", "x = x * 3 % (2**40 + 1)"]


@pytest.fixture
def plans(monkeypatch):
    made, make_plan = [], planning.make_plan
    monkeypatch.setattr(planning, "make_plan", lambda *a: made.append(make_plan(*a)) or made[-1])
    return made


@pytest.mark.parametrize("step", LINEAR + OTHERS)
def test_only_other_recurrences_have_a_tape(step, plans):
    loops = same_as_python(SOURCE.format(step=step, seed=9), batch_rounds=777, workers=3)
    assert loops.rounds("batched") > 9900
    assert all((plan.batching.tape is None) == (step in LINEAR) for plan in plans)


@pytest.mark.parametrize("seed", [-5, 2**31 + 9])
def test_a_seed_that_is_no_residue(seed):
    assert same_as_python(SOURCE.format(step=LINEAR[0], seed=seed)).rounds("batched") > 9000


def test_a_step_that_overflows_on_the_way():
    source = SOURCE.format(step="x += 2**51", seed=0)
    assert same_as_python(source).rounds("batched") > 8000


def test_a_wrong_leap_is_found_out(monkeypatch):
    monkeypatch.setattr(congruences, "_modulus_of", lambda let: 1000)
    assert not same_as_python(SOURCE.format(step=LINEAR[3], seed=9)).rounds("python") > 10
