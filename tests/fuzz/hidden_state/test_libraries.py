"""Typical calls into each library on the short list are found clean, and run in workers."""

import pytest

from tests.fuzz.hidden_state.loops import Program
from tests.fuzz.hidden_state.trials import read_programs, trials

SOURCES = read_programs("libraries.txt")
ROUNDS = 8
LOOP = f"results = []\nfor x in range({ROUNDS}):\n    results.append(step(x))\n"
PROGRAMS = {name: Program(text + LOOP, workers=2, batch_rounds=2) for name, text in SOURCES.items()}


@pytest.fixture(scope="module")
def results():
    return dict(zip(PROGRAMS, trials(list(PROGRAMS.values())), strict=True))


@pytest.mark.parametrize("library", PROGRAMS)
def test_all_rounds_but_the_first_run_in_workers(results, library):
    trial = results[library]
    assert trial.expected["the error"] is None
    assert trial.found == trial.expected
    assert trial.rounds[PROGRAMS[library].line] == ROUNDS - 1, trial.reasons
