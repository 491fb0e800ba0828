"""Under a budget each round that Python runs costs one, in every kind of loop."""

import sys
from itertools import chain

import pytest

from runner import BudgetExceeded
from runner.coordinator.session.budget import Budget
from runner.source import walk_code
from tests.loader.harness import Recorder, outcome

ASYNC = """
class Items:
    left = [3, 2, 1, 0]
    def __aiter__(self): return self
    async def __anext__(self):
        if not self.left: raise StopAsyncIteration
        return self.left.pop()
async def main():
    {}
for_good = main()
try: for_good.send(None)
except StopIteration: pass
"""

FOUR_ROUNDS = {
    "for": "for i in range(4): note(i)",
    "while": "i = -1\nwhile (i := i + 1) < 4: note(i)",
    "list": "[note(i) for i in range(4)]",
    "set": "{note(i) for i in range(4)}",
    "dict": "{i: note(i) for i in range(4)}",
    "generator expression": "list(note(i) for i in range(4))",
    "lambda": "(lambda: [note(i) for i in range(4)])()",
    "class body": "class C:\n    for i in range(4): note(i)",
    "generator": "def f(i):\n    while i < 4: yield note(i); i += 1\nlist(f(0))",
    "async for": ASYNC.format("async for i in Items(): note(i)"),
    "async comprehension": ASYNC.format("[note(i) async for i in Items()]"),
}


@pytest.mark.parametrize("source", FOUR_ROUNDS.values(), ids=FOUR_ROUNDS)
def test_an_exact_budget_is_enough(source):
    recorder = Recorder(max_rounds=4)
    assert outcome(recorder.compile(source))[0] == [0, 1, 2, 3]
    assert recorder.budget.left == 0


@pytest.mark.parametrize("source", FOUR_ROUNDS.values(), ids=FOUR_ROUNDS)
def test_the_round_past_the_budget_raises_in_the_users_frame(source):
    (*rounds, (error, frames)), _ = outcome(Recorder(max_rounds=3).compile(source))
    assert rounds == [0, 1, 2]
    assert error.startswith("BudgetExceeded('the script has used up its 3 rounds")
    assert not {"spend", "__anext__"} & {name for name, *_ in frames}


def test_the_item_is_taken_but_not_bound_and_later_rounds_raise_too():
    source = """
        items = iter(range(9))
        try:
            for i in items:
                [j for j in "ab"]
        except BudgetExceeded:
            seen = i, next(items)
        for never in (): pass
        while True: pass
    """
    namespace = {"BudgetExceeded": BudgetExceeded}
    with pytest.raises(BudgetExceeded):
        exec(Recorder(max_rounds=6).compile(source), namespace)
    assert namespace["seen"] == (1, 3)


def test_counting_puts_no_frame_between_a_hook_and_the_loop():
    def slices():
        yield [sys._getframe(1)]

    for frame in Budget(1).count(chain.from_iterable(slices())):
        assert frame is sys._getframe()


@pytest.mark.parametrize(("max_rounds", "counted"), [(None, []), (9, ["plain"])])
def test_only_code_that_must_count_holds_the_budget(max_rounds, counted):
    code = Recorder(max_rounds=max_rounds).compile("""
        import numba
        @numba.njit
        def decorated():
            while x: pass
        def passed():
            while x: pass
        numba.njit(passed)
        def plain():
            while x: pass
    """)
    holders = [c for c in walk_code(code) if any(isinstance(k, Budget) for k in c.co_consts)]
    assert [holder.co_name for holder in holders] == counted
