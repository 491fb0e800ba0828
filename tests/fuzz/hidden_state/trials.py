"""Runs programs as scripts, under CPython and in Python batches, each time in a fresh fork.

Forks are quick only from a small process, so tests call `trials`, which starts one.
If RUNNER_FUZZ_MANAGED is set, managed code runs the rounds that it can.
"""

import faulthandler
import gc
import importlib
import os
import pickle
import random
import re
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.policy.events import Declined, Setback
from runner.coordinator.session.settings import Settings
from runner.cpython.forking import child_handlers
from runner.loader import compile_hooked
from tests.fuzz.hidden_state.states import final_state

_HANG_SECONDS = 120
_LOADED_ONCE = """
    runner.coordinator.executors.python.executor runner.coordinator.hooks.comprehensions
    runner.loader.comprehensions csv fractions hashlib
"""


class Trial(NamedTuple):
    expected: dict
    found: dict
    rounds: dict
    """Those that ran in workers or as managed code, by their loop's line."""
    reasons: str


def trials(programs):
    """A `Trial` for each program, in turn."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as given:
        pickle.dump(programs, given)
        given.seek(0)
        command = [sys.executable, "-u", "-m", __name__, folder]
        root, environment = Path(__file__).parents[3], os.environ | {"PYTHONHASHSEED": "0"}
        with subprocess.Popen(
            command, cwd=root, env=environment, stdin=given, stdout=subprocess.PIPE
        ) as server:
            for _ in programs:
                yield Trial(*pickle.load(server.stdout))


def read_programs(name):
    """Those of a text file in this folder, by title."""
    _, *parts = re.split(r"(?m)^=== (.*)\n", Path(__file__).with_name(name).read_text())
    return dict(zip(parts[::2], parts[1::2], strict=True))


class _NoKernels:
    """Planning them would take most of the time, and leave no rounds to workers."""

    def __init__(self, *arguments):
        pass

    def run(self, turn, order):
        return Declined(Setback.HOPELESS)


def _run_script(code):
    script = sys.modules["__main__"] = ModuleType("__main__")
    script.__file__, error = code.co_filename, None
    random.seed(0)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(0)
    try:
        exec(code, vars(script))
    except Exception as raised:
        frames = traceback.extract_tb(raised.__traceback__)
        # A late statement that raises has the line of its loop before its own.
        error = repr(raised), {f.name: f.lineno for f in frames if f.filename == script.__file__}
    output = Path("output").read_text()
    return {"the output": output, "the error": error, **final_state(vars(script))}


def _under_python(program, file):
    return _run_script(compile(program.source, file, "exec"))


def _under_runner(program, file):
    settings = Settings(eager=True, workers=program.workers, batch_rounds=program.batch_rounds)
    coordinator = Coordinator(settings._replace(managed="RUNNER_FUZZ_MANAGED" in os.environ))
    found = _run_script(compile_hooked(program.source, file, coordinator))
    loops = coordinator.report()["loops"]
    coordinator.close()
    if failures := [loop["failure"] for loop in loops if loop["failure"]]:
        found["runner's failure"] = "".join(failures)
    reasons = "\n".join(loop["serial_reason"] or "" for loop in loops)
    rounds = {loop["line"]: loop["in_python_batches"] + loop["in_managed_code"] for loop in loops}
    return found, rounds, reasons


def _in_fork(run, program, folder):
    """Gives None after a crash or a hang."""
    for path in folder.iterdir():
        if path.is_file():
            path.unlink()
    (file := folder / "program.py").write_text(program.source)
    if not (child := os.fork()):
        try:
            faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=2)
            os.chdir(folder)
            output = os.open("output", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            for descriptor in (1, 2):
                os.dup2(output, descriptor)
            Path("answer").write_bytes(pickle.dumps(run(program, str(file))))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    answer = folder / "answer"
    return pickle.loads(answer.read_bytes()) if answer.exists() else None


def _serve(folder):
    for name in _LOADED_ONCE.split():
        importlib.import_module(name)
    child_handlers()
    kernels = ModuleType("runner.coordinator.executors.kernels.executor")
    kernels.KernelExecutor, sys.modules[kernels.__name__] = _NoKernels, kernels
    with open(os.dup(1), "wb", buffering=0) as answers:
        for program in pickle.load(sys.stdin.buffer):
            if re.search("numpy|pandas", program.source):
                importlib.import_module("numpy.random")
            gc.freeze()
            expected = _in_fork(_under_python, program, folder)
            assert expected, (folder / "output").read_text() + program.source
            found = _in_fork(_under_runner, program, folder)
            crash = {"a crash": (folder / "output").read_text()}, {}, ""
            answers.write(pickle.dumps((expected, *(found or crash))))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
