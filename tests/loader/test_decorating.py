"""`runner.batched`, in processes that `runner submit` did not start."""

import sys

import pytest

import runner
from tests.loader.harness import RUNNER, lay_out, run

LIBRARY = {
    "site-packages/shapes/__init__.py": """
        import math
        import runner
        from shapes.parts import square

        def lengths(count, scale):
            @runner.batched(workers=2)
            def total(first=1, *, power=0.5):
                "Adds lengths."
                length = 0.0
                for n in range(first, count):
                    length += math.sqrt(square(n) * scale) ** power
                return length
            return total
    """,
    "site-packages/shapes/parts.py": "def square(n):\n    return n * n\n",
    "main.py": """
        import shapes
        from runner.coordinator.session.settings import Settings
        from runner.loader.decorating import coordinator_for

        coordinator = coordinator_for(Settings(workers=2))
        coordinator.rules = coordinator.rules._replace(eager=True)
        total, expected = shapes.lengths(3000, 0.3), 0.0
        for n in range(1, 3000):
            expected += shapes.math.sqrt(n * n * 0.3) ** 0.5
        print(total() == expected, total.__name__, total.__doc__)
        print(sum(loop.batched + loop.scalar for loop in coordinator.tallies.values()))
    """,
}


def test_a_librarys_loop_is_compiled_with_its_helpers(tmp_path):
    lay_out(tmp_path, LIBRARY)
    path = f"{tmp_path / 'site-packages'}:{runner.__path__[0]}/.."
    done = run(tmp_path, sys.executable, "main.py", PYTHONPATH=path)
    assert done == (0, "True total Adds lengths.\n2999\n", "")


def test_a_scripts_loops_run_in_python_batches(tmp_path):
    source = """
        import runner
        from decimal import Decimal
        from runner.coordinator.session.settings import Settings
        from runner.loader.decorating import coordinator_for

        coordinator = coordinator_for(Settings(workers=2))
        coordinator.rules = coordinator.rules._replace(eager=True, may_manage=False)
        def price(n):
            return Decimal(n) / 7
        def totals(count):
            total = 0
            for n in range(count):
                total += price(n)
            return total, sum(map(price, range(count)))
        print(runner.batched(workers=2)(totals)(50) == totals(50))
        print(*(loop.in_python_batches > 40 for loop in coordinator.tallies.values()))
    """
    lay_out(tmp_path, {"main.py": source})
    assert run(tmp_path, sys.executable, "main.py") == (0, "True\nTrue True\n", "")


def test_under_the_command_it_changes_nothing(tmp_path):
    source = """
        import runner
        def f():
            for n in range(3): print(n)
        print(runner.batched(f) is f)
    """
    lay_out(tmp_path, {"main.py": source})
    assert run(tmp_path, RUNNER, "submit", "main.py") == (0, "True\n", "")


def test_importing_runner_is_light(tmp_path):
    source = "import sys, runner; print(*sorted(m for m in sys.modules if 'runner.' in m))"
    assert run(tmp_path, sys.executable, "-c", source)[1] == "runner.decorator runner.errors\n"


def test_a_source_that_has_changed_is_not_trusted(tmp_path):
    (file := tmp_path / "edited.py").write_text("def f(a, b): return a - b\n")
    exec(compile("def f(a, b): return a + b\n", file, "exec"), names := {})
    with pytest.warns(RuntimeWarning, match="f stays in Python"):
        assert runner.batched(names["f"]) is names["f"]


def test_misuse_is_refused():
    with pytest.raises(TypeError, match="plain function"):
        runner.batched(len)
    with pytest.raises(ValueError, match="workers"):
        runner.batched(workers=0)
