"""Python batches whose rounds change their own items."""

import pytest

from tests.harness import same_in_python_batches

SET_UP = """
    from dataclasses import dataclass
    from fractions import Fraction
    @dataclass
    class Agent:
        wealth: Fraction
        friend: object = None
        def step(self):
            self.wealth *= Fraction(3, 2)
            self.history = [self.wealth]
    agents = [Agent(Fraction(n, 3)) for n in range(20)]
    rows = [{"n": n, "old": 1} for n in range(20)]
    cells = [[n] for n in range(20)]
    found = []
"""


def run(program, **settings):
    return same_in_python_batches(SET_UP + program, batch_rounds=3, **settings)


@pytest.mark.parametrize(
    "loop",
    [
        "for row in rows:\n row['x'] = Fraction(row['n'], 7); row['y'] = row['x'] + 1",
        "for row in rows:\n row['n'] += Fraction(1, 2); del row['old']; found.append(row)",
        "for n, agent in enumerate(agents):\n agent.wealth += n; found.append(repr(agent))",
        "for agent in agents:\n agent.step()",
        "for agent, cell in zip(agents, cells):\n cell.append(agent.wealth**2)",
        "for agent in agents:\n agent.step(); lazy = iter([agent.wealth])",
    ],
)
def test_the_changes_are_replayed(loop):
    head, body = loop.split("\n")
    program = f"    {head}\n       {body}\n    kept = [vars(agent) for agent in agents]"
    assert run(program).in_python_batches >= 18


@pytest.mark.parametrize("leaving", ["break", "found.append(1 // (total - total))"])
def test_a_loop_that_is_left_in_mid_batch_changes_each_item_once(leaving):
    loops = run(f"""
    total = 0
    try:
        for row in rows:
            row["n"] += Fraction(1, 2)
            total += row["n"]
            if total > 60:
                {leaving}
            row["old"] += 1
    except ZeroDivisionError:
        print("raised")
    """)
    assert loops.in_python_batches >= 9


def test_a_handler_changes_what_its_round_has_put_in_the_item():
    loops = run("""
    total = 0
    for row in rows:
        row["log"] = log = [Fraction(row["n"])]
        try:
            total += row["n"] + Fraction(0)
            found.append(1 // (total - 66))
        except ZeroDivisionError:
            log.append("failed")
    """)
    assert loops.in_python_batches >= 11


@pytest.mark.parametrize("ending", ["if total > 60: break", "lazy = iter([])"])
def test_a_variable_and_the_item_share_their_object_after_a_second_run(ending):
    loops = run(f"""
    total = 0
    for row in rows:
        row["log"] = log = [Fraction(row["n"])]
        total += Fraction(row["n"])
        {ending}
    log.append("last")
    """)
    assert loops.in_python_batches >= 11


@pytest.mark.parametrize(
    ("change", "work"),
    [
        ("for a, b in zip(agents, agents[1:]): b.friend = a", "(agent.friend or agent).wealth"),
        ("pass", "sum(other.wealth for other in agents)"),
        ("agents += agents", "agent.wealth"),
        ("view = vars(agents[4]).values()", "next(iter(view))"),
    ],
)
def test_no_round_misses_the_change_of_another(change, work):
    run(
        f"""
    {change}
    for agent in agents:
        agent.wealth = 1 + {work}
    found = [agent.wealth for agent in agents]
    """,
        forked=None,
    )


def test_a_change_below_the_item_is_left_to_python():
    program = """
    rows = [{"tags": []} for n in range(20)]
    for row in rows:
        row["size"] = Fraction(1, 3)
        row["tags"].append(1)
    """
    assert "tags" in run(program, forked=False).serial_reasons
