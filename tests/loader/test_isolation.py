"""The script's modules and runner's never stand in for each other."""

import os
import sys
import threading
import warnings

import runner
from runner.isolation import clean_environment, unseen
from tests.loader.harness import RUNNER, lay_out, run, same_as_python

SHADOWING = ["numbers", "random", "queue", "token", "ast", "json", "ctypes", "numpy", "coverage"]
SIBLINGS = {f"{name}.py": "MINE = True" for name in SHADOWING}


def test_the_script_gets_its_siblings_as_under_python(tmp_path):
    names = [*SHADOWING, "runner", "os", "time"]
    files = {f"{name}.py": "MINE = True" for name in names}
    main = f"for name in {names}: print(hasattr(__import__(name), 'MINE'))"
    expected = same_as_python(tmp_path, files | {"main.py": main})
    assert expected[1].split() == ["True"] * (len(names) - 2) + ["False"] * 2


def test_runner_never_gets_the_siblings(tmp_path):
    main = f"""
        import sys
        from runner.isolation import unseen
        mine = [__import__(name) for name in {SHADOWING}]
        with unseen():
            import numba, numbers
            with unseen():
                import random
            print(numba.njit(lambda x: x + 1)(1), hasattr(numbers, "MINE"), hasattr(random, "MINE"))
        print(mine == [__import__(name) for name in {SHADOWING}])
        with unseen():
            print(sys.modules["numbers"] is numbers)
    """
    lay_out(tmp_path, SIBLINGS | {"main.py": main})
    done = run(tmp_path, RUNNER, "submit", "main.py", "--report", "report")
    assert done == (0, "2 False False\nTrue\nTrue\n", "")


def test_the_current_folder_does_not_shadow_for_python_dash_m(tmp_path):
    lay_out(tmp_path, {"ast.py": "1 / 0", "ctypes.py": "1 / 0", "job/main.py": "print(1)"})
    assert run(tmp_path, sys.executable, "-m", "runner", "submit", "job/main.py") == (0, "1\n", "")


def test_other_threads_still_import_the_scripts_modules(tmp_path):
    main = """
        import threading
        from runner.isolation import unseen
        with unseen():
            try: import near
            except ImportError: print("hidden")
            thread = threading.Thread(target=__import__, args=["near"])
            thread.start(), thread.join()
    """
    lay_out(tmp_path, {"main.py": main, "near.py": "print('found')"})
    assert run(tmp_path, RUNNER, "submit", "main.py") == (0, "hidden\nfound\n", "")


def test_nothing_is_left_changed(monkeypatch):
    monkeypatch.setenv("CHANGED", "before")
    monkeypatch.setenv("REMOVED", "before")
    before = list(sys.path), list(warnings.filters), dict(os.environ)
    with unseen():
        sys.path.insert(0, "somewhere")
        with unseen():
            warnings.simplefilter("error", FutureWarning)
        os.environ.update(CHANGED="after", ADDED="after")
        del os.environ["REMOVED"]
    assert (sys.path, warnings.filters, os.environ) == before


def test_warnings_are_silent_inside_and_undisturbed_outside():
    with warnings.catch_warnings(record=True, action="default") as given:
        for _ in range(2):
            warnings.warn("once", stacklevel=1)
            with unseen():
                warnings.filterwarnings("ignore", "anything")
                warnings.warn("silent", stacklevel=1)
        with unseen():
            thread = threading.Thread(target=warnings.warn, args=["another thread's"])
            thread.start()
            thread.join()
    assert [str(warning.message) for warning in given] == ["once", "another thread's"]


def test_a_child_finds_this_runner_whatever_the_script_has_set(tmp_path, monkeypatch):
    lay_out(tmp_path, {"runner.py": ""})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [sys.executable, "-P", "-S", "-c", "import runner; print(runner.__file__)"]
    assert run(tmp_path, *command, **clean_environment()) == (0, f"{runner.__file__}\n", "")
