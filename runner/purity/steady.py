"""What must be as it was at the fork in the middle of a round too."""

from collections.abc import Callable, Iterable
from operator import is_

from runner.purity.reach import Reach
from runner.purity.snapshot import Change, HeapSnapshot
from runner.purity.walk import HeapWalk


class SteadyPart:
    """All that both the rounds and some given objects can get at."""

    def __init__(self, reach: Reach, roots: Iterable[object]) -> None:
        self._walk = walk = HeapWalk(roots, reach.ends, reach.packages)
        for storage, objects in walk.stored.items():
            walk.stored[storage] = [each for each in objects if id(each) in reach.walk.objects]
        # The round's own variables are unbound just now, and so are left out.
        self._variables = [
            (namespace, name)
            for namespace in walk.namespaces.values()
            if namespace.standing.is_checked
            for name in namespace.followed & namespace.variables.keys()
        ]
        walk.namespaces = {}

    def record(self, skipped: set[int], counts_hits: Callable[[], bool]) -> None:
        """Call this once the traps are set."""
        self._snapshot = HeapSnapshot(self._walk, skipped, counts_hits)
        self._values = self._read()

    def first_change(self) -> Change | None:
        if all(same := list(map(is_, self._values, self._read()))):
            return self._snapshot.first_change()
        return Change(*self._variables[same.index(False)])

    def _read(self) -> list[object]:
        return [namespace.variables.get(name) for namespace, name in self._variables]
