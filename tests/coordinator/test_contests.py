"""Two ways to run a loop are timed against each other, and either gives Python's result."""

import pytest

from runner.coordinator.executors.kernels import contests, stay
from runner.coordinator.executors.kernels.batches import BatchRun
from runner.coordinator.executors.kernels.contests import Contest, Heats
from tests import teams
from tests.coordinator.test_default_mode import (  # noqa: F401
    _rounds_move_the_clock,
    _side_jobs_end_at_the_first_look,
    slowly,
)
from tests.harness import same_as_python

HEATS = Heats(1.0, warming_up=2.0)


def race(contest, favourite, rival, calls):
    """The seconds that each ran for, given the seconds that it takes for a round."""
    spent = [0.0, 0.0]
    for _ in range(calls):
        rounds, by_rival = contest.limit(1000), contest.pick()
        seconds = rounds * (rival if by_rival else favourite)
        contest.ran(rounds, seconds, by_rival=by_rival)
        spent[by_rival] += seconds
    return spent


@pytest.mark.parametrize(("rival", "wins"), [(0.005, True), (0.0099, False), (0.05, False)])
def test_the_rival_leads_only_if_it_is_clearly_faster(rival, wins):
    spent = race(contest := Contest("loop", HEATS), 0.01, rival, 2000)
    assert contest.rival_leads == wins
    assert 0 < spent[not wins] < 0.03 * spent[wins]


def test_the_lead_changes_back_with_the_data():
    race(contest := Contest("loop", HEATS), 0.01, 0.005, 20)
    assert contest.rival_leads
    race(contest, 0.01, 0.02, 50)
    assert not contest.rival_leads


def test_the_next_run_begins_with_the_winner():
    race(contest := Contest("loop", HEATS), 0.01, 0.005, 20)
    contest.save()
    assert (Contest("loop", HEATS).pick(), Contest("another", HEATS).pick()) == (True, False)


def test_without_a_rival_there_is_no_trial():
    assert race(Contest(None, HEATS), 0.01, 0.001, 100)[True] == 0


@pytest.fixture
def picks(monkeypatch):
    return teams.take_turns(monkeypatch)


SPARSE = """
    starts = [i * 5 + i * i % 5 for i in range(501)]
    xs, out, total = [1 / (e + 1) for e in range(2600)], [0.0] * 500, 0.0
    for i in range(500):
        s = 0.0
        for e in range(starts[i], starts[i + 1]):
            s += xs[e * 7 % 2600]
        out[i] = s / (i - 450)
        total += s
"""


@pytest.mark.parametrize("in_place", [False, True])
def test_lanes_and_scalar_code_take_over_from_each_other(in_place, picks, monkeypatch):
    if in_place:
        teams.in_place(monkeypatch)
    assert same_as_python(SPARSE, batch_rounds=40).native_share > 0.99
    assert set(picks) == {False, True}


@pytest.mark.parametrize("settings", [{"lanes": 8}, {"passes_off": frozenset({"rivals"})}], ids=str)
def test_lanes_that_were_asked_for_have_no_rival(settings, picks):
    same_as_python(SPARSE, **settings)
    assert set(picks) == {False}


def test_batches_and_the_scalar_executor_take_over_from_each_other(picks, monkeypatch):
    monkeypatch.setattr(contests, "BATCHES", Heats(1e-5, warming_up=-1.0))
    monkeypatch.setattr(Contest, "ran", lambda *_, by_rival: None)
    monkeypatch.setattr(BatchRun, "is_held_up", True)
    monkeypatch.setattr(stay, "_PATIENCE", 0.0)
    loops = slowly(
        """
        bins, total = [0.0] * 16, 0
        for i in range(200_000):
            bins[i * i % 16] += (i * 0.37) ** 2 / (i - 190_000)
            total += i % 7
        """,
        batch_rounds=500,
        lanes=1,
    )
    assert loops.rounds("batched")
    assert loops.rounds("scalar")
