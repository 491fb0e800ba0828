"""A script cannot tell `runner submit` from `python`: same output, errors and exit status."""

import signal
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.loader.harness import RUNNER, lay_out, run, same_as_python

SUCCEEDING = {
    "main module": """
        "A docstring."
        import sys, __main__
        print({k: v for k, v in globals().items() if k != "__loader__"}, vars(__loader__))
        print(vars(__main__) is globals(), sys.argv, sys.path, sys.excepthook, input())
    """,
    "warnings": """
        import warnings
        for i in range(2):
            warnings.warn("only once")
            import sibling
            print(i is 1, "\\d")
        print(warnings.filters)
    """,
    "recursion": """
        import sys, threading
        def deepest(n=0):
            try: return deepest(n + 1)
            except RecursionError: return n
        print(deepest(), sys.getrecursionlimit())
        sys.setrecursionlimit(60)
        print(deepest())
        threading.Thread(target=lambda: print(deepest())).start()
    """,
    "threads, handlers and finalizers": """
        import atexit, threading
        class Last:
            def __del__(self): print("finalized", threading.__name__)
        last = Last()
        for i in range(2): atexit.register(print, "handler", i)
        threading.Thread(target=lambda: (threading.main_thread().join(), print("late"))).start()
    """,
    "multiprocessing": """
        import multiprocessing
        def total(n):
            t = 0
            for i in range(n): t += i
            return t
        if __name__ == "__main__":
            for method in "fork", "spawn":
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.map(total, [3, 5]))
    """,
    "caught import error": """
        import traceback
        try: import broken
        except SyntaxError: traceback.print_exc()
    """,
    "byte order mark": b"\xef\xbb\xbffor c in '\xc3\xa9': print(ord(c))\r\n",
    "declared encoding": b"#!python\n# coding: latin-1\nfor c in '\xe9': print(ord(c))",
    "empty": "",
}

FAILING = {
    "chained": """
        def f():
            for i in range(3):
                try: {}[i]
                except KeyError as error: raise ValueError(i) from error
        while True: f()
    """,
    "own excepthook": """
        import atexit, sys, traceback
        sys.excepthook = lambda kind, error, tb: print(kind, traceback.format_tb(tb))
        atexit.register(lambda: traceback.print_tb(sys.last_traceback))
        1 / 0
    """,
    "failing excepthook": "import sys; sys.excepthook = lambda *_: [][0]; 1 / 0",
    "exit with a number": "raise SystemExit(7)",
    "exit with a message": "import sys; sys.exit('[red]no[/red]')",
    "syntax error": "print(1)\nfor i in range(3) print(i)",
    "misplaced break": "while 0: pass\nelse: break",
    "undeclared encoding": b"print(1)\n\n# caf\xe9\n",
    "syntax error in a module": "import broken",
    "exception in a module": "import failing",
    "endless recursion": "def f(): f()\nf()",
}

MODULES = {
    "sibling.py": "for i in range(2): print(i is 1)",
    "broken.py": "for i in",
    "failing.py": "for i in range(2): 1 / i",
}


@pytest.mark.parametrize("source", SUCCEEDING.values(), ids=SUCCEEDING)
def test_a_script_that_succeeds(tmp_path, source):
    files = {"main.py": source} | MODULES
    status, *_ = same_as_python(
        tmp_path, files, "./main.py", ["-x", "--", "--eager"], PYTHONDONTWRITEBYTECODE="1"
    )
    assert status == 0


@pytest.mark.parametrize("source", FAILING.values(), ids=FAILING)
def test_a_script_that_fails(tmp_path, source):
    status, *_ = same_as_python(tmp_path, {"main.py": source} | MODULES)
    assert status > 0


def test_ctrl_c_ends_the_process_by_its_signal(tmp_path):
    status, *_ = same_as_python(tmp_path, {"main.py": "raise KeyboardInterrupt"})
    assert status == -signal.SIGINT
    assert run(tmp_path, RUNNER, "submit", "main.py", "--report", "report.json")[0] == status


def test_ctrl_c_in_a_loop_shows_only_the_scripts_frames(tmp_path):
    source = """
        import signal
        def spin(rounds):
            total = 0
            for i in range(rounds):
                total ^= i * i % 7
        spin(50)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        spin(10**14)
    """
    lay_out(tmp_path, {"main.py": source})
    status, _, errors = run(tmp_path, RUNNER, "submit", "main.py", "--eager")
    assert status == -signal.SIGINT
    assert errors.count("File ") == errors.count('main.py"') == 2


def test_optimization_is_honoured(tmp_path):
    source = '"Doc."\nfor i in range(2): assert i; print(__debug__, __doc__)'
    assert same_as_python(tmp_path, {"main.py": source}, PYTHONOPTIMIZE="2")[0] == 0


def test_a_linked_script_imports_from_beside_its_target(tmp_path):
    (tmp_path / "link.py").symlink_to("real/main.py")
    files = {"real/main.py": "import near; print(__file__, near)", "real/near.py": ""}
    assert same_as_python(tmp_path, files, "link.py")[0] == 0


def test_only_the_users_modules_are_hooked_and_never_in_the_bytecode_cache(tmp_path):
    module = "def f():\n    for i in (): pass"
    main = """
        import sys
        sys.path += ["job/env/lib/site-packages", "elsewhere"]
        import near, package.inner, installed, far
        for module in near, package.inner, installed, far:
            print("live" in module.f.__code__.co_names, end=" ")
    """
    places = [
        "job/near",
        "job/package/inner",
        "job/env/lib/site-packages/installed",
        "elsewhere/far",
    ]
    lay_out(tmp_path, {"job/main.py": main} | {f"{place}.py": module for place in places})
    for _ in range(2):
        hooked = run(tmp_path, RUNNER, "submit", "job/main.py", PYTHONDONTWRITEBYTECODE="")
        assert hooked == (0, "True True False False ", "")
    assert list(tmp_path.glob("job/__pycache__/near.*"))
    assert run(tmp_path, sys.executable, "job/main.py") == (0, "False " * 4, "")


@pytest.mark.parametrize(
    "name",
    [
        *("scope", "listcomps"),
        *(pytest.param(name, marks=pytest.mark.long) for name in ("grammar", "generators")),
    ],
)
def test_cpythons_own_tests_pass(tmp_path, name):
    script = Path(sysconfig.get_path("stdlib"), "test", f"test_{name}.py")
    if not script.exists():
        pytest.skip("this Python was installed without its tests")
    status, _, errors = run(tmp_path, RUNNER, "submit", "--eager", str(script))
    assert status == 0, errors
