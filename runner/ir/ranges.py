"""The least and the greatest value that an integer can have.

`bounds_of` speaks of Python's unbounded values, so its answer holds even if an exact operation is
later dropped. `Ranges` speaks of the words of a round that has not stopped. Both take a divisor
not to be zero, as the check for that stands elsewhere.
"""

import operator
from collections.abc import Callable, Sequence

from runner.ir.nodes import (
    INT_MAX,
    INT_MIN,
    Atom,
    Body,
    Const,
    For,
    Kind,
    Lanes,
    Let,
    Load,
    Statement,
    Var,
)
from runner.ir.walk import bodies, targets, uses, walk

Bounds = tuple[int, int]

# A bound past the horizon counts as infinite: it becomes so large that no operation brings it back.
_HORIZON, _FAR = 2**128, 2**512
UNBOUNDED: Bounds = (-_FAR, _FAR)
FULL: Bounds = (INT_MIN, INT_MAX)
"""Any word. Floats have these bounds too, which decide nothing."""
EITHER: Bounds = (0, 1)
_CELLS = {
    **{code: (0, 2**bits - 1) for code, bits in zip("?BHI", (8, 8, 16, 32), strict=True)},
    **{code: (-(2**bits), 2**bits - 1) for code, bits in zip("bhi", (7, 15, 31), strict=True)},
}


def fits(bounds: Bounds) -> bool:
    return bounds[0] >= INT_MIN and bounds[1] <= INT_MAX


def clamp(bounds: Bounds) -> Bounds:
    """The bounds of a value that is known not to have overflowed."""
    return max(bounds[0], INT_MIN), min(bounds[1], INT_MAX)


def hull(a: Bounds, b: Bounds) -> Bounds:
    return min(a[0], b[0]), max(a[1], b[1])


def _corners(combine: Callable[[int, int], int], a: Bounds, b: Bounds) -> Bounds:
    values = combine(a[0], b[0]), combine(a[0], b[1]), combine(a[1], b[0]), combine(a[1], b[1])
    return min(values), max(values)


def _add(a: Bounds, b: Bounds) -> Bounds:
    return a[0] + b[0], a[1] + b[1]


def _sub(a: Bounds, b: Bounds) -> Bounds:
    return a[0] - b[1], a[1] - b[0]


def _mul(a: Bounds, b: Bounds) -> Bounds:
    return _corners(operator.mul, a, b)


def _shl(a: Bounds, by: Bounds) -> Bounds:
    return _corners(lambda x, n: x << min(max(n, 0), 256), a, by)


def _count(by: Bounds) -> Bounds:
    return by if by[0] >= 0 and by[1] < 64 else (0, 63)


def _shr(a: Bounds, by: Bounds) -> Bounds:
    return _corners(operator.rshift, a, _count(by))


def _unsigned(a: Bounds) -> Bounds:
    if a[0] >= 0:
        return a
    return (a[0] + 2**64, a[1] + 2**64) if a[1] < 0 else (0, 2**64 - 1)


def _floordiv(a: Bounds, b: Bounds, *_: Bounds) -> Bounds:
    if b[0] >= 0:
        return _corners(operator.floordiv, a, (max(b[0], 1), max(b[1], 1)))
    result = _corners(operator.floordiv, a, (b[0], min(b[1], -1)))
    if b[1] > 0:
        result = hull(result, _floordiv(a, (1, b[1])))
    if a[0] <= INT_MIN and b[1] >= -1:
        # The one quotient that wraps.
        return hull(result if not fits(a) else clamp(result), (INT_MIN, INT_MIN))
    return result


def _mod(a: Bounds, b: Bounds, *_: Bounds) -> Bounds:
    low, high = min(b[0] + 1, 0), max(b[1] - 1, 0)
    return low, min(high, a[1]) if a[0] >= 0 else high


def _span(a: Bounds, b: Bounds) -> int:
    """The least power of two that holds both, sign aside."""
    return 1 << max(a[1], b[1], ~a[0], ~b[0]).bit_length()


def _and(a: Bounds, b: Bounds) -> Bounds:
    if masks := [high for low, high in (a, b) if low >= 0]:
        return 0, min(masks)
    return -_span(a, b), max(a[1], b[1])


def _or(a: Bounds, b: Bounds) -> Bounds:
    return (max if a[0] >= 0 and b[0] >= 0 else min)(a[0], b[0]), _span(a, b) - 1


def _xor(a: Bounds, b: Bounds) -> Bounds:
    span = _span(a, b)
    return 0 if a[0] >= 0 and b[0] >= 0 else -span, span - 1


def _within(a: Bounds, least: Bounds, most: Bounds) -> Bounds:
    low, high = max(a[0], least[0]), min(a[1], most[1])
    return (low, high) if low <= high else a


def _eq(a: Bounds, b: Bounds) -> Bounds:
    return int(a[0] == a[1] == b[0] == b[1]), int(a[0] <= b[1] and b[0] <= a[1])


def _lt(a: Bounds, b: Bounds) -> Bounds:
    return int(a[1] < b[0]), int(a[0] < b[1])


