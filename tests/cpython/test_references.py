"""What another name can reach is never taken for private, however the reference was lent."""

import pytest

from tests.harness import same_as_python

FILL = """
def fill(xs):
    {first}
    for i in range(300):
        ys[i] = i * 0.5
def relay(xs):
    fill(xs)
def main():
    mine = [0.0] * 300
    {call}
    print(mine)
main()
"""


@pytest.mark.parametrize("first", ["ys = xs; del xs", "ys = xs", "ys, xs = xs, None"])
@pytest.mark.parametrize("call", ["fill(mine)", "relay(mine)", "fill(xs=mine)"])
def test_a_function_fills_its_callers_list(first, call):
    assert same_as_python(FILL.format(first=first, call=call)).native_share > 0.9


def test_a_function_fills_its_arguments_themselves():
    loops = same_as_python("""
        def fill(xs, table, seen):
            for i in range(300):
                xs[i] = i * 0.5
                table[i] = i
                seen.add(i)
        def main():
            xs, table, seen = [0.0] * 300, {0: 0}, {0}
            fill(xs, table, seen)
            print(xs, table, seen)
        main()
    """)
    assert loops.native_share > 0.9


@pytest.mark.parametrize("iterable", ["it", "(it if out else it)", "out and it", "enumerate(it)"])
@pytest.mark.parametrize(
    "use",
    [
        "for pair in {}:\n        out.append(pair)",
        "out += [pair for pair in {}]",
        "out += list(pair for pair in {})",
    ],
)
def test_an_iterator_that_a_local_holds_is_used_up(iterable, use):
    source = f"""
def drain(it, out):
    {use.format(iterable)}
def main():
    it, out = zip(range(300), range(300)), [(0, 0)]
    drain(it, out)
    print(out, next(it, "used up"))
    it = zip(range(300), range(300))
    {use.format(iterable)}
    print(out, next(it, "used up"))
main()
"""
    loops = same_as_python(source, comprehensions=True, native=False)
    assert loops.reasons.count("is held elsewhere too") == 2


def test_an_iterator_that_nothing_else_holds_is_compiled():
    loops = same_as_python("""
        def total(xs):
            t = 0
            for a, b in enumerate(xs):
                t += a * b
            return t
        print(total(list(range(300))))
    """)
    assert loops.native_share > 0.9
