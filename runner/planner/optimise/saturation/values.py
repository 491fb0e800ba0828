"""The value that each variable has, and code for the values that are not there yet."""

from collections import Counter
from collections.abc import Iterable, Sequence

from runner.ir.nodes import Atom, Const, Let, Var
from runner.ir.primitives import LOUD
from runner.ir.ranges import FULL, Bounds
from runner.planner.optimise.saturation.classes import Computed, EClass
from runner.planner.optimise.saturation.extraction import RISKS, Derivation, Extraction
from runner.planner.optimise.saturation.order import assume, assume_checked
from runner.planner.optimise.saturation.placement import Placement
from runner.planner.optimise.saturation.search import Search
from runner.planner.optimise.saturation.survey import Survey


class Values:
    """The value of each variable. Each assignment makes a state variable a new, opaque leaf."""

    def __init__(
        self, search: Search, survey: Survey, placement: Placement, tally: Counter[str]
    ) -> None:
        self._search, self._graph = search, search.graph
        self._survey = survey
        self._placement = placement
        self._tally = tally
        self._values: dict[Atom, Computed] = {}
        self._last_fact = 0
        """How large the graph was when it last learnt from a test."""

    def of(self, atom: Atom) -> Computed:
        if isinstance(atom, Const):
            holder = self._graph.constant(atom).holder
            assert holder
            return holder
        if value := self._values.get(atom):
            return value
        return self.unknown(atom, self._survey.bounds(atom), self._placement.level_of_state(atom))

    def bounds(self, atom: Atom) -> Bounds:
        return self.of(atom).eclass.root.bounds

    def unknown(self, var: Var, bounds: Bounds, level: int) -> Computed:
        """Give the variable a value that equals no other."""
        leaf = self._graph.leaf(var.kind, bounds, level)
        leaf.holder = self._values[var] = Computed(var, leaf, level)
        return leaf.holder

    def assign(self, target: Var, value: Computed) -> None:
        if target in self._survey.state:
            self._placement.add(Let(target, "copy", (value.atom,)))
            self.unknown(target, value.eclass.root.bounds, self._placement.depth)
        elif value.atom in self._survey.state:
            self._emit(target, "copy", (value,), value.eclass.root)
        else:
            value.single_use &= value.atom is target
            self._values[target] = value

    def held(self, variables: Iterable[Var]) -> dict[Atom, Computed]:
        return {var: self._values[var] for var in variables if var in self._values}

    def forget(self, variables: Iterable[Var]) -> None:
        for var in variables:
            self._values.pop(var, None)

    def restore(self, held: dict[Atom, Computed]) -> None:
        self._values.update(held)

    def name_for(self, target: Var) -> Var:
        """A variable to hold the target's next value, which nothing will assign again."""
        return Var(target.kind) if target in self._survey.state else target

    def compute(self, let: Let) -> Computed:
        """The value of the operation, by the cheapest code."""
        graph, operands = self._graph, [self.of(arg) for arg in let.args]
        args, size = [graph.current(operand.eclass) for operand in operands], graph.size
        eclass = graph.add(let.op, args)
        if eclass.serial <= size:
            graph.revisit((let.op, tuple(args)), eclass)
        self._search.run()
        eclass = graph.current(eclass)
        if holder := self._holder(eclass):
            self._tally["replaced" if eclass.constant else "shared"] += 1
            return holder
        name, derivation = self.name_for(let.target), None
        if len(eclass.nodes) > 1:
            derivation = Extraction(self._placement, self._holder).cheaper(let.op, operands, eclass)
        if derivation is None:
            return self._emit(name, let.op, operands, eclass)
        self._tally["replaced"] += 1
        return self._emit(
            name, derivation.op, [self._follow(o) for o in derivation.operands], eclass
        )

    def decide(self, test: Computed) -> bool | None:
        """The outcome of a test, if it is certain here."""
        eclass = test.eclass.root
        if eclass.number is None and eclass.serial <= self._last_fact:
            for node in eclass.nodes:
                self._graph.revisit(node, eclass)
            self._search.run()
        number = eclass.root.number
        return None if number is None else bool(number)

    def learn(self, test: Computed, truth: bool) -> None:
        assume(self._graph, test.eclass, truth)
        self._last_fact = self._graph.size

    def learn_passed(self, failed: Computed) -> None:
        assume_checked(self._graph, failed.eclass, False)
        self._last_fact = self._graph.size

    def _holder(self, eclass: EClass) -> Computed | None:
        holder = eclass.holder
        return (
            holder
            if holder and (eclass.constant or self._values.get(holder.atom) is holder)
            else None
        )

    def _follow(self, derivation: Derivation | Computed) -> Computed:
        if isinstance(derivation, Computed):
            return derivation
        if holder := self._holder(derivation.eclass):
            return holder
        operands = [self._follow(operand) for operand in derivation.operands]
        return self._emit(Var(derivation.eclass.kind), derivation.op, operands, derivation.eclass)

    def _emit(self, target: Var, op: str, operands: Sequence[Computed], eclass: EClass) -> Computed:
        level = self._placement.level_of(op, operands)
        self._placement.add(Let(target, op, tuple([o.atom for o in operands])), level)
        if op in LOUD:
            self._graph.narrow(eclass, FULL)
        risk = 0 if eclass.fits else RISKS.get(op, 0) + sum([o.risk for o in operands])
        single_use = self._survey.uses.get(target, 1) == 1 and op not in LOUD
        value = self._values[target] = Computed(
            target, eclass, level, op, tuple(operands), risk, single_use
        )
        if not eclass.constant:
            self._graph.edit(eclass).holder = value
            eclass.level = level
        return value
