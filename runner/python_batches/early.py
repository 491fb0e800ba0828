"""The worker's side: hides what earlier rounds assign, and runs batches of early parts."""

import marshal
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import thread_time
from types import FunctionType
from typing import Any, NamedTuple, Protocol

from runner.purity import Identities, Untransportable
from runner.python_batches.quick import MARSHALLED, PICKLED, QuickTape, is_plain
from runner.python_batches.roots import MISSING
from runner.python_batches.tape import NOTE, Entry, Tape
from runner.python_batches.values import SCALARS, finalized_part
from runner.python_batches.variables import LoopVariables, cells_of
from runner.reasons import Reason, Why

Dumps = Callable[[object], bytes]


class RoundWatch(Protocol):
    """What runs around each round. Its asides, such as output, are replayed among the steps."""

    @property
    def stopped(self) -> Reason | None: ...

    def begin(self, item: object) -> None: ...

    def take(self) -> object:
        """The round's asides so far, or something false."""

    def confirm(self) -> None:
        """Raises if the round has changed a setting, or what is to be steady."""

    def end(self) -> object: ...

    def finish(self) -> None:
        """After the last round of a batch."""


class Recording(NamedTuple):
    """What a batch sends back."""

    entries: list[Entry]
    rounds: list[tuple[int, int]]
    """For each round, where its entries end, and a bit for each variable that it assigned."""
    last: dict[str, object]
    """The last value that the batch gave to each variable, where that can travel."""


class Packed(NamedTuple):
    data: bytes
    """A pickled `Recording`."""
    rounds: int
    obstacle: Reason | None
    """Why the next round was not run, which Python must."""
    working: float = 0.0
    """The processor's seconds for the rounds themselves."""
    packing: float = 0.0
    needs_care: bool = False
    """Whether a quick batch counts for nothing, since it is not known which round did what."""


