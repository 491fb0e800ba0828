"""Watches over the rounds of one worker."""

import gc
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from runner.isolation import uncollected
from runner.purity.alarm import Alarm
from runner.purity.asides import Aside, Recorder
from runner.purity.naming import spell, spell_variable
from runner.purity.outside import OutsideEffects
from runner.purity.owning import OwnedItems
from runner.purity.packages import LISTED_LIBRARIES, Standing, package_of
from runner.purity.poisoning import poison
from runner.purity.reach import Reach
from runner.purity.settings import StepSettings, settings
from runner.purity.snapshot import Change, HeapSnapshot
from runner.purity.steady import SteadyPart
from runner.purity.sticky import Flags, SharedGenerator, watch_generators
from runner.purity.storage import Storage
from runner.purity.traps import Guards, Traps
from runner.purity.walk import Namespace
from runner.reasons import Reason, Why


class Watch:
    def __init__(
        self,
        reach: Reach,
        steady: Collection[object] = (),
        attributes: Iterable[tuple[object, str]] = (),
    ) -> None:
        gc.freeze()
        self._reach, self._alarm = reach, Alarm()
        self.stopped: Reason | None = reach.obstacle
        """Why the last round must run in Python. No later round of this worker counts."""
        self.changed: object = None
        """The object that the last check has found changed."""
        with uncollected():
            self._install(steady, attributes)
        self._settings, self._step_settings = settings(), StepSettings()
        self._outside.listen()

    def _install(
        self, steady: Collection[object], attributes: Iterable[tuple[object, str]]
    ) -> None:
        reach, alarm = self._reach, self._alarm
        self._steady = SteadyPart(reach, steady) if steady else None
        assigned = [(vars(holder), name) for holder, name in attributes]
        guards, traps = Guards(alarm), Traps(alarm)
        self._generators = watch_generators(alarm, guards)
        self._sticky: list[Flags | SharedGenerator] = [Flags(), *self._generators]
        poison(reach, traps, alarm)
        self._items = OwnedItems(reach.owned, traps, alarm) if reach.owned else None
        for variables, name in assigned:
            traps.replace_name(variables, name, Why.PEEKED(name))
        listened_to = None if reach.shared_with_listeners is None else self._listeners_obstacle
        self._recorder = Recorder(alarm, listened_to)
        self._outside = OutsideEffects(alarm, guards, self._recorder, reach)
        skipped = traps.addresses | guards.addresses
        counts_hits = cache(self._script_counts_hits)
        self._snapshot = HeapSnapshot(reach.walk, skipped, counts_hits)
        if self._steady:
            self._steady.record(skipped, counts_hits)

    def begin(self, item: object = None) -> None:
        if self._items:
            self._items.lend(item)
        self._alarm.in_round = True

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """For code that the user's process runs too. What it prints or draws here is dropped."""
        self.begin()
        try:
            yield
        finally:
            for generator in self._generators:
                generator.accept_draws()
            self.end()

    def take(self) -> tuple[Aside, ...]:
        """The round's asides since it began, or since they were last taken."""
        asides = self._recorder.asides
        for sticky in self._sticky:
            if aside := sticky.take():
                asides.append(aside)
        if self._items:
            asides += self._items.take()
        if not asides:
            return ()
        self._recorder.asides = []
        return tuple(asides)

    def confirm(self) -> None:
        """Stop the round, unless a late statement would find here what it finds at the fork."""
        if setting := self._step_settings.first_changed():
            self._alarm.stop(Why.SETTING(setting))
        if self._steady and (change := self._steady.first_change()):
            self._alarm.stop(partial(self._describe, change))

    def end(self) -> tuple[Aside, ...]:
        self._alarm.in_round = False
        asides = self.take()
        for generator in self._generators:
            generator.is_seeded = False
        if self._items:
            self._items.end_round()
        if self.stopped is None and self._alarm.reason:
            self.stopped = self._alarm.reason()
        return asides

    def finish(self) -> None:
        """The batch's rounds are over, and its results may be read."""
        if self._items:
            self._items.show_batch()

    def check(self) -> Reason | None:
        """What differs from the state at the fork. This holds after a stopped round as well."""
        change = self._first_change()
        if self._items:
            self._items.end_batch()
        return change

    def _first_change(self) -> Reason | None:
        if self._outside.has_spilled():
            return Why.OUTSIDE("it prints from C")
        if self._recorder.has_strays:
            return Why.FINALIZER("an object")
        for name in sorted(self._outside.imported & sys.modules.keys()):
            if not _may_load_late(name):
                return Why.IMPORTED(name)
        with uncollected():
            change = self._snapshot.first_change()
        if change:
            self.changed = change.changed
            return self._describe(change)
        now = settings()
        for name, before in self._settings.items():
            if now[name] != before:
                return Why.SETTING(name)
        return None

    def take_files(self) -> set[str]:
        """The real paths that rounds have opened, listed or asked about since the last call."""
        paths, self._outside.paths = self._outside.paths, set()
        return set(map(_real_path, paths))

    def _describe(self, change: Change) -> Reason:
        changed, walk = change.changed, self._reach.walk
        if type(changed) is Namespace:
            name, package = spell_variable(changed, str(change.key))
            return Why.CHANGED(name, trust=package)
        name, package = spell(changed, walk, self._reach.roots)
        if change.key is not None:
            standing = walk.packages.standing(changed.__module__)
            package = package_of(changed.__module__) if standing.can_be_trusted else None
            return Why.CHANGED(f"{changed.__name__}.{change.key}", trust=package)
        if any(changed is cached for cached in walk.stored[Storage.CACHE]):
            if walk.packages.standing(changed.__module__).can_be_trusted:
                package = package_of(changed.__module__)
            return Why.CACHE(name, trust=package)
        if type(changed).__name__ in ("Random", "RandomState") or any(
            changed is bits for bits in walk.stored[Storage.BITS]
        ):
            return Why.RANDOM(name)
        return Why.CHANGED(name, trust=package)

    def _listeners_obstacle(self) -> Reason:
        shared, reach = self._reach.shared_with_listeners, self._reach
        name = shared if type(shared) is str else spell(shared, reach.walk, reach.roots)[0]
        return Why.PEEKED(name)

    def _script_counts_hits(self) -> bool:
        """Whether any of the user's files may ask a cache for its statistics."""
        for name, module in list(sys.modules.items()):
            if self._reach.packages.standing(name) is Standing.USER:
                file = getattr(module, "__dict__", {}).get("__file__")
                if file is None or not os.path.isfile(file):
                    if name == "__main__":
                        return True
                elif b"cache_info" in Path(file).read_bytes():
                    return True
        return False


_real_path = cache(os.path.realpath)


def _may_load_late(module: str) -> bool:
    """A part of a listed library may, unless it brings state that should have been watched."""
    package = package_of(module)
    is_part = package != module and package in LISTED_LIBRARIES | {"encodings"}
    return is_part and module not in ("numpy.random", "scipy.special")
