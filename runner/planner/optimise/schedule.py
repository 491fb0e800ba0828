"""Orders statements: a pure one goes to its first use, and a slow one starts early."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from runner.ir.nodes import TRUE, Access, Body, Call, Check, If, Let, Load, Statement, Store, Var
from runner.ir.plan import Round
from runner.ir.primitives import PRIMITIVES, Manner
from runner.ir.ranges import settled
from runner.ir.walk import (
    bodies,
    has_effect,
    map_bodies,
    spaces_touched,
    spaces_written,
    targets,
    uses,
    walk,
)

SLOW = 8
"""The cost from which an operation is worth starting early."""
REGISTERS = 12
"""How many values a run may keep alive before it stops starting work early."""

Resource = Var | int
"""A variable, or the memory of a space."""


def schedule(round_: Round) -> Round:
    """Schedule a round that has no lanes yet, and its functions."""
    functions = tuple(
        replace(f, body=_schedule(f.body, settled(f.body).difference(f.params, f.results)))
        for f in round_.functions
    )
    movable = settled(round_.body).difference(round_.given)
    return replace(round_, body=_schedule(round_.body, movable), functions=functions)


def _schedule(body: Body, movable: set[Var]) -> Body:
    result: list[Statement] = []
    for straight, group in groupby(_sink(body, movable), _is_straight):
        if straight:
            result += _ListScheduler(list(group)).ordered()
        else:
            result += (map_bodies(s, lambda inner: _schedule(inner, movable)) for s in group)
    return tuple(result)


def _is_straight(statement: Statement) -> bool:
    if isinstance(statement, Check):
        return statement.failed != TRUE
    return isinstance(statement, (Let, Load, Store, Access, Call))


def _reads(statement: Statement) -> Sequence[Resource]:
    if isinstance(statement, Let):
        return uses(statement)
    return (*uses(statement), *sorted(spaces_touched(statement)))


def _writes(statement: Statement) -> Sequence[Resource]:
    if isinstance(statement, Let):
        return (statement.target,)
    return (*targets(statement), *sorted(spaces_written(statement)))


class _Spot(NamedTuple):
    """Just before the statement at a position, or at the start of one of its arms."""

    position: int
    arm: int | None = None


def _sink(body: Body, movable: set[Var]) -> Iterator[Statement]:
    """Move pure statements down to their first use, and into an arm if only that needs them."""
    needed: dict[Resource, _Spot] = {}
    overwritten: dict[Resource, int] = {}
    arrivals: defaultdict[_Spot, list[Statement]] = defaultdict(list)

    def need(resources: Sequence[Resource], spot: _Spot) -> None:
        for resource in resources:
            other = needed.setdefault(resource, spot)
            if other != spot:
                needed[resource] = _Spot(min(spot.position, other.position))

    for position in reversed(range(len(body))):
        statement, spot = body[position], _Spot(position)
        reads = _reads(statement)
        pure = isinstance(statement, (Let, Load)) and not has_effect(statement)
        if pure and (target := targets(statement)[0]) in movable and target in needed:
            last = min([overwritten.get(read, len(body)) for read in reads], default=len(body))
            spot = needed[target] if needed[target].position <= last else _Spot(last)
        else:
            overwritten.update(dict.fromkeys(_writes(statement), position))
        arrivals[spot].append(statement)
        need(reads, spot)
        for arm, inner in enumerate(bodies(statement)):
            inside = _Spot(position, arm) if isinstance(statement, If) else spot
            for nested in walk(inner):
                need(uses(nested), inside)
                overwritten.update(dict.fromkeys(_writes(nested), position))

    for position, statement in enumerate(body):
        for arrival in reversed(arrivals.get(_Spot(position), ())):
            if arrival is statement and isinstance(statement, If):
                then, orelse = (arrivals[_Spot(position, arm)][::-1] for arm in (0, 1))
                yield If(statement.test, (*then, *statement.then), (*orelse, *statement.orelse))
            else:
                yield arrival


def _latency(statement: Statement) -> int:
    """The cycles that other work can overlap. A call has none, as it spills the registers."""
    if not isinstance(statement, Let):
        return 0
    primitive = PRIMITIVES[statement.op]
    return primitive.cost if primitive.cost >= SLOW and primitive.manner is not Manner.LIBM else 0


class _ListScheduler:
    """List scheduling of statements that run one after another."""

    def __init__(self, statements: list[Statement]) -> None:
        self._statements = statements

    def ordered(self) -> list[Statement]:
        """Put first what leads to slow operations, while registers last. Keep the rest in order."""
        statements = self._statements
        urgency = [_latency(statement) for statement in statements]
        if not any(urgency):
            return statements
        followers = self._followers()
        for position in reversed(range(len(statements))):
            urgency[position] += max([urgency[later] for later in followers[position]], default=0)
        waiting = Counter(later for laters in followers for later in laters)
        ready = sorted((-urgency[p], p) for p in range(len(statements)) if not waiting[p])
        unread = Counter(var for statement in statements for var in uses(statement))
        alive: set[Var] = set()
        done: dict[int, Statement] = {}
        # The given order is a valid one, so the first statement that is not done is ready.
        first = 0
        while first < len(statements):
            position = heapq.heappop(ready)[1] if len(alive) < REGISTERS else first
            if position in done:
                continue
            statement = done[position] = statements[position]
            for var in uses(statement):
                unread[var] -= 1
                if not unread[var]:
                    alive.discard(var)
            alive.update(var for var in targets(statement) if unread[var])
            for later in followers[position]:
                waiting[later] -= 1
                if not waiting[later]:
                    heapq.heappush(ready, (-urgency[later], later))
            while first in done:
                first += 1
        return list(done.values())

    def _followers(self) -> list[list[int]]:
        """The dependence graph: for each statement, those that must come after it."""
        followers: list[list[int]] = [[] for _ in self._statements]
        writer: dict[Resource, int] = {}
        readers: defaultdict[Resource, list[int]] = defaultdict(list)
        checks: list[int] = []
        effect: list[int] = []
        for position, statement in enumerate(self._statements):
            reads, writes = _reads(statement), _writes(statement)
            before = [writer[resource] for resource in (*reads, *writes) if resource in writer]
            for resource in writes:
                before += readers.pop(resource, ())
                writer[resource] = position
            for resource in reads:
                readers[resource].append(position)
            # Checks keep their order, so what follows the last check follows all of its guards.
            if not isinstance(statement, Let) or statement.op == "within":
                before += checks
            if isinstance(statement, Check):
                checks = [position]
            elif isinstance(statement, (Store, Access, Call)):
                before += effect
                effect = [position]
            for earlier in before:
                followers[earlier].append(position)
        return followers
