"""Whole programs: the constructs of the language, and what the policy does with them."""

import sys
from functools import partial
from types import SimpleNamespace

import pytest

from runner.coordinator.executors.managed.programs import LoopPrograms
from runner.coordinator.policy import thresholds
from runner.coordinator.session.session import Session
from runner.coordinator.session.settings import Settings
from runner.hidden.jobs import SideJob
from runner.managed.compiler import effort
from runner.managed.machine import LoadedRuntime
from runner.source import STATEMENT
from tests.loader.harness import RUNNER, run
from tests.managed.driver import same_as_python
from tests.managed.sections import sections_in

PROGRAMS, FOUND = sections_in("programs.txt"), sections_in("found.txt")


@pytest.mark.parametrize("title", PROGRAMS)
def test_constructs(title):
    same_as_python(PROGRAMS[title], share=0.8)
    same_as_python(PROGRAMS[title], share=0.8, stressed=True, remembers=True)


@pytest.mark.parametrize("title", FOUND)
def test_what_once_went_wrong(title):
    """For many of these the right thing is to halt, so the loop need only have been tried."""
    loops = same_as_python(FOUND[title], share=0)
    assert all(loop["rounds"]["scalar"] or loop["managed_reason"] for loop in loops.values())


@pytest.mark.parametrize("title", [*PROGRAMS][:5])
def test_code_that_is_not_optimised(title, monkeypatch):
    monkeypatch.setattr(effort, "OPTIMISED_LINES", -1)
    same_as_python(PROGRAMS[title], share=0.8, stressed=True)


def test_a_program_is_optimised_whole_once_it_has_run_for_long(monkeypatch):
    linked, link = [], LoadedRuntime.link
    monkeypatch.setattr(effort, "OPTIMISED_LINES", -1)
    monkeypatch.setattr(thresholds, "WORTH_OPTIMISING", 0.0)
    monkeypatch.setattr(LoadedRuntime, "link", lambda *both: (linked.append(both[1]), link(*both)))
    wait = SideJob.wait
    monkeypatch.setattr(SideJob, "wait", lambda job, seconds=0.0: wait(job, 30.0))
    source = (
        "out = []\nfor _ in range(3):\n    for n in range(9):  # managed\n        out += str(n)"
    )
    same_as_python(source)
    assert [len(program.object_codes) for program in linked] == [2, 1]


def test_a_loop_that_is_managed_ends_the_jobs_of_those_that_asked_after_it():
    ended, session = [], Session(Settings())
    programs = LoopPrograms(session, None, None)
    for loop in ("before", programs, STATEMENT, "inner"):
        session.cancels[loop] = partial(ended.append, loop)
    programs.worked(SimpleNamespace(program=SimpleNamespace(object_codes=(b"",))), 0.1)
    assert ended == ["inner"]


@pytest.fixture
def _recursion_limit():
    limit = sys.getrecursionlimit()
    yield
    sys.setrecursionlimit(limit)


DESCENTS = """
import sys, traceback
from functools import lru_cache

class Step:
    def __init__(self, n):
        self.n = n
    @property
    def below(self):
        return down(self.n - 1, "property")
    def __repr__(self):
        return str(down(self.n - 1, "repr"))

@lru_cache(1)
def cached(n):
    return down(n, "cache")

def down(n, way):{mark}
    if not n:
        return 0
    match way:
        case "call": return down(n - 1, way) + 1
        case "generator": return sum(down(m, way) for m in [n - 1])
        case "key": return max([n - 1], key=lambda m: down(m, way))
        case "cache": return cached(n - 1)
        case "property": return Step(n).below
        case "repr": return len(repr([Step(n)]))

def attempt(n, way):
    try:
        return down(n, way)
    except RecursionError:
        return "too deep"

sys.setrecursionlimit(len(traceback.extract_stack()) + 400)
for way in ("call", "generator", "key", "cache", "property", "repr"):
    for n in {depths}:{other_mark}
        print(attempt(n, way))
"""


@pytest.mark.usefixtures("_recursion_limit")
@pytest.mark.parametrize("is_in_a_loop", [True, False])
def test_recursion_ends_at_the_same_depth(is_in_a_loop):
    marks = ("", "  # managed") if is_in_a_loop else ("  # managed", "")
    depths = "[*range(8), *range(8, 380, 9), *range(380, 402)]"
    source = DESCENTS.format(mark=marks[0], other_mark=marks[1], depths=depths)
    assert same_as_python(source, share=0).rounds("scalar") >= 8


@pytest.mark.parametrize(
    "heading", ["for _ in range(10**12)", "while not rounds < 0", "for _ in iter(range(10**12))"]
)
def test_a_signal_handler_runs_between_whole_rounds(heading):
    """The handler raises only once, and into a function, so the `try` is sure to catch it."""
    same_as_python(
        f"""
import signal

def stop(*_):
    if len(pairs) > 1:
        pairs.clear()
        raise TimeoutError

def spin():
    global pairs, rounds
    {heading}:
        pairs = [[rounds], (rounds,)]
        rounds += 1
        firsts[0] = pairs[0]

_before, pairs, rounds, firsts = signal.signal(signal.SIGVTALRM, stop), [], 0, [[0]]
try:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.03, 0.03)
    spin()
except TimeoutError:
    print(rounds - firsts[0][0] in (0, 1, 2))
finally:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, _before)
    del pairs, rounds, firsts
""",
        share=0.5,
    )


def test_python_and_managed_code_take_turns_unless_eager():
    """The second run has the first one's program, so it need not outlast a compilation."""
    source = """
from collections import deque

class Job:
    def __init__(self, number):
        self.name, self.left = f"job {number}", number % 7 + 0.5

queue, done = deque(), {}
for tick in range(400_000):
    queue.append(Job(tick))
    job = queue.popleft()
    done[job.name[-2:]] = done.get(job.name[-2:], 0) + job.left
    if tick % 50_000 == 0:
        print(tick, eval("len(done)"))
"""
    same_as_python(source)
    same_as_python(source, share=0.1, eager=False, remembers=True)


def test_a_loop_over_all_that_the_collector_knows():
    source = """
import gc
def count():
    names, everything = set(), [o for o in gc.get_objects() if "Policy" in type(o).__name__] * 3
    for at in range(3):  # managed
        names.add(everything[at:] is None)
    return names
seen = count()
"""
    (loop,) = same_as_python(source, share=0).values()
    assert "runner's own objects" in loop["managed_reason"]


def test_a_loop_that_reads_the_table_of_modules(tmp_path):
    """It grows while it is copied in, as the stand-ins for the module's functions are loaded."""
    (tmp_path / "main.py").write_text(
        "import fractions, itertools, statistics, sys\n"
        "table, found = sys.modules, []\n"
        "tools = [[[fractions.Fraction, itertools.count, statistics.fmean]]]\n"
        "for name in ['sys', 'nothing'] * 9:\n"
        "    found.append((name in table, len(tools)))\n"
        "print(found[-2:])\n"
    )
    for _ in range(2):
        outcome = run(tmp_path, RUNNER, "submit", "--eager", "--workers", "1", "main.py")
        assert outcome == (0, "[(True, 1), (False, 1)]\n", "")
