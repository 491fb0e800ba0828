"""Random loops whose callees hide state do in Python batches what CPython does.

RUNNER_FUZZ_PROGRAMS is their number, and RUNNER_FUZZ_SEED chooses them.
"""

import os

from tests.fuzz.hidden_state.loops import program
from tests.fuzz.hidden_state.trials import trials

PROGRAMS = int(os.environ.get("RUNNER_FUZZ_PROGRAMS", "60"))
SEED = int(os.environ.get("RUNNER_FUZZ_SEED", "0"))


def test_random_programs(capsys):
    programs = [program(f"{SEED} {number}") for number in range(PROGRAMS)]
    programs.sort(key=lambda each: "numpy" in each.source)  # NumPy makes each fork slower.
    in_workers = 0
    for each, trial in zip(programs, trials(programs), strict=True):
        assert trial.found == trial.expected, f"# {each[1:]}\n{each.source}"
        in_workers += trial.rounds.get(each.line, 0) > 0
    with capsys.disabled():
        print(f"\nseed {SEED}: {PROGRAMS} programs, {in_workers} with rounds in workers")
    assert in_workers > 0.4 * PROGRAMS
