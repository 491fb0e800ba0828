"""What `runner explain` and `runner check` say of scripts and specs."""

import pytest

from tests.loader.harness import RUNNER, lay_out, run

SCRIPT = """
    import time
    total = 0
    for n in range(5000):  # [bold]\x1b[31m
        total += n * n
    for pause in map(float, ["0.5"]):
        time.sleep(pause)
    print(total, input(), {"a", "b", "c", "d"})
"""
SWEEP = {
    "job.toml": """
        script = "main.py"
        entry = "main"
        sweep = { size = [3000, 4000] }
        outputs = { rows = "rows.csv" }
    """,
    "main.py": """
        def main(size):
            return {"rows": [{"total": sum(n * n for n in range(size))}]}
    """,
}


def test_explain_gives_tiers_roles_and_reasons_as_plain_text(tmp_path):
    lay_out(tmp_path, {"main.py": SCRIPT})
    status, output, _ = run(tmp_path, RUNNER, "explain", "main.py", "--eager")
    assert status == 0
    assert output.startswith("41654167500 a line of input")
    for expected in (
        "main.py:3  for n in range(5000):  # [bold]\\x1b[31m",
        "tier   batched",
        "total: reduction",
        "why    line 6: calling sleep is not compiled",
    ):
        assert expected in output
    assert "  try  " not in output  # No edit makes a pause shorter.


@pytest.mark.parametrize(
    ("caller", "advice"),
    [
        ("class Table:\n    for n in range(5 * 10**7): pass", "move it into a function"),
        ("(thread := Thread(target=count)).start(); thread.join()", "run it on the main thread"),
    ],
)
def test_following_explains_advice_brings_a_kernel(tmp_path, caller, advice):
    source = """
        from threading import Thread
        def count(total=0):
            for n in range(3 * 10**7): total += n
    """
    lay_out(tmp_path, {"work.py": source})
    for script, is_advised in (caller, True), ("count()", False):
        (tmp_path / "main.py").write_text(f"from work import *\n{script}")
        status, output, _ = run(tmp_path, RUNNER, "explain", "main.py", "--eager")
        assert (status, f"try    {advice}" in output) == (0, is_advised)
        assert ("30,000,000 batched" in output) != is_advised


def test_explain_keeps_the_scripts_failure(tmp_path):
    lay_out(tmp_path, {"main.py": "import sys; sys.stdout.close(); sys.exit(3)"})
    status, output, _ = run(tmp_path, RUNNER, "explain", "main.py")
    assert (status, output.splitlines()[-1]) == (3, "No loop ran.")


def test_explain_runs_one_point_of_a_sweep(tmp_path):
    lay_out(tmp_path, SWEEP)
    status, output, _ = run(tmp_path, RUNNER, "explain", "job.toml", "--eager")
    assert (status, "3,000 batched" in output) == (0, True)
    assert not (tmp_path / "rows.csv").exists()


def test_check_gives_both_runs_the_same_input_and_hashes(tmp_path):
    lay_out(tmp_path, {"main.py": SCRIPT.replace("0.5", "0")})
    status, output, _ = run(tmp_path, RUNNER, "check", "main.py", "--eager")
    assert (status, "speedup" in output, "Both ended" in output) == (0, True, False)


@pytest.mark.parametrize(
    ("source", "is_unsteady"),
    [
        ("import sys; print('runner' in sys.modules)", False),
        ("import os; print(os.getpid())", True),
    ],
)
def test_check_shows_the_first_difference(tmp_path, source, is_unsteady):
    lay_out(tmp_path, {"main.py": f"print('same'); {source}"})
    status, output, _ = run(tmp_path, RUNNER, "check", "main.py")
    assert (status, "DIFFERENT standard output, line 2" in output) == (1, True)
    assert ("Two runs in Python differ" in output) == is_unsteady


def test_check_compares_a_specs_outputs(tmp_path):
    lay_out(tmp_path, SWEEP)
    status, output, _ = run(tmp_path, RUNNER, "check", "job.toml", "--workers", "1")
    assert (status, "and outputs.rows." in output, "Both ended" in output) == (0, True, False)
