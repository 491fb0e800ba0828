"""The values that a loop's kernels may need, as its frame has them."""

import ast
from collections import deque
from typing import NamedTuple
from weakref import getweakrefcount

from runner.coordinator.executors.executor import Turn
from runner.cpython import frames
from runner.source import GLOBALS, ITERABLE, LoopSource, Sources, mentioned_names

_LEN = len


class EntryValues(NamedTuple):
    names: dict[str, object]
    dying: set[int]
    """The ids of containers that nothing can reach once the loop has ended."""
    measured: dict[str, int]
    """The variables that will then be asked only for their length, each with its container's id."""
    private_queues: set[int]
    """The ids of deques that one variable alone holds."""


class ValueReader:
    def __init__(self, loop: LoopSource, sources: Sources) -> None:
        self._loop = loop
        assigned = sources.assigned_globals() - loop.local_names
        self._names = (mentioned_names([loop.node]) | assigned) - loop.own
        test = [loop.node.test] if isinstance(loop.node, ast.While) else []
        self._dying = loop.unobserved - mentioned_names(test)
        self._measured = frozenset() if "len" in assigned else loop.measured

    def read(self, turn: Turn) -> EntryValues:
        frame, source = turn.frame, turn.source
        names = {**frames.read(frame, self._loop, self._names), ITERABLE: source.iterable}
        dying = frames.unshared(frame, names, self._dying & names.keys())
        is_len_usual = "len" not in frame.f_globals and frame.f_builtins.get("len") is _LEN
        asked = self._measured & names.keys() if is_len_usual else set()
        alone = frames.unshared(frame, names, asked)
        measured = {
            name: id(names[name])
            for name in asked
            if id(names[name]) in alone and not getweakrefcount(names[name])
        }
        queues = [name for name, value in names.items() if type(value) is deque]
        private_queues = frames.unshared(frame, names, queues)
        names |= {**source.extras, GLOBALS: frame.f_globals}
        return EntryValues(names, dying, measured, private_queues)
