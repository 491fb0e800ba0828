"""--max-rounds and --max-memory."""

import pytest

from tests.harness import same_as_python, under_runner

NEST = """
    total, kept = 0.0, []
    for i in range(3000):
        kept.append(i)
        for j in range(i % 5):
            total += 1 / (j + 1)
"""


@pytest.mark.parametrize("settings", [{}, {"workers": 3, "batch_rounds": 17}, {"lanes": 1}])
def test_the_budget_ends_at_the_same_round_on_every_tier(settings):
    in_python, untouched = under_runner(NEST, kernels=False, max_rounds=5000)
    outcome, loops = under_runner(NEST, max_rounds=5000, **settings)
    assert untouched.native_share == 0
    assert loops.native_share > 0.99
    assert outcome == in_python
    assert "BudgetExceeded" in outcome.error[0]
    assert (outcome.variables["i"], outcome.variables["j"]) == ("1667", "0")


def test_a_budget_ends_a_round_that_never_would():
    source = "for i in range(99):\n    while i == 50: pass"
    outcome, loops = under_runner(source, max_rounds=20_000)
    assert loops.native_share > 0.9
    assert "BudgetExceeded" in outcome.error[0]
    assert outcome.variables["i"] == "50"


def test_batches_shrink_and_appends_drain_within_little_memory():
    loops = same_as_python(
        """
        out = []
        for i in range(200_000):
            out.append((i, i * 0.5))
        """,
        max_memory=2**20,
    )
    assert loops.native_share > 0.99


def test_a_merge_that_cannot_fit_is_refused_with_whole_rounds_behind_it():
    outcome, loops = under_runner(
        """
        seen, count = set(), 0
        for i in range(10**6):
            count += 1
            seen.add(i * 1_000_003)
        """,
        max_memory=2**20,
    )
    assert "--max-memory" in outcome.error[0]
    assert loops.native_share > 0.9
    assert outcome.variables["seen"].count(",") + 1 == int(outcome.variables["count"])
