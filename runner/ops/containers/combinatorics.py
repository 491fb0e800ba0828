"""Finding an item of `itertools.product` or `combinations` from its position alone."""

from functools import reduce
from operator import mul

from runner.ir.builder import Term
from runner.ops.values import Context, Value, Walk, tuple_of


def product(pools: list[Walk]) -> Walk:
    """The position is a number with a digit for each pool. No pool may change."""

    def item(at: Term) -> Value:
        items = []
        for pool in reversed(pools[1:]):
            size = pool.length().op("max", 1)
            items.append(pool.item(at.op("mod", size)))
            at = at.op("floordiv", size)
        return tuple_of([pools[0].item(at), *reversed(items)])

    return Walk(lambda: reduce(mul, [pool.length() for pool in pools]), item)


def combinations(b: Context, pool: Walk, count: Term, ranks: list[Walk]) -> Walk:
    """Counted from the last, a position is a sum of binomials, one for each item.

    `ranks` has C(n, k) for each n below the pool's length, for k from the size down to 2.
    """

    def item(at: Term) -> Value:
        rest, last, items = count - 1 - at, pool.length() - 1, []
        for binomials in ranks:
            n = _last_at_most(b, binomials, rest)
            items.append(pool.item(last - n))
            rest = rest - binomials.item(n).term
        return tuple_of([*items, pool.item(last - rest)])

    return Walk(lambda: count, item)


def _last_at_most(b: Context, rising: Walk, bound: Term) -> Term:
    """A binary search whose number of steps is the same in every lane."""
    low, span = b.variable(0), b.variable(rising.length())
    with b.loop() as found:
        b.leave(found, span <= 1)
        half = span >> 1
        low.set((rising.item(low + half).term <= bound).choose(low + half, low))
        span.set(span - half)
    return low
