"""`-m MODULE`, a folder and a zip file run as under `python`, with their loops hooked."""

import json
import sys
import zipapp

import pytest

from tests.loader.harness import RUNNER, lay_out, run

SHOWING = """
    import sys, __main__
    hidden = ("__loader__", "__spec__")
    print([(k, k in hidden or v) for k, v in globals().copy().items()], __spec__.name)
    print(vars(__main__) is globals(), sys.argv, sys.orig_argv[1:], sys.path, input())
    def deepest(n=0):
        try: return deepest(n + 1)
        except RecursionError: return n
    print(deepest(), deepest is 1)
    for i in range(2): 1 / (1 - i)
"""
FILES = {
    "alone.py": SHOWING,
    "app/__init__.py": "import sys; print('init', sys.argv)",
    "app/__main__.py": SHOWING,
    "app/spaced/toml.py": SHOWING,
    "broken/__main__.py": "for i in",
    "bare/__init__.py": "",
}
COMMANDS = [
    *("-m alone", "-m app", "-m app.spaced.toml", "-m broken", "-m bare", "-m missing.inner"),
    *("-m .relative", "-m keyword", "app", "./app/", "broken", "app.pyz", "broken.pyz"),
]
WORKING = {
    "job/__main__.py": """
        import {} as work
        total = 0
        for i in range(300):
            total += i * i
        print(total, work.halves(300))
    """,
    "job/numbers.py": """
        def halves(n):
            total = 0.0
            for i in range(n):
                total += i / 2
            return total
    """,
}


def assert_same(folder, words, **environment):
    environment["PYTHONDONTWRITEBYTECODE"] = "1"
    got = run(folder, RUNNER, "submit", *words, "--", "-x", **environment)
    assert got == run(folder, sys.executable, *words, "-x", **environment)


def lay_out_job(folder, helper):
    lay_out(folder, {name: text.format(helper) for name, text in WORKING.items()})


@pytest.mark.parametrize("command", COMMANDS)
def test_it_cannot_be_told_from_python(tmp_path, command):
    lay_out(tmp_path, FILES)
    for name in "app", "broken":
        zipapp.create_archive(tmp_path / name, interpreter="python")
    assert_same(tmp_path, command.split())


@pytest.mark.parametrize("command", ["-m app", "app"])
def test_a_safe_path_is_honoured(tmp_path, command):
    lay_out(tmp_path, FILES)
    assert_same(tmp_path, command.split(), PYTHONSAFEPATH="1")


def test_the_current_folder(tmp_path):
    lay_out(tmp_path, FILES)
    assert_same(tmp_path / "app", ["."])


@pytest.mark.parametrize(
    ("command", "helper"), [("-m job", "job.numbers"), ("job", "numbers"), ("job.pyz", "numbers")]
)
def test_loops_are_compiled_explained_and_checked(tmp_path, command, helper):
    lay_out_job(tmp_path, helper)
    zipapp.create_archive(tmp_path / "job")
    words = [*command.split(), "--eager", "--report", "report.json"]
    status, output, errors = run(tmp_path, RUNNER, "explain", *words)
    assert (status, output.splitlines()[0], errors) == (0, "8955050 22425.0", "")
    assert "numbers.py:3  for i in range(n):" in output
    loops = json.loads((tmp_path / "report.json").read_text())["loops"]
    assert [loop["rounds"]["python"] < 30 for loop in loops] == [True, True]
    status, output, _ = run(tmp_path, RUNNER, "check", *command.split())
    assert status == 0
    assert "Both ended" not in output


@pytest.mark.parametrize("name", ["single", "package"])
def test_an_installed_module_is_hooked_and_its_neighbours_are_not(tmp_path, name):
    loop = "def f():\n    for i in (): pass\nprint('live' in f.__code__.co_names)\n"
    files = {
        "single.py": loop + "import neighbour",
        "package/__init__.py": "",
        "package/__main__.py": "from . import inner; import neighbour",
        "package/inner.py": loop,
        "neighbour.py": loop,
    }
    lay_out(installed := tmp_path / "site-packages", files)
    done = run(tmp_path, RUNNER, "submit", "-m", name, PYTHONPATH=str(installed))
    assert done == (0, "True\nFalse\n", "")
