"""Which advice `runner explain` gives, and what it counts as compiling, from given samples."""

import json

import pytest

from runner.cli.advice import worth_following
from runner.cli.sampling import StackSample
from runner.cli.timings import RunTimings
from runner.coordinator.executors import executor
from runner.coordinator.policy.choices import Rules
from runner.coordinator.session.tallies import LoopTally
from runner.reasons import Why

FILE = "/jobs/main.py"
BODY, CALL, OUTSIDE = ((FILE, 2),), ((FILE, 3),), ((FILE, 9),)
LIBRARY, KERNEL = ((json.__file__, 1), *BODY), ((executor.__file__, 1), (FILE, 1))
HALT = Why.CONSTRUCT("calling f", line=3)
RARE_HALT, RANDOM, WRITES = HALT._replace(is_occasional=True), Why.RANDOM("rng"), Why.OUTSIDE("x")
RULES = Rules(False, may_fork=True, workers=2, may_manage=True)


def timings(seconds, meanwhile=(), **facts):
    """Of a loop on lines 1 to 3. The samples of `meanwhile` come first, while it is compiled."""
    tally = LoopTally(FILE, 1)
    vars(tally).update({"python": 10**6} | facts)
    samples = {StackSample(stack, frozenset(["key"])): s for stack, s in dict(meanwhile).items()}
    samples |= {StackSample(stack, frozenset()): s for stack, s in seconds.items()}
    return RunTimings(samples, [tally], lambda _: range(1, 4), {(FILE, 1): {"key"}})


def advice(run, rules=RULES):
    return worth_following(run.loops[0], run.total, rules)


@pytest.mark.parametrize(
    ("seconds", "facts", "expected"),
    [
        ({BODY: 4, CALL: 1}, {"managed_reason": HALT}, [HALT]),
        ({BODY: 1, CALL: 4}, {"managed_reason": HALT}, []),
        ({BODY: 1, LIBRARY: 4}, {"managed_reason": HALT}, []),
        ({BODY: 4, OUTSIDE: 60}, {"managed_reason": HALT}, []),
        ({BODY: 0.1}, {"managed_reason": HALT}, []),
        ({BODY: 4}, {"reason": Why.FORMATTING("x")}, []),
        ({BODY: 4}, {"reason": Why.CLASS_BODY()}, [Why.CLASS_BODY()]),
        ({BODY: 2, KERNEL: 2}, {"reason": RARE_HALT, "batched": 10**6}, [RARE_HALT]),
        ({BODY: 0.2, KERNEL: 4}, {"reason": RARE_HALT, "batched": 10**6}, []),
        ({BODY: 2, KERNEL: 2}, {"reason": RARE_HALT, "scalar": 9, "in_managed_code": 9}, []),
        ({BODY: 4}, {"managed_reason": HALT, "python": 1000}, []),
        ({CALL: 4}, {"serial_reason": RANDOM, "python": 1000}, [RANDOM]),
        ({CALL: 4}, {"serial_reason": RANDOM}, []),
        ({CALL: 4}, {"serial_reason": HALT, "managed_reason": HALT, "python": 1000}, []),
        ({BODY: 4}, {"serial_reason": WRITES, "managed_reason": HALT}, []),
    ],
)
def test_advice_is_given_only_where_there_is_time_to_gain(seconds, facts, expected):
    assert advice(timings(seconds, **facts)) == expected


def test_advice_is_for_the_executors_that_the_run_may_use():
    run = timings({BODY: 4}, reason=Why.FORMATTING("x"), serial_reason=RANDOM, python=42_000)
    assert advice(run) == [RANDOM]
    assert advice(run, RULES._replace(may_manage=False, may_fork=False)) == [Why.FORMATTING("x")]


def test_pythons_rounds_during_compiling_are_set_apart():
    run = timings({KERNEL: 1, OUTSIDE: 2}, meanwhile={BODY: 5}, batched=10)
    assert (run.compiling, run.total, run.loops[0].total) == (5, 3, 1)
    assert run.loops[0].tier == "batched"


def test_a_loop_that_outruns_its_compiler_gets_no_advice():
    run = timings({}, meanwhile={BODY: 5}, serial_reason=RANDOM, python=1000)
    assert (run.loops[0].is_overtaken, run.total, advice(run)) == (True, 5, [])
