"""`if key in table: table[key]` looks the key up once, where no round changes the table."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from runner.ir.nodes import Access, Body, Let, Statement, Var
from runner.ir.plan import Round
from runner.ir.walk import assignment_counts, map_bodies, uses, written


def share_lookups(round_: Round) -> Round:
    changed, counts = written(round_.body), assignment_counts(round_.body)

    def is_settled(var: Var) -> bool:
        return counts[var] == (var not in round_.given)

    def shared(body: Body, known: dict[Hashable, Var]) -> Iterator[Statement]:
        for statement in body:
            match statement:
                case Access((target,), "find", space, args) if space not in changed and all(
                    map(is_settled, (target, *uses(statement)))
                ):
                    first = known.setdefault((space, args), target)
                    yield statement if first is target else Let(target, "copy", (first,))
                case _:
                    yield map_bodies(statement, lambda inner: tuple(shared(inner, dict(known))))

    return replace(round_, body=tuple(shared(round_.body, {})))
