"""`runner.batched` in the threads and processes of pools. CPython runs the same functions."""

import sys

import pytest

from tests.loader.harness import lay_out, run

WORK = """
    import runner
    from decimal import Decimal
    from runner.coordinator.session.settings import Settings
    from runner.loader.decorating import coordinator_for

    coordinator = coordinator_for(Settings(workers=2))
    coordinator.rules = coordinator.rules._replace(eager=True, may_manage=False)

    def total(n):
        part = 0.0
        for i in range(n):
            part += 1 / (i + 1)
        return part

    def prices(n):
        return [Decimal(i) / 7 for i in range(n)]

    def halves(n):
        return n if n < 2 else halves(n // 2) + halves(n - n // 2)

    def rounds(*kinds):
        return sum(getattr(loop, kind) for loop in coordinator.tallies.values() for kind in kinds)

    fast = {f: runner.batched(workers=2)(f) for f in (total, prices)}

    def task(n):
        before = rounds("batched", "scalar")
        return fast[total](n) == total(n), rounds("batched", "scalar") - before

    def task_in_batches(n):
        return fast[prices](n) == prices(n), rounds("in_python_batches") > 0
"""


def output_of(folder, source):
    lay_out(folder, {"work.py": WORK, "main.py": source})
    status, output, errors = run(folder, sys.executable, "main.py")
    assert status == 0, errors
    return output, errors


def test_each_kind_of_process_pool_compiles(tmp_path):
    source = """
        import multiprocessing
        from work import task
        if __name__ == "__main__":
            print(*task(5000))
            for kind in "fork", "spawn", "forkserver":
                with multiprocessing.get_context(kind).Pool(1) as pool:
                    print(*pool.apply(task, [5000]))
    """
    assert output_of(tmp_path, source) == ("True 5000\n" * 4, "")


def test_a_fork_has_python_batches_of_its_own_whichever_thread_made_it(tmp_path):
    source = """
        import multiprocessing, threading
        from work import task_in_batches
        def use_pool():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                print(*pool.apply(task_in_batches, [200]))
        (thread := threading.Thread(target=use_pool)).start()
        thread.join()
    """
    assert output_of(tmp_path, source)[0] == "True True\n"


@pytest.mark.parametrize(
    ("call", "notice"),
    [
        ("print(*ThreadPoolExecutor(3).map(task, [5000] * 2))", "from a process pool"),
        ("print(*ThreadPoolExecutor(3).map(recurse, [50] * 2))", "from a process pool"),
        ("busy.start(); print(task(5000), task(5000))", "and `busy` might"),
        ("print(by_value(5000), by_value(5000))", "at the top of a module"),
    ],
)
def test_what_keeps_it_in_python_is_said_once(tmp_path, call, notice):
    source = f"""
        import cloudpickle, threading, time, types
        from concurrent.futures import ThreadPoolExecutor
        from work import *
        def poll():
            while fast:
                time.sleep(0.001)
        busy = threading.Thread(target=poll, name="busy", daemon=True)
        def recurse(n):
            return runner.batched(halves)(n) == n, rounds("scalar")
        def by_value(n):
            code = cloudpickle.loads(cloudpickle.dumps(fast[total].__code__))
            return types.FunctionType(code, globals())(n) == total(n), rounds("batched", "scalar")
        {call}
    """
    output, errors = output_of(tmp_path, source)
    assert output == "(True, 0) (True, 0)\n"
    assert (errors.count("runner: "), notice in errors) == (1, True)
