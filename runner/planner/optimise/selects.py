"""A branch on the data whose two arms store to one cell becomes a choice between two values.

A processor cannot predict such a branch, which is the heart of many dynamic programs. Both arms
now run in every round, so the plan hopes that their indexes stay in bounds and their sums fit.
"""

from collections.abc import Iterable
from dataclasses import replace

from runner.ir.builder import Builder
from runner.ir.linear import linear_sum
from runner.ir.nodes import Atom, Body, Check, Const, If, Kind, Let, Load, Statement, Store
from runner.ir.overflow import wrapped
from runner.ir.plan import Round
from runner.ir.primitives import PRIMITIVES
from runner.ir.ranges import settled, settled_lets
from runner.ir.stops import Stop
from runner.ir.walk import assigned, derived, operands, rewrite, walk, weight

_HEAVIEST_ARMS, _DEAREST_OPERATION = 40, 3
_CHECKED_SUMS = ("add", "add!", "sub", "sub!")


def choose_values(round_: Round) -> Round:
    return replace(round_, body=rewrite(round_.body, _Selector(round_).changed))


class _Selector:
    def __init__(self, round_: Round) -> None:
        self._body = body = round_.body
        self._lasting, self._lets = settled(body).difference(round_.given), settled_lets(body)
        unsettled = assigned(body) - self._lasting
        self._steady = {t: let for t, let in self._lets.items() if unsettled.isdisjoint(let.args)}
        """The operations whose operands are the same wherever their results are read."""
        self._tests = {operands(s)[0] for s in walk(body) if isinstance(s, (If, Check))}
        loads = (s for s in walk(body) if isinstance(s, Load) and s.region.part != "header")
        self._cells: set[Atom] = {load.target for load in loads if load.target in self._lasting}

    def changed(self, branch: Statement) -> Iterable[Statement]:
        match branch:
            case If(test, (*then, Store() as one), (*orelse, Store() as other)) if (
                self._may_run_both(test, arms := (*then, *orelse))
                and self._is_same_cell(one, other, arms)
            ):
                b = Builder()
                b.add(*rewrite(arms, _unguarded))
                value = b.term(test).choose(one.value, other.value)
                return *b.body, replace(one, value=value.atom)
        return (branch,)

    def _is_same_cell(self, one: Store, other: Store, arms: Body) -> bool:
        lets = self._steady | {s.target: s for s in arms if isinstance(s, Let)}
        return len({(s.region, s.element, linear_sum(s.address, lets)) for s in (one, other)}) == 1

    def _may_run_both(self, test: Atom, arms: Body) -> bool:
        """The test must tell nothing about an address, or it might have made a check needless."""
        let = self._lets.get(test)
        if not (let and let.op in ("eq", "ne", "lt", "le") and assigned(arms) <= self._lasting):
            return False
        told = derived({arg for arg in let.args if not isinstance(arg, Const)}, self._body)
        # Another test of the same integers might have related them to an index.
        is_alone = self._cells.issuperset(let.args) and told & self._tests == {test}
        if let.args[0].kind is not Kind.FLOAT and not is_alone:
            return False

        def is_harmless(statement: Statement) -> bool:
            match statement:
                case Let(target, op):
                    is_promise = op == "within" and target in told
                    return PRIMITIVES[op].cost <= _DEAREST_OPERATION and not is_promise
                case Load(_, _, address):
                    return address not in told
                case Check(failed, Stop.INDEX):
                    return failed not in told
            return False

        return weight(arms) <= _HEAVIEST_ARMS and all(map(is_harmless, arms))


def _unguarded(statement: Statement) -> Body:
    """Whatever may stop an arm that is not taken breaks the hope, and so does it only once."""
    b = Builder()
    match statement:
        case Check():
            b.add(replace(statement, stop=Stop.UNGUARDED))
        case Let(target, op, (one, other)) if op in _CHECKED_SUMS:
            result, overflows = wrapped(b, op, one, other)
            b.check(overflows, Stop.UNGUARDED)
            b.term(target).set(result)
        case _:
            b.add(statement)
    return b.body
