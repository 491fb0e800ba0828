"""The smallest program for each fault that random programs, or reading, have turned up."""

import pytest

from tests.fuzz.hidden_state.loops import Program
from tests.fuzz.hidden_state.trials import read_programs, trials

SOURCES = read_programs("found.txt")


@pytest.fixture(scope="module")
def results():
    """Batches have an even size, so that what flips in each round ends as it began."""
    programs = [Program(source, workers=2, batch_rounds=4) for source in SOURCES.values()]
    return dict(zip(SOURCES, trials(programs), strict=True))


@pytest.mark.parametrize("title", SOURCES)
def test_same_as_python(results, title):
    trial = results[title]
    assert trial.found == trial.expected
    assert trial.reasons.strip() if title.endswith("[serial]") else any(trial.rounds.values())