def _not(a: Bounds) -> Bounds:
    return 1 - a[1], 1 - a[0]


def _ult(a: Bounds, b: Bounds) -> Bounds:
    return _lt(_unsigned(a), _unsigned(b)) if fits(a) and fits(b) else EITHER


def _bits(a: Bounds) -> Bounds:
    return 0, _unsigned(a)[1].bit_length()


_ON_INTEGERS: dict[str, Callable[..., Bounds]] = {
    "copy": lambda a: a,
    "widen": lambda a: a,
    "within": _within,
    "select": lambda test, a, b: hull(a, b),
    "eq": _eq,
    "ne": lambda a, b: _not(_eq(a, b)),
    "lt": _lt,
    "le": lambda a, b: _not(_lt(b, a)),
    "ult": _ult,
    "ule": lambda a, b: _not(_ult(b, a)),
    "finite": lambda a: EITHER,
    "not": _not,
    "and": _and,
    "or": _or,
    "xor": _xor,
    "min": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "max": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    "add": _add,
    "sub": _sub,
    "mul": _mul,
    "shl": _shl,
    "shr": _shr,
    "floordiv": _floordiv,
    "floordiv_by": _floordiv,
    "mod": _mod,
    "mod_by": _mod,
    "mulmod": lambda a, b, modulus: _mod(_mul(a, b), modulus),
    "low64": lambda a: a if fits(a) else FULL,
}
"""Operations that mean the same for integers of any size."""

_ON_WORDS: dict[str, Callable[..., Bounds]] = {
    "add!": _add,
    "sub!": _sub,
    "mul!": _mul,
    "signed": _unsigned,
    "popcount": _bits,
    "bit_length": _bits,
}

_WRAPPING: dict[str, Callable[..., Bounds]] = {
    "wadd": _add,
    "wsub": _sub,
    "wmul": _mul,
    "wshl": lambda a, by: _shl(a, _count(by)),
    "ushr": lambda a, by: _shr(_unsigned(a), by),
    "udiv": lambda a, b: _floordiv(_unsigned(a), _unsigned(b)),
    "umod": lambda a, b: _mod(_unsigned(a), _unsigned(b)),
}


def bounds_of(op: str, operands: Sequence[Bounds]) -> Bounds:
    """The bounds of the result. They do not fit a word if it, or what it needs, may overflow."""
    if op in _ON_INTEGERS:
        low, high = _ON_INTEGERS[op](*operands)
    elif not all(map(fits, operands)):
        return UNBOUNDED
    elif op in _ON_WORDS:
        low, high = _ON_WORDS[op](*operands)
    elif op in _WRAPPING:
        result = _WRAPPING[op](*operands)
        return result if fits(result) else FULL
    else:
        return FULL
    if low >= INT_MIN and high <= INT_MAX:
        return low, high
    return (
        -_FAR if low < -_HORIZON else min(low, INT_MAX),
        _FAR if high > _HORIZON else max(high, INT_MIN),
    )


def widest(atom: Atom) -> Bounds:
    """What is known of an atom from itself alone."""
    if isinstance(atom, Const) and atom.kind is not Kind.FLOAT:
        return atom.bits, atom.bits
    return EITHER if atom.kind is Kind.BOOL else FULL


def bounds_assigned(statement: Statement, target: Var, of: Callable[[Atom], Bounds]) -> Bounds:
    """The bounds of what the statement gives to one of its targets."""
    match statement:
        case Let():
            return bounds_of(statement.op, [of(arg) for arg in statement.args])
        case Load():
            return _CELLS.get(statement.element, FULL)
        case For() | Lanes() if target is statement.index:
            return 0, max(clamp(of(statement.count))[1] - 1, 0)
    return widest(target)


def settled(body: Body) -> set[Var]:
    """The variables that are assigned once, and read only by what that assignment precedes."""
    seen: set[Var] = set()
    unsettled: set[Var] = set()
    visible: set[Var] = set()

    def visit(body: Body, own: list[Var]) -> None:
        for statement in body:
            unsettled.update([var for var in uses(statement) if var not in visible])
            results = targets(statement)
            for var in results:
                (unsettled if var in seen else seen).add(var)
            visible.update(results)
            for inner in bodies(statement):
                visit(inner, list(results))
            own += results
        visible.difference_update(own)

    visit(body, [])
    return seen - unsettled


def settled_lets(body: Body) -> dict[Atom, Let]:
    """The operations that give those variables their values."""
    lasting = settled(body)
    return {s.target: s for s in walk(body) if isinstance(s, Let) and s.target in lasting}


class Ranges:
    """Bounds that hold wherever a body reads a variable, in any lane that is active."""

    def __init__(self, body: Body) -> None:
        self._bounds: dict[Atom, Bounds] = {}
        known = settled(body)
        for statement in walk(body):
            for target in known.intersection(targets(statement)):
                self._bounds[target] = clamp(bounds_assigned(statement, target, self.of))

    def of(self, atom: Atom) -> Bounds:
        return self._bounds.get(atom) or widest(atom)
