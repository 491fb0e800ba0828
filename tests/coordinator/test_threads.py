"""Idle threads leave runner on. One that may use the loop's state keeps the loop in Python."""

import sys

import pytest

from tests.harness import same_as_python, same_in_python_batches
from tests.loader.harness import RUNNER, lay_out, run

SET_UP = """
import io, logging, logging.handlers, multiprocessing, queue, threading, time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from decimal import Decimal
over, tasks, seen, total, PAUSE = threading.Event(), queue.Queue(), [], 0, 0.01
def started(function, *arguments):
    (thread := threading.Thread(target=function, args=arguments, name="other")).start()
    return lambda: (over.set(), tasks.put(None), thread.join())
def listening(handler):
    (listener := logging.handlers.QueueListener(queue.SimpleQueue(), handler)).start()
    return listener.stop
def used(pool):
    list(pool.map(abs, [1, 2]))
    return lambda: pool.__exit__(None, None, None)
def consume():
    while task := tasks.get():
        seen.append(task)
        tasks.task_done()
def beat():
    while not over.wait(PAUSE):
        time.monotonic()
def watch():
    while not over.wait(PAUSE):
        str(total)
def ring():
    over.wait(60)
    over.set()
class Keeper(logging.Handler):
    emit = seen.append
def price(n):
    return float(Decimal(n) / 7)
"""
LOOPS = """
for i in range(200):
    total += i
for i in range(12):
    total += price(i)
end()
"""


@pytest.mark.parametrize(
    "start",
    [
        "used(ThreadPoolExecutor(2))",
        "used(ProcessPoolExecutor(1, multiprocessing.get_context('spawn')))",
        "used(multiprocessing.get_context('spawn').Pool(1))",
        "listening(logging.StreamHandler(io.StringIO()))",
        "started(consume)",
        "started(beat)",
        "started(over.wait, 60)",
    ],
)
def test_an_idle_thread_is_no_obstacle(start):
    loops = same_in_python_batches(f"{SET_UP}end = {start}{LOOPS}")
    assert loops.rounds("batched") + loops.rounds("scalar") >= 200
    assert loops.in_python_batches > 8


@pytest.mark.parametrize(
    ("start", "name"),
    [
        ("started(watch)", "`other`"),
        ("started(ring)", "`other`"),
        ("listening(Keeper())", "_monitor"),
        ("threading.Timer(60, seen.clear); end.start(); end = end.cancel", "`Thread-"),
        (
            "ThreadPoolExecutor(1, 'busy'); end.submit(watch)\n"
            "end = lambda pool=end: (over.set(), pool.shutdown())",
            "`busy_0`",
        ),
    ],
)
def test_a_thread_that_may_use_the_state_keeps_loops_in_python(start, name):
    loops = same_as_python(f"{SET_UP}end = {start}{LOOPS}", native=False, python_batches=True)
    assert not loops.in_python_batches
    assert "other threads" in loops.reasons
    assert name in loops.reasons


@pytest.mark.parametrize(
    ("start", "work"),
    [
        ("started(consume)", "tasks.put(n + 1) or tasks.join() or len(seen)"),
        ("used(pool := ThreadPoolExecutor(1))", "pool.submit(abs, n).result()"),
    ],
)
def test_a_round_that_needs_an_idle_thread_runs_in_python(start, work):
    source = f"{SET_UP}end = {start}\ndef price(n): return {work}{LOOPS}"
    assert same_in_python_batches(source, forked=False).serial_reasons.strip()


def test_a_loop_on_another_thread_stays_in_python():
    source = f"{SET_UP}def add():\n    for i in range(200): seen.append(i)\nstarted(add)()"
    assert "runs on one of" in same_as_python(source, native=False).reasons


def test_forking_beside_threads_gives_no_warning_and_logs_stay_in_order(tmp_path):
    source = """
        import io, logging, logging.handlers, queue, sys
        from concurrent.futures import ThreadPoolExecutor
        from decimal import Decimal
        from tqdm import tqdm
        ThreadPoolExecutor(1).submit(int).result()
        records = queue.Queue()
        listener = logging.handlers.QueueListener(records, logging.StreamHandler(sys.stdout))
        listener.start()
        logging.root.addHandler(logging.handlers.QueueHandler(records))
        def price(n):
            logging.warning("%d", n)
            return Decimal(n) / 7
        for n in tqdm(range(50), file=io.StringIO()):
            last = price(n)
        listener.stop()
    """
    lay_out(tmp_path, {"main.py": source})
    flags = "--eager", "--workers", "2", "--report", "report.json"
    done = run(tmp_path, RUNNER, "submit", *flags, "main.py", PYTHONWARNINGS="always")
    assert done == run(tmp_path, sys.executable, "main.py")
    assert '"in_python_batches": 49' in (tmp_path / "report.json").read_text()
