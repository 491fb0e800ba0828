"""A program for the Python of an install that writes checkpoint format 1, run by `runner upgrade`.

It submits the script there. Each time that a loop is restored from one of the old files, it saves
what that did to the script's values as a span of format 2. It ends as soon as it has the last.

Here `runner` is the old package, whose private parts will never change again. Only
`runner.snapshots` and what that imports come from this one.
"""

import json
import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from time import perf_counter
from types import FrameType
from typing import Any

_LONGEST_UNSAVED = 60.0
"""Seconds. The killed run saved each stay of over 1 s, so it never finished one this long."""


def _module(name: str) -> Any:
    return import_module(f"runner.{name}")


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper is given the original function, and then its arguments."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments: wrapper(original, *arguments))


class _Conversion:
    def __init__(self, drafts: str, names: dict[str, str]) -> None:
        self._spans, self._checkpoints = (
            _module("snapshots.spans"),
            _module("coordinator.checkpoints"),
        )
        self._drafts = self._checkpoints.Checkpoints(drafts, 0)
        self._pending = names
        """The new name for each old file that no loop has asked for yet."""
        self._rounds: dict[object, Any] = {}
        self._entries: Counter[str] = Counter()
        self._walking_sets: set[object] = set()
        self._is_last = False
        # Of the stay that is under way. It has a name if it was restored.
        self._name = ""
        self._variants: Any = None
        self._baseline: Any = None

    def install(self) -> None:
        resumer = _module("coordinator.resuming").Resumer
        resumer.save = resumer.is_due = lambda *_: False
        _wrap(_module("coordinator.site").Site, "_stretches", self._enter)
        _wrap(_module("coordinator.variants").Variants, "_run", self._stay)
        _wrap(_module("coordinator.native").NativeRun, "_alternate", self._advance)
        _wrap(_module("ops.tables"), "key_at", self._key_at)
        _wrap(self._checkpoints.Checkpoints, "load", self._load)

    def _enter(self, stretches: Any, site: Any, rounds: Any) -> Any:
        self._rounds[site] = rounds
        self._entries[self._spans.digest_of(site._loop.node)] += 1
        return stretches(site, rounds)

    def _key_at(self, key_at: Any, builder: Any, table: Any, *rest: Any) -> Any:
        if table.type.family.name == "SET":
            self._walking_sets.add(self._variants)
        return key_at(builder, table, *rest)

    def _load(self, _: Any, store: Any, name: str, fingerprint: str) -> Any:
        """The furthest of the files that fit, whether or not it has been set aside."""
        own, fitting = os.path.basename(store._path(name)), []
        for path in [path for path in self._pending if os.path.basename(path).startswith(own)]:
            new_name = self._pending.pop(path)
            with suppress(self._checkpoints._Unusable), open(path, "rb") as file:
                fitting.append((self._checkpoints._decode(file.read(), fingerprint), new_name))
        if not fitting:
            return None
        saved, self._name = max(fitting, key=lambda pair: pair[0].fields["position"])
        return saved

    def _stay(
        self, run: Any, variants: Any, frame: FrameType, rounds: Any, start: int, *rest: Any
    ) -> Any:
        self._variants, self._frame, self._its_rounds, self._name = variants, frame, rounds, ""
        budget = variants._coordinator.budget
        left = budget.left if budget else 0
        reached = run(variants, frame, rounds, start, *rest)
        if self._name:
            self._save(start, reached, left - budget.left if budget else None)
        if self._is_last or not self._pending:
            os._exit(0)
        del self._frame
        return reached

    def _advance(self, alternate: Any, run: Any, position: int, end: int, go_on: Any) -> Any:
        """The mirror has been restored by now, and the script's own values are as they were."""
        stop, began = _module("ir.nodes").Stop.FAULT, perf_counter()
        if self._name:
            self._look(run.plan)
        if not self._pending:
            return position, stop
        if not self._name:
            return alternate(
                run,
                position,
                end,
                lambda _: perf_counter() < began + _LONGEST_UNSAVED or os._exit(0),
            )
        # Only the killed stay has rounds left to run. An earlier one must end as it did then.
        reached, why = alternate(run, position, min(end, position + 1), go_on)
        self._is_last = reached > position
        return reached, why

    def _look(self, plan: Any) -> None:
        paths, steps = [given.path for given in plan.inputs], []
        for path in paths:
            paths += [key for _, key in path if isinstance(key, tuple)]
            steps += path
        variables = {key for how, key in steps if how in ("name", "global", "cell")}
        attributes = {key for how, key in steps if how == "attribute"}
        for space in plan.spaces:
            if space.family.name == "RECORD":
                attributes |= space.asked | _module("ir.layout").fields(space).keys()
        self._footprint = _module("snapshots.forms").Footprint(
            frozenset(variables | {output.name for output in plan.outputs}),
            frozenset(attributes),
            self._variants in self._walking_sets or self._spans.has_fixed_hashes(),
        )
        loop, sources = self._variants._loop, self._variants._coordinator.sources
        self._glance = self._spans.glance(values := self._values())
        self._baseline = self._spans.baseline_of(
            self._frame, loop, self._its_rounds, sources, self._footprint, values
        )

    def _values(self) -> Any:
        loop, frames = self._variants._loop, _module("coordinator.frames")
        found = frames.read(self._frame, loop, self._footprint.variables - loop.own)
        return self._spans.in_order_of_creation(found, self._frame)

    def _save(self, start: int, reached: int, spent: int | None) -> None:
        spans, loop = self._spans, self._variants._loop
        around = [s for s in self._variants._coordinator.forecast.under_way if s._loop is not loop]
        header = spans.SpanHeader(
            name=self._name,
            place=spans.place_of(loop.file, loop.node.lineno),
            loop=spans.digest_of(loop.node),
            is_comprehension=bool(loop.own),
            entry=self._entries[spans.digest_of(loop.node)],
            inside=[(spans.digest_of(s._loop.node), self._rounds[s].reached() - 1) for s in around],
            start=start,
            end=reached,
            footprint=self._footprint,
            glance=self._glance,
            spent=spent,
        )
        blobs = self._baseline.changes(self._values())
        self._drafts.save(self._name, self._baseline.digest, header.fields(), blobs)
        self._baseline = None


if __name__ == "__main__":
    import_module("runner").__path__.append(os.path.dirname(os.path.dirname(__file__)))
    _Conversion(**json.loads(sys.argv.pop(1))).install()
    sys.exit(_module("cli").main())
