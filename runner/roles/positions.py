"""`d[k] += e` and the like, on a table that only grows: a key keeps the position it was given.

So the key is looked up side by side, and again in order only if it was absent then.
"""

from collections.abc import Hashable, Iterator

from runner.ir.builder import Builder
from runner.ir.nodes import Access, Body, Kind, Statement, Var
from runner.ir.walk import map_bodies, uses
from runner.roles.cut import Role, RoundCut


def _claim(cut: RoundCut) -> None:
    staging = cut.stage()

    def is_settled(var: Var) -> bool:
        return len(cut.writers[var]) <= 1 and var not in cut.crossing | staging.variables

    def asked_early(body: Body, known: dict[Hashable, Var]) -> Iterator[Statement]:
        for old in body:
            match old:
                case Access((target,), "find", space, args) if (
                    staging.is_late(old)
                    and not cut.spaces[space].order_is_lost
                    and all(map(is_settled, uses(old)))
                    and ((space, args) in known or not staging.is_inside_late(old))
                    and space not in filtered
                ):
                    b = Builder()
                    if (space, args) not in known:
                        known[space, args] = stale = Var(Kind.INT, "maybe")
                        b.add(Access((stale,), "find", space, args, writes=False))
                        cut.stale.add(stale)
                        cut.note(space, ROLE)
                    b.term(target).set(known[space, args])
                    with b.when(b.term(target) < 0):
                        b.add(old)
                    yield from b.body
                case _:
                    yield map_bodies(old, lambda inner: tuple(asked_early(inner, dict(known))))

    filtered = {s.space for var in cut.stale for s in cut.writers[var] if isinstance(s, Access)}
    cut.body = tuple(asked_early(cut.body, {}))


ROLE = Role("position", claim_in_batches=_claim, claim_in_lanes=_claim)
