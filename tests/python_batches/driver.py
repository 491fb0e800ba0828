"""Runs a program whose loops marked `# cut` go through a cut, with a fork for each batch."""

import ast
import io
import json
import os
import pickle
import re
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from types import FunctionType, ModuleType

from runner.cpython import frames
from runner.purity import Reach, Watch, replay
from runner.python_batches import cut
from runner.reasons import Reason
from runner.source import LoopSource

FILE = "/home/user/program.py"
WARM_UP, BATCH = 2, 9
HELPERS = """
def f(x):
    return x * 7 % 17
def noisy(x):
    print("noise", x)
    return x
class Model:
    def __init__(self, p):
        self.p = p
    def fit(self, data):
        self.w = [f(self.p * d) for d in data]
    def score(self):
        return sum(self.w)
"""
_, *PARTS = re.split(r"(?m)^=== (.*)\n", Path(__file__).with_name("loops.txt").read_text())
LOOPS = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


class Frame:
    def __init__(self, frame, loop):
        self._frame, self._loop = frame, loop
        self.code, self.globals = frame.f_code, frame.f_globals

    def read(self, names):
        return frames.read(self._frame, self._loop, names)

    def write(self, values):
        frames.write(self._frame, self._loop, values)


def run_batch(bound, items):
    """The batch, or what the check has against it."""
    roots = {"the loop": bound.early.function, "its items": items}
    reach = Reach(roots, bound.changed, (), bound.variables)
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            with open(writing, "wb") as pipe:
                bound.early.set_up()
                watch = Watch(reach, bound.early.steady, bound.early.hidden_attributes)
                packed = bound.early.run(items, reach.identities.dumps, watch)
                pipe.write(pickle.dumps((packed, watch.check())))
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        packed, unclean = pickle.load(pipe)
    os.waitpid(child, 0)
    return reach.identities.loads(packed.data), packed.obstacle, unclean


class Run:
    def __init__(self, source, *, is_cut):
        self.rounds, self.obstacles = 0, []
        tree, self._loops = ast.parse(source), {}
        lines = source.splitlines()
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.For) and "# cut" in lines[node.lineno - 1] and is_cut:
                self._loops[node.lineno] = node
                hook = ast.Name("__hook__", ast.Load())
                node.iter = ast.Call(hook, [ast.Constant(node.lineno), node.iter], [])
        sys.modules["program"] = program = ModuleType("program")
        module = vars(program)
        module.update(__file__=FILE, __hook__=self._enter)
        self.error = None
        with redirect_stdout(io.StringIO()) as output:
            try:
                exec(compile(ast.fix_missing_locations(tree), FILE, "exec"), module)
            except Exception as error:
                self.error = repr(error), traceback.extract_tb(error.__traceback__)[-1][:3]
        del sys.modules["program"]
        self.output = output.getvalue()
        shown = {n: v for n, v in module.items() if n[0] != "_" and type(v) is not FunctionType}
        self.variables = {n: repr(v).split(" at 0x")[0] for n, v in shown.items()}

    def _enter(self, line, items):
        frame = sys._getframe(1)
        code = frame.f_code
        names = frozenset(code.co_varnames + code.co_cellvars + code.co_freevars)
        names = frozenset() if code.co_name == "<module>" else names
        loop = LoopSource(self._loops[line], FILE, names, frozenset())
        return self._rounds(loop, Frame(frame, loop), list(items))

    def _rounds(self, loop, frame, items):
        yield from items[:WARM_UP]
        made, done = cut(loop, frame), WARM_UP
        while done < len(items):
            bound = made if isinstance(made, Reason) else made.bind(frame)
            if isinstance(bound, Reason):
                self.obstacles.append((bound.why.name, str(bound)))
                yield from items[done:]
                return
            batch = items[done : done + BATCH]
            loaded, obstacle, unclean = run_batch(bound, batch)
            if unclean:
                self.obstacles.append((unclean.why.name, str(unclean)))
                yield from items[done:]
                return
            try:
                merged = bound.late.merge(loaded, batch, replay)
            finally:
                self.rounds += bound.late.rounds_begun
            bound.late.settle()
            done += merged.rounds
            if merged.has_ended:
                return
            if obstacle and not merged.is_stale:
                self.obstacles.append((obstacle.why.name, str(obstacle)))
                yield items[done]
                done += 1


def outcome(source, *, is_cut):
    run = Run(HELPERS + source, is_cut=is_cut)
    return {name: value for name, value in vars(run).items() if name[0] != "_"}


if __name__ == "__main__":
    # Every fork costs more once NumPy is loaded.
    titles = sorted(LOOPS, key=lambda title: "numpy" in LOOPS[title])
    both = {t: [outcome(LOOPS[t], is_cut=is_cut) for is_cut in (False, True)] for t in titles}
    print(json.dumps(both))
