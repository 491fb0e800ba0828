"""A kernel that keeps no log, and stops in mid-round, leaves what one with a log would."""

import math
import textwrap

import numpy as np
import pytest

from runner.coordinator.executors.kernels import backups, batches, entering, in_order
from runner.coordinator.executors.kernels.engine import Engine
from runner.ir.stops import Stop
from runner.kernels.convention import Limits
from runner.marshal.mirror import Mirror
from tests import teams
from tests.harness import FILE, outcome_of, same_as_python, under_runner

LOOPS = {
    "serial": """
        for w in range(1, 300):
            for room in range(199, w % 9, -1):
                cells[room] = cells[room - w % 9] + 7 // (w * 200 + room - 50_100)
    """,
    "merge": """
        for i in range(30_000):
            cells[i * i % 200] += 1
            cells[7] += 1 // (cells[1] - 500)
    """,
}


@pytest.mark.parametrize("cells", ["[0] * 200", "np.zeros(400, dtype=int)[::-2]"])
@pytest.mark.parametrize("kernel", LOOPS)
def test_a_fault_after_stores_that_were_not_logged(kernel, cells, monkeypatch):
    monkeypatch.setattr(backups, "_BYTES_PER_SECOND", math.inf)
    if kernel == "serial":
        teams.in_place(monkeypatch)
    stops, run_kernel = [], in_order.run_kernel

    def watched(*arguments):
        stops.append((ran := run_kernel(*arguments)).why)
        return ran

    for module in (in_order, batches):
        monkeypatch.setattr(module, "run_kernel", watched)
    source = f"\n        import numpy as np\n        cells = {cells}{LOOPS[kernel]}"
    same_as_python(source, batch_rounds=1000)
    assert Stop.UNLOGGED in stops


@pytest.mark.parametrize(("backup", "is_copied"), [(2**20, True), (0, False)])
def test_a_round_that_outgrows_the_log_gets_a_copy_if_one_fits(backup, is_copied, monkeypatch):
    teams.in_place(monkeypatch)
    monkeypatch.setattr(backups, "_BYTES_PER_SECOND", 1.0)
    monkeypatch.setattr(Engine, "limits", Limits(log=1024, backup=backup))
    source = f"\n        import numpy as np\n        cells = np.zeros(200, int){LOOPS['serial']}"
    assert (same_as_python(source)[4]["rounds"]["scalar"] > 50) == is_copied


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize("kernel", LOOPS)
def test_what_another_process_stores_meanwhile_is_kept(kernel, copied, monkeypatch, tmp_path):
    """On a cluster, kernels work on a copy of the array."""
    monkeypatch.setattr(backups, "_BYTES_PER_SECOND", math.inf)
    if kernel == "serial":
        teams.in_place(monkeypatch)
    theirs = np.memmap(tmp_path / "cells", int, "w+", shape=400)
    calls, run_kernel = [], in_order.run_kernel

    def beside_another_process(*arguments):
        calls.append(arguments)
        theirs[301] += 1
        return run_kernel(*arguments)

    for module in (in_order, batches):
        monkeypatch.setattr(module, "run_kernel", beside_another_process)
    source = f"""
        import numpy as np
        cells = np.asarray(np.memmap({str(theirs.filename)!r}, int))
        cells[:200] = 0{LOOPS[kernel]}"""
    python = outcome_of(compile(textwrap.dedent(source), FILE, "exec"))
    expected = theirs.tolist()
    monkeypatch.setattr(entering, "Mirror", lambda *given, whole: Mirror(*given, whole=copied))
    outcome, _ = under_runner(source, batch_rounds=1000)
    expected[301] = len(calls)
    assert calls
    assert (outcome.error, theirs.tolist()) == (python.error, expected)
