"""One round of the planned loop itself, with what goes into it and what comes out."""

import ast
from collections.abc import Mapping
from dataclasses import replace

from runner.ir.header import ALLOWANCE, HEADER
from runner.ir.nodes import Kind, Var
from runner.ir.plan import Input, Output, Round, Step
from runner.ir.stops import Stop
from runner.ir.types import Number, is_data, spaces_in
from runner.ir.walk import size
from runner.ops.spaces import Spaces, Unsupported
from runner.ops.values import MOST_ITEMS
from runner.planner.draft import Lowered, Planning
from runner.planner.inputs.entry import Entry
from runner.planner.inputs.type_finder import NeedsRecords
from runner.planner.lowering import expressions, loops
from runner.planner.lowering.assignments import assign
from runner.planner.lowering.captures import with_functions
from runner.planner.lowering.knowledge import Assigned, Carried, Knowledge
from runner.planner.lowering.library_calls import refuse_library_calls
from runner.planner.lowering.names import bound_names, exposed_names
from runner.planner.lowering.recipes import walk_at
from runner.planner.lowering.services import FullLowering
from runner.planner.lowering.state import BodyTooLarge, Jumps
from runner.planner.lowering.variables import Binding, Bound, LexicalScope, Name
from runner.reasons import Reason, Why
from runner.source import ITERABLE, MADE, LoopSource

_MOST_ATTEMPTS = 60
_MOST_OPERATIONS = 10_000
"""The most IR statements. The later passes take about a second for every two thousand."""


def lower(loop: LoopSource, planning: Planning) -> Lowered:
    """Raises Unsupported if no round can be finished without Python."""
    sources, names, assumptions = planning.sources, planning.names, planning.assumptions
    refuse_library_calls(loop, sources, names)
    # Whether a dict or an object is best held as a record shows only in how the loop uses it.
    found: list[Lowered] = []
    refusals: list[Reason] = []
    for records in (True, False):
        spaces = Spaces()
        entry = Entry(names, spaces, specialise=assumptions.specialise, records=records)
        try:
            found.append(_settle(Knowledge(loop, sources, assumptions, spaces, entry), names))
        except Unsupported as refusal:
            if entry.types.held != {dict}:
                refusals.append(refusal.reason)
        finally:
            entry.types.let_go()
        if not entry.types.held or (found and not found[0].exits):
            break
    if not found:
        raise Unsupported(refusals[0])
    return min(found, key=lambda lowered: len(lowered.exits))


def _settle(knowledge: Knowledge, names: Mapping[str, object]) -> Lowered:
    loop, entry = knowledge.loop, knowledge.entry
    node = loop.node
    head = node.target if isinstance(node, ast.For) else node.test
    top = LexicalScope((), loop.file, frozenset(bound_names([head, *node.body])), None)
    knowledge.carried |= _only_updated(node) & top.names & names.keys()
    # Python may read a variable after the loop, or in a round that it replays.
    first = ast.Assign([head], ast.Constant(None)) if isinstance(node, ast.For) else head
    unread = loop.unobserved - exposed_names([first, *node.body], set())
    for _ in range(_MOST_ATTEMPTS):
        revision = knowledge.revision
        entry.inputs.clear()
        try:
            lowering = _RoundAttempt(knowledge, top, unread)
        except Carried as carried:
            knowledge.carried.add(str(carried))
            knowledge.forget_variables()
        except Assigned as assigned:
            top = replace(top, names=top.names | {str(assigned)})
            knowledge.forget_variables()
        except NeedsRecords:
            knowledge.forget_variables()
        except BodyTooLarge as measure:
            raise Unsupported(Why.LARGE_BODY(measure)) from None
        else:
            if knowledge.revision == revision:
                return lowering.result()
    raise Unsupported(Why.UNSETTLED())


