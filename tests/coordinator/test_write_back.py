"""Cells that a loop leaves alone keep their very objects."""

from tests.harness import same_as_python


def test_untouched_tuples_and_nans_are_the_same_objects():
    loops = same_as_python("""
        xs = [float("nan"), float("nan")] + [1.0] * 70_000
        pairs = [(i, 0.0) for i in range(70_002)]
        table = dict(enumerate(pairs))
        nan, first, last = xs[0], pairs[0], pairs[-1]
        for i in range(2, 70_000):
            xs[i] = i * 0.5
            pairs[i] = (i, -0.0)
            table[i * 2] = (i, 2.0)
        print(len(set(xs)), xs.index(nan), pairs[0] is first, pairs[-1] is last)
        print(table[0] is first, table[70_001] is last)
    """)
    assert loops.native_share > 0.9
