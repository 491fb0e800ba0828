"""How a run starts and ends."""

import json
import sys

import pytest

from tests.loader.harness import RUNNER, lay_out, run

# Stands in for the coordinator, to show when it is asked for its report and closed.
WATCHED = """
    import sys
    from runner.cli import main, submit
    from runner.errors import RunnerError
    from runner.coordinator.coordinator import Coordinator

    class Watched(Coordinator):
        def __init__(self, settings, **options):
            if settings.cluster:
                raise RunnerError("no cluster at [b]that[/b] address")
            super().__init__(settings, **options)
        def report(self):
            print("report")
            return super().report()
        def close(self):
            print("close")
            super().close()

    submit.Coordinator = Watched
    sys.exit(main())
"""


def run_watched(folder, source, *flags):
    lay_out(folder, {"watched.py": WATCHED, "main.py": source})
    return run(folder, sys.executable, "watched.py", "submit", "main.py", *flags)


@pytest.mark.parametrize("ending", ["pass", "1 / 0", "raise SystemExit(3)", "for"])
def test_the_report_is_written_however_the_script_ends(tmp_path, ending):
    lay_out(tmp_path, {"main.py": f"import os; os.mkdir('away'); os.chdir('away')\n{ending}"})
    run(tmp_path, RUNNER, "submit", "main.py", "--report", "report.json")
    assert json.loads((tmp_path / "report.json").read_text())["version"] == 1


def test_the_run_ends_last_and_only_in_the_first_process(tmp_path):
    source = """
        import atexit, os, sys, threading
        if not os.fork():
            sys.exit()
        os.wait()
        atexit.register(print, "handler")
        threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
    """
    status, output, _ = run_watched(tmp_path, source, "--report", "report.json")
    assert (status, output.split()) == (0, ["thread", "handler", "report", "close"])


def test_a_run_that_cannot_start_says_why(tmp_path):
    done = run_watched(tmp_path, "print('ran')", "--cluster", "somewhere")
    assert done == (2, "", "runner: no cluster at [b]that[/b] address\n")


def test_a_small_script_imports_nothing_heavy(tmp_path):
    source = """
        import sys
        heavy = ["numba", "llvmlite", "numpy", "ray", "pyarrow", "pydantic", "rich", "typer"]
        heavy += ["json", "pickle", "subprocess", "tempfile"]
        for name in heavy:
            if name in sys.modules: print(name)
    """
    lay_out(tmp_path, {"main.py": source})
    assert run(tmp_path, RUNNER, "submit", "main.py", "--workers", "2") == (0, "", "")


def test_an_exceeded_budget_is_reported_from_the_users_line(tmp_path):
    lay_out(tmp_path, {"main.py": "import near", "near.py": "while True: print('round')"})
    status, output, errors = run(tmp_path, RUNNER, "submit", "main.py", "--max-rounds", "2")
    assert (status, output) == (1, "round\nround\n")
    assert errors.count("File ") == 2
    assert errors.splitlines()[-1].startswith("runner.BudgetExceeded: ")


def test_exceeded_memory_is_reported_from_the_users_line(tmp_path):
    source = "d = {}\nfor i in range(2_000_000):\n    d[i] = d.get(i // 2, 0) + 1"
    lay_out(tmp_path, {"main.py": source})
    status, _, errors = run(tmp_path, RUNNER, "submit", "main.py", "--eager", "--max-memory", "5MB")
    assert (status, errors.count("File ")) == (1, 1)
    assert errors.splitlines()[-1].startswith("runner.BudgetExceeded: ")
