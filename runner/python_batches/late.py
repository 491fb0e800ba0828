"""The user's side: runs the steps in round order, and keeps the loop's variables up to date.

Only the last values of a batch travel. A batch's early parts, taken together, change nothing, so a
value that did not travel is got by running them again here, with their output muted.
"""

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import islice, pairwise, repeat
from operator import length_hint
from types import FunctionType
from typing import Any, NamedTuple

from runner.errors import drop_own_frame
from runner.python_batches.early import EarlyPart, Recording
from runner.python_batches.muting import muted
from runner.python_batches.quick import QuickRecording
from runner.python_batches.roots import MISSING
from runner.python_batches.steps import REACH
from runner.python_batches.tape import NOTE, Entry, Tape
from runner.python_batches.values import SCALARS, Contents, all_parts, is_frozen
from runner.python_batches.variables import LoopFrame, LoopVariables


class Merged(NamedTuple):
    rounds: int
    """How many of the batch's rounds are done."""
    has_ended: bool = False
    """Whether the last of them left the loop by `break`."""
    is_stale: bool = False
    """Whether user code has run here unwatched, so that workers and their batches are void."""
    lacks_item: bool = False


Rewind = Callable[[Callable[[object, object], object]], AbstractContextManager[object]]
_TakenItem = tuple[object, Rewind]
"""With what makes it, for a while, what it was before its round."""


class _TapedRound(NamedTuple):
    item: _TakenItem
    entries: list[Entry]


class _TapedBatch(NamedTuple):
    items: list[_TakenItem]
    recording: Recording


class _Diversion(NamedTuple):
    """A step has raised, or has left the loop."""

    end: int
    """Of its entry."""
    failure: BaseException | None


def _from_step(error: BaseException) -> BaseException:
    drop_own_frame(error)
    return error


class _DeferredAsides:
    """Replays what an operand printed, once its step has got that far without raising."""

    def __init__(self) -> None:
        self.replay: Callable[[Any], object] = tuple
        self.reached = 0
        """Such operands of the present step."""

    def reach(self, operand: object, asides: object) -> object:
        self.reached += 1
        if asides:
            self.replay(asides)
        return operand


