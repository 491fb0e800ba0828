"""Where versions of Python differ from each other, runner does what the running one does."""

import sys

import pytest

from tests.harness import same_as_python
from tests.loader.harness import lay_out, run

SUMS = """
import random
rng = random.Random(5)
floats = [rng.choice([-1, 1]) * rng.random() * 10.0 ** rng.randrange(18) for _ in range(400)]
ints = [rng.randrange(-10**6, 10**6) for _ in range(400)]
large = [rng.randrange(2**58) for _ in range(400)]
out = []
for i in range(390):
    out.append({})
"""


@pytest.mark.parametrize(
    "sums",
    [
        "(sum(floats[i:i + 9]), sum(floats[i:i + 9], 7), sum(floats[i:i + i % 3], -0.0))",
        "(sum(ints[i:i + 9], floats[i]), sum(large[i:i + 9], 0.1))",
        "sum((n > 0 for n in ints[i:i + 9]), floats[i] * 1e3)",
        "sum(floats[k] if ints[k] % 3 else ints[k] for k in range(i, i + 9))",
        "sum((1e16, ints[i], -1e16, True, floats[i]))",
    ],
)
def test_sum_is_compensated_as_this_version_does_it(sums):
    assert same_as_python(SUMS.format(sums)).native_share > 0.9


def test_annotations_are_left_as_they_are():
    loops = same_as_python("""
        from typing import NamedTuple
        class Pair(NamedTuple):
            a: int
            b: float
        print(Pair.__annotations__)
        total: float = 0.0
        for i in range(300):
            pair = Pair(i, i / 2)
            total += pair.a * pair.b
    """)
    assert loops.native_share > 0.9


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are read at once")
def test_a_decorated_functions_annotations_may_name_what_comes_later(tmp_path):
    source = """
        import runner
        @runner.batched
        def f(x: Later):
            for i in x: pass
        class Later: pass
        print(f.__annotations__, "live" in f.__code__.co_names)
    """
    lay_out(tmp_path, {"main.py": source})
    expected = "{'x': <class '__main__.Later'>} True\n"
    assert run(tmp_path, sys.executable, "main.py") == (0, expected, "")


def test_a_warning_is_shown_once_although_runner_changes_filters_in_between(tmp_path):
    source = """
        import warnings
        from runner.isolation import unseen
        for _ in range(2):
            warnings.warn("once")
            with unseen():
                warnings.simplefilter("error")
    """
    lay_out(tmp_path, {"main.py": source})
    status, _, errors = run(tmp_path, sys.executable, "main.py")
    assert (status, errors.count("UserWarning")) == (0, 1)
