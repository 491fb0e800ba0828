"""The smallest program for each fault that random programs, or reading, have turned up."""

from tests.harness import same_as_python


def test_a_width_of_one_keeps_sums_and_last_values():
    source = """
        total = 0
        for i in range(50):
            total += i * i
            last = i / 4
    """
    assert same_as_python(source, lanes=1).native_share == 1