class LatePart:
    def __init__(
        self,
        early: EarlyPart,
        steps: list[FunctionType],
        resuming: FunctionType,
        variables: LoopVariables,
        frame: LoopFrame,
        written: list[str],
    ) -> None:
        self._early = early
        self._steps = steps
        self._resuming = resuming
        self._variables = variables
        self._frame = frame
        self._written = written
        self._owed: dict[str, Callable[[], _TapedBatch]] = {}
        self._deferred = _DeferredAsides()
        variables.set(REACH, self._deferred.reach)
        self.all_steps: Callable[..., object] | None = None
        """Runs a quick batch's flat tape."""
        self.rounds_begun = 0
        """Of the last merge. If it raised, the last of these rounds did."""

    def merge(
        self,
        loaded: Any,
        items: Iterable[object],
        replay: Callable[[Any], object],
        remember: Callable[[object], Rewind] | None = None,
    ) -> Merged:
        """Take in an unpickled batch. `replay` is given the watch's asides in their turn.

        Each item is taken when its round is due, and the batch ends early if there is none.
        """
        batch, start = Recording(*loaded), 0
        items, taken = iter(items), list[_TakenItem]()
        self._deferred.replay = replay
        for index, (end, _) in enumerate(batch.rounds):
            try:
                item = next(items)
            except StopIteration:
                self._stop_after(_TapedBatch(taken, batch))
                return Merged(index, is_stale=True, lacks_item=True)
            except BaseException:
                self._stop_after(_TapedBatch(taken, batch))
                raise
            taken.append((item, remember(item) if remember else nullcontext))
            if diversion := self._run_steps(batch.entries, start, end):
                return self._divert(_TapedBatch(taken, batch), diversion)
            start = end
        whole = _TapedBatch(taken, batch)
        return self._close(len(batch.rounds), self._assigned_by(batch), batch.last, lambda: whole)

    def merge_unread(
        self,
        loaded: Any,
        read: Callable[[], Iterable[object]],
        replay: Callable[[Any], object],
        arrive: Callable[[int], object],
    ) -> Merged:
        """Like `merge`, also for a quick batch. The items are `read` only if a round runs again.

        If a step raises or breaks, `arrive` is first told how many rounds have begun.
        """
        self._deferred.replay, self.rounds_begun = replay, 0
        is_quick = isinstance(loaded, QuickRecording)

        def taped(rounds: int | None = None) -> _TapedBatch:
            recording = self._unflattened(loaded) if is_quick else Recording(*loaded)
            items = islice(read(), rounds or len(recording.rounds))
            return _TapedBatch([(item, nullcontext) for item in items], recording)

        if is_quick:
            ends, assigned, last = loaded.ends, loaded.assigned, loaded.last
            diversion = self._run_flat(loaded.entries)
        else:
            batch = Recording(*loaded)
            ends, last = [end for end, _ in batch.rounds], batch.last
            assigned = self._assigned_by(batch)
            diversion = self._run_steps(batch.entries, 0, len(batch.entries))
        if diversion is None:
            return self._close(len(ends), assigned, last, taped)
        arrive(begun := bisect_left(ends, diversion.end) + 1)
        if is_quick:
            diversion = diversion._replace(end=len(self._entries_in(loaded.entries, diversion.end)))
        return self._divert(taped(begun), diversion)

    def _run_steps(self, entries: list[Entry], start: int, end: int) -> _Diversion | None:
        steps, deferred = self._steps, self._deferred
        for position in range(start, end):
            entry, deferred.reached = entries[position], 0
            try:
                if entry[0] == NOTE:
                    deferred.replay(entry[1])
                elif steps[entry[0]](*entry):
                    return _Diversion(position + 1, None)
            except BaseException as error:
                return _Diversion(position + 1, _from_step(error))
        return None

    def _run_flat(self, entries: list[Any]) -> _Diversion | None:
        assert self.all_steps
        rest, failure, self._deferred.reached = iter(entries), None, 0
        operands = repeat(None, self.all_steps.__code__.co_argcount - 4)
        try:
            if not self.all_steps(None, rest, next, self._deferred, *operands):
                return None
        except BaseException as error:
            failure = _from_step(error)
        return _Diversion(len(entries) - length_hint(rest), failure)

    def _entries_in(self, flat: list[Any], end: int, start: int = 0) -> list[Entry]:
        entries = []
        while start < end:
            size = self._steps[flat[start]].__code__.co_argcount
            entries.append(tuple(flat[start : start + size]))
            start += size
        return entries

    def _unflattened(self, batch: QuickRecording) -> Recording:
        recording = Recording([], [], batch.last)
        for start, end in pairwise([0, *batch.ends]):
            recording.entries.extend(self._entries_in(batch.entries, end, start))
            recording.rounds.append((len(recording.entries), 0))
        return recording

    def _divert(self, begun: _TapedBatch, diversion: _Diversion) -> Merged:
        """A step of the last round that has `begun` has raised, or has left the loop."""
        (*before, item), batch = begun
        self._stop_after(_TapedBatch(before, batch))
        self.rounds_begun += 1
        start = batch.rounds[len(before) - 1][0] if before else 0
        done = _TapedRound(item, batch.entries[start : diversion.end])
        return Merged(len(before) + 1, self._finish(done, diversion.failure), is_stale=True)

    def _close(
        self,
        rounds: int,
        assigned: list[str],
        last: dict[str, object],
        taped: Callable[[], _TapedBatch],
    ) -> Merged:
        self.rounds_begun = rounds
        self._owed.update(dict.fromkeys(assigned, taped))
        for name, value in last.items():
            self._variables.set(name, value)
            del self._owed[name]
        self._write()
        return Merged(rounds)

    def settle(self) -> None:
        """Bring every variable up to date. Call it before the user's own code goes on."""
        variables, observed = self._variables, self._early.observed
        while self._owed:
            owing = next(iter(self._owed.values()))
            due = [name for name, source in self._owed.items() if source is owing]
            others = {name: variables.get(name) for name in observed if name not in due}
            for name in due:
                del self._owed[name]
            self._repeat(owing())
            for name, value in others.items():
                variables.set(name, value)
        self._write()

    def _stop_after(self, first: _TapedBatch) -> None:
        """A batch's first rounds may have changed what its later ones undid."""
        self.rounds_begun = len(first.items)
        self.settle()
        self._repeat(first)
        self._write()

    def _repeat(self, batch: _TapedBatch) -> None:
        start, recording = 0, batch.recording
        with _generators_kept():
            for item, (end, _) in zip(batch.items, recording.rounds, strict=False):
                self._run_again(self._early.function, _Rerun(recording.entries[start:end]), item)
                start = end

    def _assigned_by(self, batch: Recording) -> list[str]:
        assigned = 0
        for _, mask in batch.rounds:
            assigned |= mask
        return [name for bit, name in enumerate(self._early.observed) if assigned >> bit & 1]

    def _finish(self, done: _TapedRound, failure: BaseException | None) -> bool:
        """Go on from a step that raised or broke, so that handlers and `finally` blocks run."""
        trace = failure.__traceback__ if failure else None
        try:
            if failure and done.entries[-1][0] == NOTE:
                raise failure
            tape = _Resumption(done.entries, failure, self._deferred.reached)
            has_left = self._run_again(self._resuming, tape, done.item)
            # A round that reads the clock, say, may take another way this time.
            return has_left if tape.is_live else tape.resume()
        except BaseException as error:
            if error is failure:
                error.__traceback__ = trace
            raise
        finally:
            self._write()

    def _run_again(self, function: FunctionType, tape: "_Rerun", taken: _TakenItem) -> bool:
        item, rewind = taken
        try:
            with tape.muting:
                tape.muting.enter_context(muted())
                tape.muting.enter_context(rewind(tape.choose))
                return bool(function(item, tape))
        finally:
            for name in self._early.observed:
                if twin := tape.twins.get(id(self._variables.get(name))):
                    self._variables.set(name, twin[1])

    def _write(self) -> None:
        values = {name: self._variables.get(name) for name in self._written}
        self._frame.write({name: value for name, value in values.items() if value is not MISSING})


