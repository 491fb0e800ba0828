"""Nests in which each round plainly uses the row of a round near it, so that no proof could hold.

Knowing that spares the compiler the lanes and the strips that would never run.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import product

from runner.ir.nodes import Atom, Const, For, Let, Load, Store, Var
from runner.ir.primitives import SIGNS, WRAPPING
from runner.ir.ranges import settled_lets
from runner.ir.walk import walk

_DEEPEST, _NEAR = 10, (-2, -1, 1, 2)

_Polynomial = Counter[tuple[Var, ...]]
"""The factor of each product of variables."""


def uses_a_neighbours_row(loop: For) -> bool:
    lets = settled_lets(loop.body)
    inner = (each for each in walk(loop.body) if isinstance(each, For))
    found = [s for each in inner for s in each.body if isinstance(s, (Load, Store))]
    addresses = [(access, _expanded(access.address, lets, _DEEPEST)) for access in found]
    for store, written in (pair for pair in addresses if isinstance(pair[0], Store)):
        row = {_without(term, loop.index): n for term, n in written.items() if loop.index in term}
        for (access, touched), rounds in product(addresses, _NEAR):
            rest = touched.copy()
            rest.subtract(written)
            rest.subtract({term: rounds * factor for term, factor in row.items()})
            is_beside = not any(term and factor for term, factor in rest.items())
            if access.region == store.region and any(row) and is_beside:
                return True
    return False


def _without(term: tuple[Var, ...], var: Var) -> tuple[Var, ...]:
    return tuple(other for other in term if other is not var)


def _expanded(atom: Atom, lets: Mapping[Atom, Let], depth: int) -> _Polynomial:
    result = _Polynomial()
    match lets.get(atom) if depth else None:
        case Let(_, "copy" | "within", (source, *_)):
            return _expanded(source, lets, depth - 1)
        case Let(_, op, args) if op in SIGNS:
            result, other = (_expanded(arg, lets, depth - 1) for arg in args)
            result.update({term: SIGNS[op] * factor for term, factor in other.items()})
        case Let(_, op, args) if WRAPPING.get(op) == "wmul":
            for one, two in product(*(_expanded(arg, lets, depth - 1).items() for arg in args)):
                result[tuple(sorted(one[0] + two[0]))] += one[1] * two[1]
        case _ if isinstance(atom, Const):
            result[()] = atom.bits
        case _ if isinstance(atom, Var):
            result[atom,] = 1
    return result
