"""Shared state that a round may change, because its effect is the same whatever came before.

These are the flags of the decimal context, and a module's generator in a round that seeds it first.
"""

import decimal
import pickle
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import MethodType
from typing import Any

from runner.cpython.retyping import fields_of, memory_at
from runner.purity.alarm import Alarm
from runner.purity.asides import Aside
from runner.purity.storage import native_base
from runner.purity.traps import Guards
from runner.reasons import Why

# The 624 words of a Mersenne Twister, and its place in them.
_TWISTER_BYTES = 625 * 4


@dataclass(frozen=True)
class Flagged:
    signals: tuple[str, ...]
    is_silent = True

    def replay(self) -> None:
        flags = decimal.getcontext().flags
        for name in self.signals:
            flags[getattr(decimal, name)] = True


@dataclass(frozen=True)
class Seeded:
    module: str
    state: bytes

    def replay(self) -> None:
        restore = random.setstate if self.module == "random" else sys.modules[self.module].set_state
        restore(pickle.loads(self.state))


def shared_generators() -> list[Any]:
    generators = [vars(random)["_inst"]]
    if legacy := sys.modules.get("numpy.random.mtrand"):
        generators.append(legacy._rand)
    return generators


class Flags:
    def __init__(self) -> None:
        self._context = decimal.getcontext()
        self._context.clear_flags()
        # Flags point into their context, and do not keep it alive.
        self._untouched = self._context.copy()
        self._flags, self._clear = self._context.flags, self._untouched.flags

    def take(self) -> Aside | None:
        if self._flags == self._clear:
            return None
        raised = tuple(signal.__name__ for signal in self._flags if self._flags[signal])
        self._context.clear_flags()
        return Flagged(raised)


class SharedGenerator:
    """Tells a round that seeds before it draws from one that goes on from the round before."""

    def __init__(
        self, module: str, alarm: Alarm, mark: Callable[[], object], state: Callable[[], object]
    ) -> None:
        """`mark` is quick, and changes with every draw."""
        self._module, self._alarm, self._mark, self._state = module, alarm, mark, state
        self._obstacle = Why.RANDOM(module)
        self._before: object = mark()
        self.is_seeded = False
        """By the present round. The watch resets this."""

    def seed(self, original: Any, /, *arguments: object, **keywords: object) -> object:
        if not self.is_seeded and self._mark() != self._before:
            self._alarm.stop(self._obstacle)
        result = original(*arguments, **keywords)
        self.is_seeded, self._before = True, None
        return result

    def reveal(self, original: Any, /, *arguments: object, **keywords: object) -> object:
        if not self.is_seeded:
            self._alarm.stop(self._obstacle)
        return original(*arguments, **keywords)

    def accept_draws(self) -> None:
        self._before = self._mark()

    def take(self) -> Aside | None:
        if (mark := self._mark()) == self._before:
            return None
        if not self.is_seeded:
            self._alarm.note(self._obstacle)
            return None
        self._before = mark
        return Seeded(self._module, pickle.dumps(self._state()))


def watch_generators(alarm: Alarm, guards: Guards) -> list[SharedGenerator]:
    plain, *legacy = shared_generators()
    words = fields_of(plain, native_base(type(plain)))
    watched = SharedGenerator(
        "random", alarm, lambda: (words.tobytes(), plain.gauss_next), plain.getstate
    )
    guarded = {"seed": watched.seed, "setstate": watched.seed, "getstate": watched.reveal}
    for name, guard in guarded.items():
        if type(function := getattr(random, name)) is MethodType:
            guards.put(function, getattr(plain, name), guard)
    return [watched, *(_watch_numpy(generator, alarm, guards) for generator in legacy)]


def _watch_numpy(generator: Any, alarm: Alarm, guards: Guards) -> SharedGenerator:
    module, bits = sys.modules["numpy.random"], generator._bit_generator
    fields = fields_of(generator, type(generator))

    def state() -> object:
        return generator.get_state(legacy=False)

    if type(bits) is not module.MT19937:
        return SharedGenerator("numpy.random", alarm, lambda: pickle.dumps(state()), state)
    words = memory_at(bits.ctypes.state_address, _TWISTER_BYTES)
    watched = SharedGenerator(
        "numpy.random", alarm, lambda: (words.tobytes(), fields.tobytes()), state
    )
    guarded = {"seed": watched.seed, "set_state": watched.seed, "get_state": watched.reveal}
    for name, guard in guarded.items():
        guards.put(getattr(module, name), getattr(generator, name), guard)
    return watched
