"""Finds the late statements of a round, and groups neighbouring ones into sites."""

from collections.abc import Callable, Collection, Iterable, Iterator

from runner.ir.nodes import (
    Access,
    Block,
    Body,
    Call,
    Emit,
    Label,
    Load,
    Region,
    Statement,
    Store,
    Var,
)
from runner.ir.walk import (
    assigned,
    bodies,
    escapes,
    map_bodies,
    spaces_touched,
    targets,
    used,
    uses,
    walk,
)


class Changes:
    """The memory that a body writes, outside the spaces named as its own."""

    def __init__(self, body: Body, own: Collection[int] = ()) -> None:
        self.regions: set[Region] = set()
        self.whole: set[int] = set()
        """Spaces of which any region may be written."""
        for statement in walk(body):
            match statement:
                case Store(region) if region.space not in own:
                    self.regions.add(region)
                case Access(space=space, writes=True) if space not in own:
                    self.whole.add(space)
                case Call(writes=writes):
                    self.whole |= writes.difference(own)

    def reach(self, statement: Statement) -> bool:
        if isinstance(statement, (Load, Store)):
            return statement.region in self.regions or statement.region.space in self.whole
        if isinstance(statement, Access) and not statement.writes:
            return statement.space in self.whole
        touched = spaces_touched(statement)
        return bool(touched and touched & (self.whole | {region.space for region in self.regions}))


class Staging:
    def __init__(
        self, body: Body, seeds: Iterable[Var], changes: Changes, stale: Collection[Var]
    ) -> None:
        """`stale` has the results of reads that may see changing memory as it was earlier."""
        self.variables = set(seeds)
        self._changes = changes
        self._stale = stale
        self._labels: set[Label] = set()
        self._late: set[int] = set()
        self._inside: set[int] = set()
        while self._spread(body):
            pass

    def is_late(self, statement: Statement) -> bool:
        return id(statement) in self._late or id(statement) in self._inside

    def is_inside_late(self, statement: Statement) -> bool:
        return id(statement) in self._inside

    def _spread(self, body: Body) -> bool:
        grown = False
        for statement in body:
            if id(statement) in self._late:
                continue
            if self._must_wait(statement):
                self._late.add(id(statement))
                self._inside.update(id(s) for inner in bodies(statement) for s in walk(inner))
                self.variables |= assigned((statement,))
                self._labels |= escapes((statement,))
                grown = True
            else:
                for inner in bodies(statement):
                    grown |= self._spread(inner)
        return grown

    def _must_wait(self, statement: Statement) -> bool:
        if isinstance(statement, Block):
            return statement.label in self._labels
        results = targets(statement)
        if not self.variables.isdisjoint((*uses(statement), *results)):
            return True
        return self._changes.reach(statement) and not (results and results[0] in self._stale)

    def with_sites(self, body: Body, site: Callable[[Body], Iterable[Statement]]) -> Body:
        """Delay each run of late statements as far as is safe, and replace it by `site` of it."""

        def statements() -> Iterator[Statement]:
            pending: list[Statement] = []
            needed: set[Var] = set()
            for statement in body:
                if self.is_late(statement):
                    pending.append(statement)
                    needed |= used((statement,))
                    continue
                if pending and self._is_barrier(statement, needed):
                    yield from site(tuple(pending))
                    pending, needed = [], set()
                yield map_bodies(statement, lambda inner: self.with_sites(inner, site))
            if pending:
                yield from site(tuple(pending))

        return tuple(statements())

    def sites(self, body: Body) -> list[Body]:
        found: list[Body] = []

        def note(site: Body) -> Body:
            found.append(site)
            return ()

        self.with_sites(body, note)
        return found

    def _is_barrier(self, statement: Statement, needed: set[Var]) -> bool:
        alone = (statement,)
        overwrites = not needed.isdisjoint(assigned(alone))
        keeps_order = any(self.is_late(s) or isinstance(s, Emit) for s in walk(alone))
        return overwrites or keeps_order or bool(escapes(alone))
