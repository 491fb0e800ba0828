"""A branch on the data whose two arms store to one cell becomes a choice between two values.

A processor cannot predict such a branch, which is the heart of many dynamic programs. Both arms
now run in every round, so the plan hopes that their indexes stay in bounds and their sums fit.
Arms that cannot both run stay, and share one store.
"""

from collections.abc import Iterable
from dataclasses import replace

from runner.ir.builder import Builder
from runner.ir.linear import linear_sum
from runner.ir.nodes import Atom, Body, Check, Const, If, Kind, Let, Load, Statement, Store, Var
from runner.ir.overflow import wrapped
from runner.ir.plan import Round
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.ranges import settled, settled_lets
from runner.ir.stops import Stop
from runner.ir.walk import assigned, bodies, derived, operands, rewrite, substitute, walk, weight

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
        repeats: dict[Var, Atom] = {}
        _find_repeats(body, self._lasting, {}, repeats)
        self._steady |= {var: Let(var, "copy", (first,)) for var, first in repeats.items()}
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
            case If(_, (*_, Store() as one), (*_, Store() as other)):
                return self._with_one_store(branch, one, other)
        return (branch,)

    def _with_one_store(self, branch: If, one: Store, other: Store) -> Body:
        """Lanes are spared two stores under masks, even if the arms must stay."""
        arms, inside = branch.then + branch.orelse, assigned((branch,))
        lets = self._steady | {
            s.target: s for s in arms if isinstance(s, Let) and s.target in self._lasting
        }
        cell, *others = {(s.region, s.element, linear_sum(s.address, lets)) for s in (one, other)}
        multiples, offset = cell[2]
        if others or any(var in inside for var, _ in multiples):
            return (branch,)
        b, value, work = Builder(), Var(one.value.kind), branch.then[:-1] + branch.orelse[:-1]
        if weight(work) <= _HEAVIEST_ARMS and inside <= self._lasting and all(map(_is_light, work)):
            # Whichever arm is taken has made sure of the cell, and neither reads another.
            b.add(*rewrite(rewrite(work, _unpromised), _unguarded))
            b.term(value).set(b.term(branch.test).choose(one.value, other.value))
        else:
            then, orelse = (
                (*arm[:-1], Let(value, "copy", (store.value,)))
                for arm, store in ((branch.then, one), (branch.orelse, other))
            )
            b.add(If(branch.test, then, orelse))
        address = b.term(offset)
        for var, factor in sorted(multiples):
            address += b.term(var) * factor
        return *b.body, Store(one.region, address.atom, value, one.element)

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


def _is_light(statement: Statement) -> bool:
    if isinstance(statement, Let):
        known = PRIMITIVES[statement.op]
        is_total = known.manner is Manner.PLAIN or statement.op in _CHECKED_SUMS
        return is_total and known.cost <= _DEAREST_OPERATION
    return isinstance(statement, Check) and statement.stop in (Stop.INDEX, Stop.UNGUARDED)


def _unpromised(statement: Statement) -> Body:
    """A promise may have rested on the test."""
    match statement:
        case Let(target, "within", (source, *_)):
            return (Let(target, "copy", (source,)),)
    return (statement,)


def _find_repeats(
    body: Body, lasting: set[Var], known: dict[tuple[Atom | str, ...], Var], found: dict[Var, Atom]
) -> None:
    """For each product or sum that an earlier variable still holds, that variable."""
    for statement in body:
        if changed := assigned((statement,)) - lasting:
            known = {key: var for key, var in known.items() if changed.isdisjoint(key)}
        if (
            isinstance(statement, Let)
            and statement.target in lasting
            and statement.op in ("wadd", "wmul")
        ):
            key = statement.op, *operands(substitute(statement, found))
            if (first := known.setdefault(key, statement.target)) is not statement.target:
                found[statement.target] = first
        for inner in bodies(statement):
            _find_repeats(inner, lasting, dict(known), found)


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
