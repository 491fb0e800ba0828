"""Runs `step(n)` of a program for some rounds in a watched worker, and prints what happened.

Usage: rounds.py MODE PROGRAM. In the mode `python`, the rounds run in this process. The program may
set `FORBIDDEN`, `VARIABLES`, `READ_LATE` (names of globals) and `TRUSTED`, and define `after`.
"""

import os
import pickle
import sys
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from runner.purity import Reach, Untransportable, Watch, replay
from runner.reasons import Reason

ROUNDS = range(1, 6)


def work(reach, variables):
    step = variables["step"]
    watch = Watch(reach, [variables[name] for name in variables.get("READ_LATE", ())])
    done = []
    for n in ROUNDS:
        watch.begin()
        try:
            value = step(n)
            watch.confirm()
        except BaseException:
            value = traceback.format_exc()
        done.append((value, watch.end()))
        if watch.stopped:
            return watch.stopped
    try:
        data = reach.identities.dumps(done)
    except Untransportable as error:
        return error.obstacle
    return watch.check() or (data, watch.take_files())


def in_worker(variables):
    reach = Reach(
        {"step": variables["step"]},
        [(name, variables[name]) for name in variables.get("FORBIDDEN", ())],
        variables.get("TRUSTED", ()),
        [(name, variables) for name in variables.get("VARIABLES", ())],
    )
    reading, writing = os.pipe()
    if not (worker := os.fork()):
        try:
            outcome = work(reach, variables)
        except BaseException:
            outcome = traceback.format_exc()
        with suppress(BaseException), open(writing, "wb") as pipe:
            pickle.dump(outcome, pipe)
        os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        outcome = pickle.load(pipe)
    os.waitpid(worker, 0)
    assert not isinstance(outcome, str), outcome
    if isinstance(outcome, Reason):
        print("obstacle", outcome.why.name.lower(), *outcome.arguments, outcome.trust, sep="|")
        sys.exit()
    data, variables["FILES_READ"] = outcome
    for value, asides in reach.identities.loads(data):
        replay(asides)
        yield value


def main(mode, path):
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")  # A BLAS has threads.
    sys.path.insert(0, os.path.dirname(path))
    script = sys.modules["__main__"] = ModuleType("__main__")
    variables = vars(script)
    variables["__file__"] = path
    exec(compile(Path(path).read_text(), path, "exec"), variables)
    step = variables["step"]
    step(0)
    results = list(map(step, ROUNDS) if mode == "python" else in_worker(variables))
    variables.get("after", print)(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
