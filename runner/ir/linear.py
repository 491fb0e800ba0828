"""An integer as a sum of multiples of other values, which shows how two addresses are related."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from runner.ir.nodes import Atom, Const, Let, Var

_DEEPEST = 8


class LinearSum(NamedTuple):
    multiples: frozenset[tuple[Var, int]]
    offset: int


def linear_sum(atom: Atom, lets: Mapping[Atom, Let]) -> LinearSum:
    """`lets` has the statements to look through, by the variable that each alone assigns."""
    factors: Counter[Var] = Counter()
    offset, work = 0, [(atom, 1, _DEEPEST)]
    while work:
        part, scale, depth = work.pop()
        match lets.get(part) if depth else None:
            case Let(_, "copy" | "within", (source, *_)):
                work.append((source, scale, depth - 1))
            case Let(_, "wadd" | "wsub" as op, (one, other)):
                work.append((one, scale, depth - 1))
                work.append((other, scale if op == "wadd" else -scale, depth - 1))
            case Let(_, "wmul", (one, Const(bits=factor))):
                work.append((one, scale * factor, depth - 1))
            case _ if isinstance(part, Const):
                offset += scale * part.bits
            case _ if isinstance(part, Var):
                factors[part] += scale
    return LinearSum(frozenset(pair for pair in factors.items() if pair[1]), offset)