def _only_updated(node: ast.For | ast.While) -> set[str]:
    """The names that only `+=` and its like assign. They are sure to be carried across rounds."""
    inside = [n for statement in node.body for n in ast.walk(statement)]
    updated = {n.target for n in inside if isinstance(n, ast.AugAssign)}
    stored = {n for n in ast.walk(node) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
    return {n.id for n in stored & updated} - {n.id for n in stored - updated}


class _RoundAttempt:
    def __init__(self, knowledge: Knowledge, top: LexicalScope, unread: frozenset[str]) -> None:
        self._b = b = FullLowering(knowledge, top)
        self._unread = unread
        self._index = Var(Kind.INT, "round")
        self._budget = Var(Kind.INT, "budget") if knowledge.assumptions.budgeted else None
        self._obstacle: Reason | None = None
        self._ends_itself = True
        with b.into([]):
            self._begin()
        with b.target("end", "continue") as end, b.or_python():
            b.jumps = Jumps(next_round=end)
            self._round(knowledge.loop.node)
        self._finishes = b.variables.now is not None
        if self._finishes:
            self._end()

    def _begin(self) -> None:
        b = self._b
        for text in sorted(b.knowledge.carried):
            b.variables.bindings[Name(b.top, text)] = Binding(
                b.entry.type_at((Step("name", text),))
            )
        b.variables.arrive("start")
        b.variables.resume("start")
        self._carried = dict(b.variables.bindings)

    def _round(self, node: ast.For | ast.While) -> None:
        b = self._b
        b.spent.set(0)
        if isinstance(node, ast.For):
            walk = walk_at(b, (Step("name", ITERABLE),))
            at = b.op("within", self._index, 0, MOST_ITEMS)
            self._ends_itself = loops.may_resize(b, walk)
            if self._ends_itself:
                b.check(at >= walk.length(), Stop.OVER)
            assign(b, node.target, walk.item(at))
        else:
            b.check(~expressions.test(b, node.test), Stop.OVER)
        b.spend(1)
        b.suite(node.body)

    def _end(self) -> None:
        b = self._b
        if self._budget:
            b.term(self._budget).set(b.spent + self._budget)
            b.check(b.term(self._budget) > ALLOWANCE)
        for name, binding in b.variables.bindings.items():
            if name not in self._carried and name.text not in self._unread:
                self._make_output(name, binding)
        b.variables.now = {name: b.variables.bindings[name] for name in self._carried}
        b.variables.arrive("start")

    def _make_output(self, name: Name, binding: Binding) -> None:
        b, type_ = self._b, binding.type
        if isinstance(type_, Reason):
            self._obstacle = type_._replace(why=Why.MIXED_AFTERWARDS)
            return
        if not is_data(type_, arrays=True):
            self._obstacle = Why.READ_AFTERWARDS(name.text, type_)
            return
        if binding.bound is not Bound.SURELY:
            self._share(spaces_in(type_))
        if name.text in b.knowledge.occasional:
            return
        if binding.bound is Bound.MAYBE:
            # The output is set at each assignment, so other rounds do not depend on it.
            b.knowledge.occasional[name.text] = type_
            b.knowledge.join_points.revision += 1
        with b.when(binding.bound is Bound.SURELY or b.variables.is_bound(name)):
            b.set_output(name.text, b.variables.read(name))

    def _share(self, spaces: list[int]) -> None:
        """Mark the spaces, and all that they hold, as reachable by later rounds."""
        for number in spaces:
            if (space := self._b.spaces[number]).private:
                self._b.spaces.note(number, private=False)
                self._share(spaces_in(space.item))

    def _check_running_ahead(self) -> None:
        """Refuse if rounds that the consumer would never have asked for could leave a trace."""
        b = self._b
        (number,) = spaces_in(b.entry.inputs[(Step("name", MADE),)].type)
        made = b.spaces[number]
        written = {space.name for space in b.spaces.all() if space.written and not space.private}
        written.discard(made.name)
        may_end_early = b.exits or not isinstance(made.item, Number)
        if written and (may_end_early or b.knowledge.loop.makes_keys):
            raise Unsupported(Why.RUNS_AHEAD(min(written)))

    def _check_order_is_unseen(self, outputs: list[Output]) -> None:
        spaces = self._b.spaces.all()
        seen = {number for number, space in enumerate(spaces) if not space.private}
        work = [number for output in outputs for number in spaces_in(output.type)]
        while work:
            if (number := work.pop()) not in seen:
                seen.add(number)
                work += spaces_in(spaces[number].item)
        for space in (spaces[number] for number in sorted(seen)):
            if space.order_is_lost:
                raise Unsupported(Why.ORDER_LOST(space.name))

    def result(self) -> Lowered:
        b = self._b
        if not self._finishes or self._obstacle:
            raise Unsupported(self._obstacle or (b.exits[-1] if b.exits else Why.ONE_ROUND()))
        b.entry.fix_classes()
        inputs, outputs = list(b.entry.inputs.values()), list(b.outputs.values())
        for name, (type_, _, _) in self._carried.items():
            if isinstance(type_, Reason):
                raise Unsupported(type_)
            if not is_data(type_, arrays=True):
                raise Unsupported(Why.READ_AFTERWARDS(name.text, type_))
            slots = b.variables.slots(name, type_)
            inputs.append(Input((Step("name", name.text),), type_, slots))
            outputs.append(Output(name.text, type_, slots, None))
            self._share(spaces_in(type_))
        for space in b.spaces.all():
            if not space.private:
                self._share(spaces_in(space.item))
        if b.knowledge.loop.runs_ahead:
            self._check_running_ahead()
        self._check_order_is_unseen(outputs)
        results = [slot for o in outputs for slot in (*o.slots, o.assigned) if slot]
        results += filter(None, [self._budget])
        given = dict.fromkeys([*HEADER, *(s for i in inputs for s in i.slots), *results])
        round_ = Round(self._index, b.body, tuple(given), frozenset(results))
        round_ = with_functions(round_, b.functions)
        if size(round_.body) + sum(size(f.body) for f in round_.functions) > _MOST_OPERATIONS:
            raise Unsupported(Why.LARGE_BODY(f"over {_MOST_OPERATIONS} operations"))
        exits = tuple(dict.fromkeys(b.exits))
        ends = tuple(inputs), b.new_globals.in_order(outputs)
        return Lowered(round_, *ends, b.spaces.all(), self._budget, exits, self._ends_itself)
