"""Cells that are stored only when they pass a test, which they never pass again once they fail it.

That holds for `if depth[k] < 0: depth[k] = ...`, since a cell that fails is left alone, and for
`if e > top[k]: top[k] = e`, since cells only rise. So a round that fails on an older value of its
cell has nothing to do. The others are recorded, and the merge asks again, in order.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from runner.ir.builder import Builder
from runner.ir.layout import LOSSLESS_ELEMENTS
from runner.ir.nodes import Atom, Body, For, If, Let, Load, Loop, Region, Statement, Store, Var
from runner.ir.walk import (
    all_bodies,
    assigned,
    clone,
    escapes,
    fresh_names,
    map_bodies,
    spaces_written,
    targets,
    used,
    uses,
    walk,
)
from runner.roles import extremes, filters
from runner.roles.cut import Role, RoundCut


class _Guard(NamedTuple):
    load: Load
    steps: tuple[Let, ...]
    """The operations that lead from the cell's value to the test."""
    branch: If
    store: Store

    @property
    def question(self) -> tuple[Load | Let, ...]:
        return self.load, *self.steps


def _claim(cut: RoundCut) -> None:
    for region in sorted(cut.changes.regions):
        if region.space in cut.changes.whole:
            continue
        guards = [guard for body in all_bodies(cut.body) for guard in _guards(cut, body, region)]
        stores = [s for s in walk(cut.body) if isinstance(s, Store) and s.region == region]
        rules = {_rule(cut, guard) for guard in guards}
        if len(guards) != len(stores) or len(rules) != 1 or not _is_all_guarded(cut, guards):
            continue
        if rule := rules.pop():
            staging = cut.stage()
            if early := [guard for guard in guards if _given(guard).isdisjoint(staging.variables)]:
                cut.body = tuple(_asked_early(cut, cut.body, early))
                cut.note(region.space, rule[0])


def _is_all_guarded(cut: RoundCut, guards: list[_Guard]) -> bool:
    """Whether all stores are guarded. An early test is no use if the round is recorded anyway."""
    guarded = set(map(id, walk(guard.branch for guard in guards)))
    changes = (s for s in walk(cut.body) if spaces_written(s) and cut.changes.reach(s))
    return guarded.issuperset(map(id, changes))


def _guards(cut: RoundCut, body: Body, region: Region) -> Iterator[_Guard]:
    for at, load in enumerate(body):
        if isinstance(load, Load) and load.region == region:
            reached, steps = {load.target}, list[Let]()
            for end, statement in enumerate(body[at + 1 :], at + 2):
                if isinstance(statement, If) and statement.test in reached:
                    if store := _only_store(cut, load, steps, body[at:end]):
                        yield _Guard(load, tuple(steps), statement, store)
                    break
                if isinstance(statement, Let) and not reached.isdisjoint(statement.args):
                    reached.add(statement.target)
                    steps.append(statement)


def _only_store(cut: RoundCut, load: Load, steps: list[Let], stretch: Body) -> Store | None:
    """The one store that the branch at the stretch's end guards, if nothing else needs the load."""
    branch, inside = stretch[-1], walk(stretch)
    stores = [s for s in inside if isinstance(s, Store) and s.region == load.region]
    assert isinstance(branch, If)
    if len(stores) != 1 or (branch.then and branch.orelse):
        return None
    (store,), values = stores, assigned((load, *steps))
    asking = set(map(id, (*steps, *walk((branch,)))))
    repeated = {id(s) for loop in inside if isinstance(loop, (Loop, For)) for s in walk((loop,))}
    question = [(n, s) for n, s in enumerate(stretch) if not values.isdisjoint(targets(s))]
    holds = (
        id(store) in asking - repeated
        and not escapes(stretch[:-1])
        and (store.address, store.element) == (load.address, load.element)
        and all(assigned(stretch[n + 1 :]).isdisjoint(uses(s)) for n, s in question)
        and all(len(cut.writers[var]) == 1 and var not in cut.crossing for var in values)
        and all(id(reader) in asking for var in values for reader in cut.readers[var])
    )
    return store if holds else None


def _given(guard: _Guard) -> set[Var]:
    """The variables that the test needs besides the cell."""
    return used(guard.question) - assigned(guard.question)


def _rule(cut: RoundCut, guard: _Guard) -> tuple[Role, Hashable] | None:
    """The role to report, and what all the guards of a region must have in common."""
    load, steps, branch, store = guard
    match steps:
        case (Let(_, "lt" | "le", args),) if (
            branch.then
            and set(args) == {load.target, store.value}
            and load.element in LOSSLESS_ELEMENTS
        ):
            return extremes.ROLE, (load.element, args.index(load.target))
    numbers: dict[Atom, int] = {s.target: n for n, s in enumerate(guard.question)}
    test = [(s.op, *(numbers.get(arg, _source(cut, arg)) for arg in s.args)) for s in steps]
    others = {arg for _, *args in test for arg in args if isinstance(arg, Var)}
    if cut.index in others or any(cut.writers[var] for var in others):
        return None
    return filters.ROLE, (load.element, *test, numbers[branch.test], bool(branch.then))


def _source(cut: RoundCut, atom: Atom) -> Atom:
    match cut.writers[atom] if isinstance(atom, Var) and atom not in cut.crossing else []:
        case [Let(_, "copy" | "within", (source, *_))]:
            return _source(cut, source)
    return atom


def _asked_early(cut: RoundCut, body: Body, guards: list[_Guard]) -> Iterator[Statement]:
    moved = {id(s) for guard in guards for s in guard.question}
    for old in body:
        new = map_bodies(old, lambda inner: tuple(_asked_early(cut, inner, guards)))
        if guard := next((guard for guard in guards if guard.branch is old), None):
            b, question = Builder(), guard.question
            names = fresh_names(assigned(question))
            b.add(*clone(question, names))
            answer = b.term(names[uses(old)[0]])
            with b.when(answer if guard.branch.then else ~answer):
                b.add(*question, new)
            cut.stale.add(names[guard.load.target])
            cut.kept_late.add(guard.load.target)
            yield from b.body
        elif id(old) not in moved:
            yield new


ROLE = Role(None, claim_in_batches=_claim, claim_in_lanes=_claim)
"""The report shows such cells as a filter or as a best so far."""
