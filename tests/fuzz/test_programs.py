"""Random loop programs do what CPython does.

RUNNER_FUZZ_PROGRAMS is the number of runs, each a text with its own data and settings, and
RUNNER_FUZZ_SEED chooses them.
"""

import faulthandler
import os
from collections import Counter

import hypothesis
import pytest

from runner.planner import planning
from runner.planner.planning import make_plan
from tests import teams
from tests.fuzz.nests import NESTS
from tests.fuzz.oracle import expected
from tests.fuzz.programs import RUNS_PER_TEXT, TEXTS
from tests.harness import under_runner

PROGRAMS = int(os.environ.get("RUNNER_FUZZ_PROGRAMS", "64"))
SEED = int(os.environ.get("RUNNER_FUZZ_SEED", "0"))
_HANG_SECONDS = 120


def check(run, *, replan):
    """Gives the report's loops."""
    plans = []

    def plan_twice(*arguments):
        plans.append((make_plan(*arguments), make_plan(*arguments)))
        return plans[-1][0]

    with pytest.MonkeyPatch.context() as patch:
        teams.take_turns(patch)
        if "RUNNER_FUZZ_PROGRAMS" in os.environ:  # Only a long run has the time to compile that.
            teams.interleave_whatever_it_costs(patch)
        if run.in_place:
            teams.in_place(patch)
            teams.spread_whatever_it_costs(patch)
        if replan:
            patch.setattr(planning, "make_plan", plan_twice)
        outcome, loops = under_runner(run.source, **run.settings)
    assert outcome == expected(run.source, run.settings["max_rounds"])
    for stored, fresh in plans:
        assert str(stored) == str(fresh)
    return loops


def test_random_programs(tmp_path, compiles_here, capsys):
    counts = check_all(TEXTS, PROGRAMS, tmp_path, capsys)
    assert counts["batched"] > counts["runs"] / 2


def test_random_nests(tmp_path, compiles_here, capsys, monkeypatch):
    teams.lead_from_the_middle(monkeypatch)
    counts = check_all(NESTS, PROGRAMS // 4, tmp_path, capsys)
    assert counts["spread"] > counts["runs"] / 8


def check_all(texts, total, tmp_path, capsys):
    counts = Counter()

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=-(-total // RUNS_PER_TEXT),
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(texts)
    def check_text(runs):
        counts["texts"] += 1
        for run in runs:
            # A crash or a hang in a kernel ends the process, and leaves only this file.
            (tmp_path / "latest.py").write_text(listing := f"# {run[1:]}\n{run.source}")
            hypothesis.note(listing)
            faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=2)
            loops = check(run, replan=run is runs[0])
            counts["runs"] += 1
            counts["compiled"] += bool(loops.rounds("batched") + loops.rounds("scalar"))
            counts["batched"] += bool(loops.rounds("batched"))
            counts["spread"] += bool(loops.in_strips)

    try:
        check_text()
    finally:
        faulthandler.cancel_dump_traceback_later()
    with capsys.disabled():
        print(f"\nseed {SEED}:", ", ".join(f"{count} {what}" for what, count in counts.items()))
    return counts
