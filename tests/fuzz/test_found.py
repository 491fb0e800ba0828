"""The smallest program for each fault that random programs, or reading, have turned up."""

import pytest

from tests import teams
from tests.harness import same_as_python


def test_a_width_of_one_keeps_sums_and_last_values():
    source = """
        total = 0
        for i in range(50):
            total += i * i
            last = i / 4
    """
    assert same_as_python(source, lanes=1).native_share == 1


def test_a_power_of_two_past_64_bits_is_divided_exactly():
    source = """
        quotients = []
        for n in [3, 2**53 + 1] * 20:
            quotients.append(n / 2**64 if len(quotients) < 38 else 2**64 / n)
    """
    assert same_as_python(source).native_share == 38 / 40


def test_a_power_that_numpy_leaves_to_its_ufunc_keeps_its_last_bit():
    source = """
        import numpy as np
        powers = []
        for base in [2.5, np.float64(3), *np.arange(1, 70)] * 2:
            powers.append(base**2.675)
    """
    loops = same_as_python(source)
    assert loops.rounds("python") >= 2 * 69


def test_a_nan_that_might_be_none_is_still_found_by_identity():
    source = """
        nan = float("nan")
        known, found = [nan, None, 1.0], 0
        for x in [nan, *[2.0] * 20] * 2:
            found += x in known
            found += (x, 1) == (known[0], 1)
    """
    assert same_as_python(source).native_share > 0.5


def test_planning_does_not_set_off_numpys_error_handling():
    source = """
        import numpy as np
        def total_of(cells):
            total = 0
            for i in range(40):
                total += -cells[i] if i > 50 else 1
            return total
        with np.errstate(over="raise"):
            total = total_of(np.arange(40, dtype=np.uint8))
    """
    assert same_as_python(source).native_share == 1


@pytest.mark.parametrize("test", ["k < len(starts)", "k + j < len(starts)"])
def test_distances_are_not_measured_by_a_load_that_no_round_makes(test, monkeypatch):
    teams.in_place(monkeypatch)
    source = f"""
        import numpy as np
        starts, line = np.arange(4) * 20, np.ones(200)
        def shift(far):
            for j in range(50):
                k = far & 2**58 - 1
                if {test}:
                    line[starts[k] + j] = line[j] * 0.5
        shift(2**57)
        shift(1)
    """
    assert same_as_python(source).rounds("batched")


def test_planning_keeps_no_value_alive():
    source = """
        closed = []
        class File:
            def __init__(self, number):
                self.number = number
            def __del__(self):
                closed.append(self.number)
        for i in range(40):
            file = File(i)
            last = file.number
        print(closed)
    """
    same_as_python(source, native=False)
