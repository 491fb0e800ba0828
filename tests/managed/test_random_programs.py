"""Random programs do what CPython does, also with a collection at every allocation.

RUNNER_FUZZ_PROGRAMS is their number, and RUNNER_FUZZ_SEED chooses them.
"""

import faulthandler
import os

from tests.managed.driver import same_as_python
from tests.managed.generating import program

PROGRAMS = int(os.environ.get("RUNNER_FUZZ_PROGRAMS", "4"))
SEED = int(os.environ.get("RUNNER_FUZZ_SEED", "0"))
_HANG_SECONDS = 300


def test_random_programs(tmp_path, capsys):
    mostly_managed = 0
    try:
        for number in range(SEED * PROGRAMS, (SEED + 1) * PROGRAMS):
            # A crash or a hang ends the process, and leaves only this file.
            (tmp_path / "latest.py").write_text(source := program(number), "utf-8")
            faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=2)
            mostly_managed += same_as_python(source, share=0).native_share > 0.5
            same_as_python(source, share=0, stressed=True, remembers=True)
    finally:
        faulthandler.cancel_dump_traceback_later()
    with capsys.disabled():
        print(f"\nseed {SEED}: {PROGRAMS} programs, {mostly_managed} mostly as managed code")
    assert mostly_managed >= PROGRAMS / 2
