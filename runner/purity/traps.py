"""Stand-ins that take over an object in place, so that every alias of it leads to them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from runner.cpython.retyping import hide_from_collector, refuse_buffers, retype, set_class
from runner.purity.alarm import Alarm
from runner.reasons import Reason

_BINARY = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHERS = """
    getattribute setattr delattr repr str bytes format hash bool call len iter next reversed
    getitem setitem delitem eq ne lt le gt ge neg pos abs invert int float complex index round trunc
    floor ceil enter exit await aiter anext get fspath dir sizeof contains
"""
_SPECIAL_METHODS = [
    *(f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r", "i")),
    *(f"__{name}__" for name in _OTHERS.split()),
]


def class_of_traps(spring: Callable[..., Any], **methods: Callable[..., Any]) -> type:
    """A class on whose instances every operation but `methods` calls `spring`."""
    return type("Trap", (), {"__slots__": (), **dict.fromkeys(_SPECIAL_METHODS, spring), **methods})


class Traps:
    """Objects that stop the round when it touches them."""

    def __init__(self, alarm: Alarm) -> None:
        self._alarm = alarm
        self._reasons: dict[int, Callable[[], Reason]] = {}
        self._classes: dict[int, type] = {}
        self._replaced: list[object] = []

        def spring(trap: object, *arguments: object, **keywords: object) -> NoReturn:
            alarm.stop(self._reasons[id(trap)])

        self._class = class_of_traps(spring)
        refuse_buffers(self._class, lambda address: alarm.note(self._reasons[address]))

    @property
    def addresses(self) -> set[int]:
        return set(self._reasons)

    def holds(self, target: object) -> bool:
        return id(target) in self._reasons

    def poison(self, target: object, reason: Callable[[], Reason]) -> None:
        if not self.holds(target):
            self._reasons[id(target)], self._classes[id(target)] = reason, type(target)
            retype(target, self._class)

    def disarm(self, *targets: object) -> None:
        for target in targets:
            set_class(target, self._classes[id(target)])

    def rearm(self, *targets: object) -> None:
        for target in targets:
            if type(target) is not self._class:
                hide_from_collector(target)  # A change may have shown it to the collector.
                set_class(target, self._class)

    def poison_like(self, target: object, other: object) -> None:
        self.poison(target, self._reasons[id(other)])

    def replace_value(self, variables: dict[str, Any], name: str, obstacle: Reason) -> None:
        self._replaced.append(variables.get(name))
        variables[name] = trap = object()
        self.poison(trap, lambda: obstacle)

    def replace_name(self, variables: dict[Any, Any], name: str, obstacle: Reason) -> None:
        """Stop at any look-up, even for `is None`. This slows down the module's other globals."""
        self._replaced.append(variables.pop(name, None))
        key = _TrappedName(name)
        key.alarm, key.obstacle = self._alarm, obstacle
        self.replace_value(variables, key, obstacle)


class _TrappedName(str):
    """A key that is not the name itself, and is therefore compared with it."""

    alarm: Alarm
    obstacle: Reason

    def __hash__(self) -> int:
        return str.__hash__(self)

    def __eq__(self, other: object) -> bool:
        if self.alarm.in_round and str.__eq__(self, other) is True:
            self.alarm.stop(self.obstacle)
        return False


class Guards:
    """Functions whose calls go to a guard first."""

    def __init__(self, alarm: Alarm) -> None:
        guarded: dict[int, tuple[Any, Callable[..., Any]]] = {}
        self._guarded = guarded

        def call(function: object, /, *arguments: object, **keywords: object) -> Any:
            original, guard = guarded[id(function)]
            return (guard if alarm.is_rounds_doing() else original)(*arguments, **keywords)

        members = {
            "__slots__": (),
            "__call__": call,
            "__getattribute__": lambda function, name: getattr(guarded[id(function)][0], name),
            "__repr__": lambda function: repr(guarded[id(function)][0]),
            "__hash__": lambda function: hash(guarded[id(function)][0]),
        }
        self._class = type("Guarded", (), members)

    @property
    def addresses(self) -> set[int]:
        return set(self._guarded)

    def put(self, function: object, original: Any, guard: Callable[..., Any]) -> None:
        """`original` is another object that does what `function` did. `guard` is given it first."""
        if id(function) not in self._guarded:
            self._guarded[id(function)] = original, partial(guard, original)
            retype(function, self._class)