class _Rerun(Tape):
    """Passes over the steps that are done, and checks nothing."""

    def __init__(self, done: list[Entry]) -> None:
        super().__init__()
        self.muting = ExitStack()
        self.twins: dict[int, tuple[object, object]] = {}
        """By identity, each object made anew, with the one that the steps have been given."""
        self._done = [entry for entry in reversed(done) if entry[0] != NOTE]

    def emit(self, entry: Entry) -> object:
        if self._done:
            self._pair(entry, self._done.pop())
        return False

    def choose(self, new: object, old: object) -> object:
        """The item keeps the value that it has been given."""
        self._pair(new, old)
        return old

    def _pair(self, new: Any, old: Any) -> None:
        if new is old or type(new) is not type(old) or type(new) in SCALARS:
            return
        if id(new) not in self.twins:
            self.twins[id(new)] = new, old
            if type(new) is dict:
                new, old = list(new.values()), list(old.values())
            if type(new) in (list, tuple):
                for pair in zip(new, old, strict=False):
                    self._pair(*pair)

    def passive(self, value: object) -> object:
        return value

    frozen = unchanged = indexed = manager = passive

    def copied(self, value: object) -> None:
        """The step was given a copy, which is no twin of the value."""

    def listed(self, items: Iterable[object]) -> object:
        return tuple(items)

    def caught(self) -> None:
        pass

    def speculate(self, *variables: object) -> list[Contents]:
        return []


class _Resumption(_Rerun):
    """At the last step that is done, it raises or breaks as that did, and becomes live."""

    def __init__(self, done: list[Entry], failure: BaseException | None, reached: int) -> None:
        """That step had `reached` so many deferred operands by its `failure`."""
        super().__init__(done)
        self.is_live = False
        self._failure, self._reached = failure, reached

    def emit(self, entry: Entry) -> object:
        super().emit(entry)
        return not self._done and self.resume()

    def approach(self) -> None:
        if self._failure and len(self._done) == 1:
            if not self._reached:
                self.resume()
            self._reached -= 1

    def choose(self, new: object, old: object) -> object:
        """The rest of the round may change the new value, so the item takes it if no step has."""
        mutable = {id(part) for part in all_parts(new) if not is_frozen(part)}
        is_kept = self.is_live and mutable and mutable.isdisjoint(self.twins)
        return new if is_kept else super().choose(new, old)

    def resume(self) -> bool:
        self.is_live = True
        self.muting.close()
        if self._failure:
            raise self._failure
        return True


@contextmanager
def _generators_kept() -> Iterator[None]:
    """A round may seed a module's generator, and later rounds have done so since."""
    with ExitStack() as stack:
        if module := sys.modules.get("random"):
            stack.callback(module.setstate, module.getstate())
        if module := sys.modules.get("numpy.random"):
            stack.callback(module.set_state, module.get_state())
        yield
