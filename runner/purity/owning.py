"""Lets each round change its own item, as in `row["score"] = f(row)` or `agent.step()`.

In a worker, the items of all other rounds are traps. So no round sees another's change, and the
changes can be replayed in round order. Only an item's own entries or attributes may change.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from operator import is_
from types import MemberDescriptorType
from typing import Any

from runner.purity.alarm import Alarm
from runner.purity.asides import Aside
from runner.purity.packages import LISTED_LIBRARIES, package_of
from runner.purity.snapshot import are_same
from runner.purity.storage import dict_descriptor, native_base
from runner.purity.traps import Traps
from runner.reasons import Why

State = Any
"""A list, a dict, or the `__dict__` of an instance."""
Choose = Callable[[object, object], object]
"""Which value an entry keeps: that of its round's second run, or that of the first."""


def parts_of(item: object) -> list[tuple[object, State]]:
    """The objects that the round could own, each with where it keeps its state."""
    if type(item) is tuple:
        return [part for inner in item for part in parts_of(inner)]
    if type(item) in (list, dict):
        return [(item, item)]
    descriptor = _attributes_of(type(item))  # type: ignore[arg-type]
    return [(item, descriptor.__get__(item))] if descriptor else []


@cache
def _attributes_of(cls: type) -> Any:
    members = (member for base in cls.__mro__ for member in vars(base).values())
    has_slots = MemberDescriptorType in map(type, members)
    is_listed = package_of(cls.__module__) in LISTED_LIBRARIES
    return native_base(cls) is object and not (has_slots or is_listed) and dict_descriptor(cls)


def ownable(items: Iterable[object]) -> list[tuple[object, State]]:
    """The parts that belong to a single round."""
    parts = list(chain.from_iterable(map(parts_of, items)))
    rounds = Counter(id(state) for _, state in parts)
    return [part for part in parts if rounds[id(part[1])] == 1]


@dataclass(frozen=True)
class ItemChanged:
    state: State
    copy: State

    def replay(self) -> None:
        _refill(self.state, self.copy)


@dataclass
class _Loan:
    owner: object
    state: State
    original: State
    latest: State
    layout: list[object]
    """An instance's class and its `__dict__`, which must stay as they are."""


class OwnedItems:
    """The worker's side. Make it after the traps are set."""

    def __init__(self, parts: list[tuple[object, State]], traps: Traps, alarm: Alarm) -> None:
        self._states = {id(owner): state for owner, state in parts}
        self._traps, self._alarm = traps, alarm
        self._round: list[_Loan] = []
        self._batch: list[_Loan] = []

    def lend(self, item: Any) -> None:
        """Its round begins."""
        if type(item) is tuple:
            for inner in item:
                self.lend(inner)
        elif (state := self._states.get(id(item))) is not None:
            self._traps.disarm(item, state)
            copy = state.copy()
            self._round.append(_Loan(item, state, copy, copy, _layout(item, state)))

    def take(self) -> Iterator[Aside]:
        for loan in self._round:
            if not are_same(_flat(loan.state), _flat(loan.latest)):
                loan.latest = loan.state.copy()
                yield ItemChanged(loan.state, loan.latest)

    def end_round(self) -> None:
        for loan in self._round:
            if not are_same(loan.layout, _layout(loan.owner, loan.state)):
                self._alarm.note(Why.CHANGED("the layout of its item"))
            self._traps.rearm(loan.owner, loan.state)
        self._batch += self._round
        self._round = []

    def show_batch(self) -> None:
        """Its rounds are over, and their results are about to be read."""
        for loan in self._batch:
            self._traps.disarm(loan.owner, loan.state)

    def end_batch(self) -> None:
        """The same rounds may be asked for again."""
        while self._batch:
            loan = self._batch.pop()
            self._traps.disarm(loan.owner, loan.state)
            _refill(loan.state, loan.original)
            self._traps.rearm(loan.owner, loan.state)


def remember(item: object) -> Callable[[Choose], AbstractContextManager[None]]:
    """In the user's process, before a round's changes. Gives what undoes them for a while."""
    return partial(_holding, [(state, state.copy()) for _, state in parts_of(item)])


@contextmanager
def _holding(earlier: list[tuple[State, State]], choose: Choose) -> Iterator[None]:
    present = [(state, state.copy()) for state, _ in earlier]
    for state, copy in earlier:
        _refill(state, copy)
    try:
        yield
    finally:
        for state, copy in present:
            for key in _keys(state) & _keys(copy):
                copy[key] = choose(state[key], copy[key])
            _refill(state, copy)


def _keys(state: State) -> set[Any]:
    return set(range(len(state)) if type(state) is list else state)


def _refill(state: State, copy: State) -> None:
    if type(state) is list:
        state[:] = copy
        return
    if len(state) > len(copy) or not all(map(is_, state, copy)):
        state.clear()
    state.update(copy)


def _flat(state: State) -> list[object]:
    return state if type(state) is list else [*state, *state.values()]


def _layout(owner: object, state: State) -> list[object]:
    cls: Any = type(owner)
    return [] if owner is state else [cls, dict_descriptor(cls).__get__(owner)]
