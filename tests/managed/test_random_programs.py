"""Random programs do what CPython does, also with a collection at every allocation.

RUNNER_FUZZ_PROGRAMS is the number of long ones, and RUNNER_FUZZ_SHORT that of the short ones, which
have a statement or two. RUNNER_FUZZ_SEED chooses them.
"""

import faulthandler
import os

from runner.managed.compiler import effort
from tests.managed.driver import same_as_python
from tests.managed.generating import program, short_programs
from tests.managed.operations import never_give_up

PROGRAMS = int(os.environ.get("RUNNER_FUZZ_PROGRAMS", "2"))
SHORT, _TO_A_MODULE = int(os.environ.get("RUNNER_FUZZ_SHORT", "40")), 100
SEED = int(os.environ.get("RUNNER_FUZZ_SEED", "0"))
_HANG_SECONDS = 300


def _vary_effort(monkeypatch, turn):
    """One in four is optimised whole, and the others only in their hottest part."""
    monkeypatch.setattr(effort, "OPTIMISED_LINES", 2000 if turn % 4 else 10**6)


def test_random_programs(tmp_path, monkeypatch, capsys):
    mostly_managed = 0
    try:
        for number in range(SEED * PROGRAMS, (SEED + 1) * PROGRAMS):
            # A crash or a hang ends the process, and leaves only this file.
            (tmp_path / "latest.py").write_text(source := program(number), "utf-8")
            _vary_effort(monkeypatch, number)
            faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=2)
            mostly_managed += same_as_python(source, share=0).native_share > 0.5
            same_as_python(source, share=0, stressed=True, remembers=True)
    finally:
        faulthandler.cancel_dump_traceback_later()
    with capsys.disabled():
        print(f"\nseed {SEED}: {PROGRAMS} programs, {mostly_managed} mostly as managed code")
    assert mostly_managed >= PROGRAMS / 2


def test_short_programs(tmp_path, monkeypatch, capsys):
    never_give_up(monkeypatch)
    managed = 0
    for number in range(SEED * SHORT, (SEED + 1) * SHORT, _TO_A_MODULE):
        (tmp_path / "latest.py").write_text(
            source := short_programs(number, min(SHORT, _TO_A_MODULE)), "utf-8"
        )
        _vary_effort(monkeypatch, number // _TO_A_MODULE)
        managed += same_as_python(source, share=0).rounds("scalar")
        same_as_python(source, share=0, stressed=True, remembers=True)
    with capsys.disabled():
        print(f"\nseed {SEED}: {SHORT} short programs, {managed} as managed code")
    assert managed >= SHORT / 2
