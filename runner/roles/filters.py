"""`if key not in seen: ...`, where a key that is present ends the matter.

Unless its order is lost a table only grows, so "present" in an older copy is still true.
Only rounds whose key was absent are recorded, and the merge asks again, in order.
"""

from runner.ir.builder import Builder
from runner.ir.nodes import Access, Atom, Body, Const, If, Let, Statement, Var
from runner.ir.primitives import fold
from runner.ir.walk import assigned, map_bodies, uses, written
from runner.roles.cut import Role, RoundCut
from runner.roles.staging import Staging

_SIGN_TESTS = ("lt", "le", "not", "copy")


def _claim(cut: RoundCut) -> None:
    cut.body = _guarded(cut, cut.stage(), cut.body)


def _guarded(cut: RoundCut, staging: Staging, body: Body) -> Body:
    result = list(body)
    for find in body:
        if (
            isinstance(find, Access)
            and find.op == "find"
            and not cut.spaces[find.space].order_is_lost
            and cut.changes.reach(find)
            and staging.variables.isdisjoint(uses(find))
            and (asking := _asking(cut, find, result))
        ):
            b = Builder()
            stale = Var(find.targets[0].kind, "maybe")
            b.add(Access((stale,), "find", find.space, find.args, writes=False))
            with b.when(b.term(stale) < 0):
                b.add(*asking)
            result = [
                new
                for old in result
                for new in (b.body if old is asking[-1] else () if _among(old, asking) else (old,))
            ]
            cut.stale.add(stale)
            cut.note(find.space, ROLE)
    early = {id(s) for s in body if not staging.is_late(s)}
    return tuple(
        map_bodies(s, lambda inner: _guarded(cut, staging, inner)) if id(s) in early else s
        for s in result
    )


def _among(statement: Statement, others: list[Statement]) -> bool:
    return any(statement is other for other in others)


def _asking(cut: RoundCut, find: Access, body: list[Statement]) -> list[Statement]:
    """The statements from the lookup to its `if`, provided that a present key does nothing."""
    chain: list[Statement] = [find]
    var = find.targets[0]
    if_present: dict[Atom, Atom | None] = {var: Const.of(0)}
    if_far: dict[Atom, Atom | None] = {var: Const.of(2**40)}
    while len(cut.readers[var]) == len(cut.writers[var]) == 1 and var not in cut.crossing:
        chain.append(reader := cut.readers[var][0])
        if not _among(reader, body):
            break
        if isinstance(reader, If):
            answer = if_present[var]
            if not isinstance(answer, Const) or (reader.then if answer.bits else reader.orelse):
                break
            first, last = (next(n for n, s in enumerate(body) if s is e) for e in (find, reader))
            between = body[first + 1 : last]
            moved = find.space in written(between) or assigned(between) & set(uses(find))
            return chain if answer == if_far[var] and first < last and not moved else []
        if not isinstance(reader, Let) or reader.op not in _SIGN_TESTS:
            break
        var = reader.target
        for known in (if_present, if_far):
            known[var] = fold(reader.op, [known.get(arg) or arg for arg in reader.args])
    return []


ROLE = Role("filter", claim_in_batches=_claim, claim_in_lanes=_claim, is_selective=True)