@dataclass
class EarlyPart:
    function: FunctionType
    observed: tuple[str, ...]
    """The variables that it assigns and the script may read."""
    unobserved: tuple[str, ...]
    hidden: tuple[str, ...]
    hidden_attributes: list[tuple[object, str]]
    barred: list[tuple[FunctionType, str]]
    """Helpers that must not run, each with the name that it would find out of date."""
    steady: list[object]
    """What a round may not even change and change back: steps read it, or decide its use."""
    runs_ahead: bool
    quick: Callable[..., object] | None = None
    """The same for a `QuickTape`, if rounds may share a watch."""
    needs_confirming: bool = True
    """Whether quick rounds could change what a step depends on, and change it back."""
    _tape: Tape = field(default_factory=Tape)
    _held: list[object] = field(default_factory=list)
    _latest: object = None
    """The last batch's results. The check must find them alive, as they are in the script."""

    def set_up(self) -> None:
        """Call once in a worker, before objects are poisoned and the heap is first walked."""
        variables = self._variables()
        # What is hidden is kept alive, since its finalizer must not run here.
        self._held += map(variables.take, (*self.observed, *self.unobserved, *self.hidden))
        for holder, attribute in self.hidden_attributes:
            self._held.append(vars(holder).pop(attribute, None))
        for helper, name in self.barred:
            _bar(helper, name, self._tape)

    def run(
        self, items: Iterable[object], dumps: Dumps, watch: RoundWatch, *, is_lean: bool = False
    ) -> Packed:
        """Run rounds up to the first that Python must run.

        If it `is_lean`, only variables that hold scalars travel. A later batch may bring the rest.
        """
        began = thread_time()
        self._tape.asides, self._tape.confirm = watch.take, watch.confirm
        tape, function, take = self._tape, self.function, self._variables().take
        bits = [(name, 1 << index) for index, name in enumerate(self.observed)]
        rounds: list[tuple[int, int]] = []
        last: dict[str, object] = {}
        obstacle = None
        try:
            for item in items:
                obstacle, start = None, len(tape.entries)
                tape.begin_round()
                watch.begin(item)
                try:
                    if function(item, tape):
                        obstacle = Why.LEFT()
                except NameError as error:
                    obstacle = Why.UNASSIGNED(str(error))
                except BaseException as error:
                    obstacle = Why.RAISED(type(error).__name__)
                if asides := watch.end():
                    tape.entries.append((NOTE, asides))
                if self.runs_ahead and any(map(_is_output, tape.entries[start:])):
                    obstacle = Why.EARLY_OUTPUT()
                obstacle = tape.obstacle or watch.stopped or obstacle
                for name in self.unobserved:
                    take(name)
                mask = 0
                for name, bit in bits:
                    if (value := take(name)) is not MISSING and obstacle is None:
                        last[name] = value
                        mask |= bit
                if obstacle:
                    break
                rounds.append((len(tape.entries), mask))
            watch.finish()
            sent = {n: v for n, v in last.items() if type(v) in SCALARS} if is_lean else last
            ended, packed = thread_time(), self._packed(rounds, sent, obstacle, dumps)
            return packed._replace(working=ended - began, packing=thread_time() - ended)
        finally:
            self._latest = tape.entries, last
            tape.clear()

    def run_quickly(
        self, items: Iterable[object], identities: Identities, watch: RoundWatch
    ) -> Packed:
        """Like `run`, with one watch over all the rounds. The data is a `QuickRecording`."""
        assert self.quick
        began, function, take = thread_time(), self.quick, self._variables().take
        tape = QuickTape(watch.confirm if self.needs_confirming else None)
        entries, ends, obstacle = tape.entries, list[int](), None
        watch.begin(None)
        try:
            for item in items:
                if function(item, tape, None):
                    obstacle = Why.LEFT()
                    break
                ends.append(len(entries))
        except NameError as error:
            obstacle = Why.UNASSIGNED(str(error))
        except BaseException as error:
            obstacle = Why.RAISED(type(error).__name__)
        item = None
        for name in self.unobserved:
            take(name)
        has_asides = bool(watch.end())
        last = {name: value for name in self.observed if (value := take(name)) is not MISSING}
        self._latest, ended = (entries, last), thread_time()
        stop = tape.obstacle or self._tape.obstacle or watch.stopped
        self._tape.clear()
        if obstacle:  # The rounds before it run again, which shows if one of them hid a stop.
            return Packed(b"", len(ends), stop or obstacle)
        is_spoilt = any(contents.have_changed() for _, contents in tape.handed_over)
        if stop or has_asides or is_spoilt or finalized_part(last):
            return Packed(b"", 0, None, needs_care=True)
        data = _quickly_packed(entries, ends, last, identities)
        packing = thread_time() - ended
        return Packed(data, len(ends), None, ended - began, packing, needs_care=not data)

    def _packed(
        self,
        rounds: list[tuple[int, int]],
        last: dict[str, object],
        obstacle: Reason | None,
        dumps: Dumps,
    ) -> Packed:
        """One pickle holds entries and variables, so that they share what they shared here."""
        entries = self._tape.entries[: rounds[-1][0] if rounds else 0]

        def cut_short(count: int, why: Reason) -> Packed:
            end = rounds[count - 1][0] if count else 0
            return Packed(dumps((entries[:end], rounds[:count], {})), count, why)

        for position, contents in self._tape.handed_over:
            if position < len(entries) and contents.have_changed():
                return cut_short(0, Why.MUTABLE(type(contents.value).__name__))
        try:
            return Packed(dumps((entries, rounds, last)), len(rounds), obstacle)
        except Exception:
            if kind := finalized_part(last):
                return cut_short(0, Why.FINALIZER(f"a `{kind.__name__}`"))
            last = {name: value for name, value in last.items() if not _failure(value, dumps)}
        start = 0
        for index, (end, _) in enumerate(rounds):
            if failure := _failure(entries[start:end], dumps):
                return cut_short(index, Why.UNPICKLABLE(failure))
            start = end
        return Packed(dumps((entries, rounds, last)), len(rounds), obstacle)

    def _variables(self) -> LoopVariables:
        return LoopVariables(self.function.__globals__, cells_of(self.function))


def _quickly_packed(
    entries: list[Any], ends: list[int], last: dict[str, object], identities: Identities
) -> bytes:
    """Empty if the entries cannot travel. A variable that cannot is got by running them again."""
    sent = {name: value for name, value in last.items() if is_plain([value], identities)}
    if is_plain(entries, identities):
        return MARSHALLED + marshal.dumps((entries, ends, list(last), sent))
    for variables in (last, sent):
        with suppress(Untransportable):
            return PICKLED + identities.dumps((entries, ends, list(last), variables))
    return b""


def _is_output(entry: Entry) -> bool:
    return entry[0] == NOTE and not all(getattr(aside, "is_silent", False) for aside in entry[1])


def _failure(value: object, dumps: Dumps) -> str | None:
    try:
        dumps(value)
    except Exception as error:
        return str(error) or type(error).__name__
    return None


def _bar(helper: FunctionType, name: str, tape: Tape) -> None:
    """Give the function a body that stops the round, whoever holds a reference to it."""
    free = [f"v{index}" for index in range(len(helper.__code__.co_freevars))]
    cells, scope = ", ".join(free), dict[str, Any]()
    exec(f"def outer({cells}): return lambda *_, **__: 'stop'.__call__() or [{cells}]", scope)
    code = scope["outer"](*free).__code__
    stop = partial(tape.stop, Why.STALE_HELPER(helper.__name__, name))
    constants = tuple(stop if constant == "stop" else constant for constant in code.co_consts)
    with warnings.catch_warnings(action="ignore"):  # of a generator that becomes a function
        helper.__code__ = code.replace(co_consts=constants)
