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
    counts, stop = [0], False

    def total(n):
        part = 0.0
        for i in range(n):
            part += 1 / (i + 1)
        return part

    def prices(n):
        return [Decimal(i) / 7 for i in range(n)]

    def count(n):
        for i in range(n):
            counts[0] += 1

    def spin():
        n = 0
        while not stop:
            n = (n + 1) % 7

    def halt():
        global stop
        for i in range(99):
            stop = i > 97

    def rounds(kind):
        return sum(getattr(loop, kind) for loop in coordinator.tallies.values())

    def compiled():
        return rounds("batched") + rounds("scalar")

    fast = {f: runner.batched(workers=2)(f) for f in (total, prices, count, spin, halt)}

    def task(n):
        before = compiled()
        return fast[total](n) == total(n), compiled() - before
"""


def output_of(folder, source):
    lay_out(folder, {"work.py": WORK, "main.py": source})
    status, output, errors = run(folder, sys.executable, "main.py")
    assert status == 0, errors
    return output, errors


def test_threads_take_turns_in_kernels_and_in_python_batches(tmp_path):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        from multiprocessing.pool import ThreadPool
        from work import *
        sizes = range(300_000, 300_006)
        expected = list(map(total, sizes))
        for kind in ThreadPoolExecutor, ThreadPool:
            before = compiled()
            with kind(3) as pool:
                print(list(pool.map(fast[total], sizes)) == expected, compiled() - before > 300_000)
        before = compiled()
        with ThreadPoolExecutor(3) as pool:
            futures = [pool.submit(fast[count], size) for size in sizes]
        print(counts == [sum(sizes)], compiled() - before > 300_000)
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(fast[prices], [200, 201]))
        print(results == [prices(200), prices(201)], rounds("in_python_batches") > 100)
    """
    assert output_of(tmp_path, source) == ("True True\n" * 4, "")


def test_a_compiled_loop_may_wait_for_a_parked_thread(tmp_path):
    source = """
        import threading
        from runner.coordinator.session.turns import TURNS
        from work import *
        import work
        work.stop = True
        fast[spin]()
        work.stop = False
        def later():
            while not TURNS._is_closed:
                pass
            fast[halt]()
        (thread := threading.Thread(target=later)).start()
        TURNS._is_shared = True
        fast[spin]()
        thread.join()
        print(compiled() > 99)
    """
    assert output_of(tmp_path, source) == ("True\n", "")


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


@pytest.mark.parametrize(
    ("setting", "notice"),
    [
        ("threading.Thread(target=busy, name='busy', daemon=True).start()", "and `busy` might"),
        ("for _ in 'ab': cloudpickle.dumps(fast[total].__code__)", "to another process by value"),
    ],
)
def test_what_keeps_it_in_python_is_said_once(tmp_path, setting, notice):
    source = f"""
        import cloudpickle, threading, time
        from work import *
        def busy():
            while counts:
                time.sleep(0.001)
        {setting}
        print(task(5000)[0], task(5000)[0])
    """
    output, errors = output_of(tmp_path, source)
    assert (output, errors.count("runner: "), notice in errors) == ("True True\n", 1, True)
