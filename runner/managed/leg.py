"""One leg: the script's objects are copied in, rounds run, and their changes are kept or not."""

import ctypes
import sys
from array import array
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib import import_module
from itertools import groupby
from operator import itemgetter
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from runner.cpython.depth import remaining_calls, stack_end
from runner.cpython.sets import removed_key
from runner.isolation import unseen
from runner.managed import iterators, purity
from runner.managed.binding import ObjectBinding, Outdated, ProgramTables
from runner.managed.identity import (
    ABSENT,
    OWN,
    UNUSABLE,
    is_own,
    key_of_code,
    library_name,
    stand_in_for,
    token_of,
)
from runner.managed.machine import LoadedRuntime
from runner.managed.runtime import layout
from runner.managed.runtime.vocabulary import CLASSES, HELPERS, ITEMS, KEYS, VALUES, Ending
from runner.managed.storage import ManagedProgram, ProgramWord

_SPARE_CALLS, _SPARE_STACK = 50, 2**19
"""Left for calls that are not counted, and for CPython when it is asked something."""
_MOST_CROSSINGS = 250
"""From 3.12 calls through C have a limit of their own. It is never as low as this."""
RESULT, ITSELF, CONTENTS = "what the loop returns", "the module", "its dict"
_LIBRARY_CLASSES = {
    "builtin_class": ("types", "BuiltinMethodType"),
    "date_class": ("_datetime", "date"),
    "datetime_class": ("_datetime", "datetime"),
    "zone_class": ("_datetime", "timezone"),
    "delta_class": ("_datetime", "timedelta"),
    "decimal_class": ("_decimal", "Decimal"),
}
_CONSTANTS = (None, False, True, NotImplemented, UNUSABLE)


class ScriptSide(NamedTuple):
    """The script's side of a loop."""

    namespace: dict[str, Any]
    variables: Mapping[str, object]
    """The frame's own, and those that are in no frame."""
    cells: Mapping[str, CellType]
    source: object
    loops_own: set[int]
    barred: set[int]
    codes: Callable[[], Iterator[tuple[CodeType, dict[str, Any]]]]
    """Gives the script's code objects, each with its globals."""


class LinkedProgram(ProgramTables):
    def __init__(self, program: ManagedProgram, machine: LoadedRuntime) -> None:
        super().__init__(program)
        machine.link(program)
        parts = ("loop", "claim", "early", "merge") if program.has_batches else ("loop",)
        self.parts = {name: machine.address_in(program, name) for name in parts}
        tables = ("words", "readable", "writable", "owned", "subclasses")
        self.addresses = {name: machine.address_in(program, name) for name in tables}
        count = len(program.functions)
        entries = (ctypes.c_int64 * count).from_address(machine.address_in(program, "entries"))
        shapes = zip(entries, program.functions, strict=True)
        self.codes = array("q", [word for at, function in shapes for word in (at, *function.shape)])
        self.has_run = False
        self.real_codes: dict[int, tuple[CodeType, dict[str, Any]]] = {}
        self.settled: dict[int, object] = {}
        """The words that are the same for every leg."""


def namespace_named(name: str, own: dict[str, Any]) -> dict[str, Any]:
    if name.startswith(f"{OWN}.") and name not in sys.modules:
        with unseen():
            import_module(name)
    if name and name not in sys.modules:
        raise Outdated(f"`{name}` is not imported")
    return vars(sys.modules[name]) if name else own


def global_in(namespace: dict[str, Any], name: str) -> object:
    if name in namespace:
        return namespace[name]
    if name == ITSELF:
        return sys.modules[namespace["__name__"]]
    if name == CONTENTS:
        return namespace
    builtins = namespace.get("__builtins__", {})
    return (builtins if isinstance(builtins, dict) else vars(builtins)).get(name, ABSENT)


class Leg:
    def __init__(
        self,
        machine: LoadedRuntime,
        linked: LinkedProgram,
        around: ScriptSide,
        tick: Callable[[], None],
    ) -> None:
        """Raises Outdated if the program does not fit. `tick` is called every few milliseconds."""
        self._machine, self._linked, self._around, self.on_tick = machine, linked, around, tick
        self.state, self.binding = (
            machine.state,
            ObjectBinding(linked, around.loops_own, around.barred),
        )
        self._before = [self._word(*numbered) for numbered in enumerate(linked.program.words)]
        self._words, self._output = self._before.copy(), list[Any]()
        self._steady = array("q", map(id, iterators.tables_in(around.source)))
        self._barred = array("q", around.barred)
        self._births = array("q", bytes(8 * len(self._words)))
        """For each global that has been given a value while it had none, when that last was."""
        # These are in the order of `Request`.
        requests = self._tick, self.binding.describe, self._make, self._restore, _purity_of
        self._helpers = (*HELPERS, *requests, _members, _is_subclass, _is_in_class, _fields)
        self._pointers = array("q", map(id, (*_CONSTANTS, *self._helpers)))

    def load(self, skipped: int, most_bytes: int | None) -> bool:
        state, linked, program = self.state, self._linked, self._linked.program
        for name, address in linked.addresses.items():
            setattr(state, name, address)
        state.word_count, state.class_count = len(program.words), len(program.classes)
        state.codes, state.traits = linked.codes.buffer_info()[0], linked.traits.buffer_info()[0]
        state.constants = self._pointers.buffer_info()[0]
        state.helpers = state.constants + len(_CONSTANTS) * self._pointers.itemsize
        state.missing, state.removed_key, state.hash_of_none = id(ABSENT), removed_key(), hash(None)
        state.knows_all_names, state.most_bytes = (
            program.knows_all_names,
            most_bytes or state.region,
        )
        state.depth = remaining_calls().value - _SPARE_CALLS
        state.crossing = max(2, state.depth // _MOST_CROSSINGS * (sys.version_info >= (3, 12)))
        state.stack_limit = stack_end() + _SPARE_STACK
        for field, (module, name) in _LIBRARY_CLASSES.items():
            setattr(state, field, id(getattr(sys.modules.get(module), name, None)))
        state.decimal_number = linked.classes.get(("decimal", "Decimal"), 0)
        if state.decimal_number:
            context = namespace_named(f"{OWN}.library.decimal", {})["described_context"]()
            state.decimal_precision, state.decimal_rounding, state.decimal_flags = context
        state.births = self._births.buffer_info()[0]
        state.steady, state.steady_count = self._steady.buffer_info()
        state.barred, state.barred_count = self._barred.buffer_info()
        state.callouts = state.asking = state.round = state.has_ended = state.line = 0
        state.entering = layout.MISSING
        root = self._words, program.names, linked.names, self._output, self._around.source, CLASSES
        is_loaded = bool(self._machine.load(id(root), skipped))
        self._loaded_words = self._words_now()[:]
        return is_loaded

    def run(self, rounds: int) -> Ending:
        """Go on until so many rounds have run in all, or `pause` is called."""
        self.state.loop, self.state.last_round = self._linked.parts["loop"], rounds
        return Ending(self._machine.run(0, 0))

    def seek(self, items: int, *, from_start: bool) -> bool:
        """Pass over so many items. Like all that follows, it fails if it has halted."""
        return bool(self._machine.seek(items, from_start))

    def claim(self) -> bool:
        """Prepare for workers to be forked. No round may have run in this leg."""
        self.state.loop = self._linked.parts["claim"]
        return bool(self._machine.run(0, 0))

    def become_worker(self) -> None:
        self._machine.become_worker(0, 0)

    def run_early(self, rounds: int, tape: int) -> bool:
        """Run the early code of up to so many rounds, and write their tape at that address."""
        state = self.state
        state.loop, state.round, state.last_round = self._linked.parts["early"], 0, rounds
        return bool(self._machine.run_early(tape, 0))

    def merge(self, tape: int) -> bool:
        self.state.loop = self._linked.parts["merge"]
        return bool(self._machine.merge_tape(tape, 0))

    def check_apart(self) -> bool:
        """Whether all that this process has changed was claimed."""
        return bool(self._machine.check_apart(0, 0))

    def pause(self) -> None:
        self.state.last_round = 0

    def keep(self, dying: Collection[int], forgotten: Collection[str]) -> dict[str, object] | None:
        """Change the script's objects and globals. Gives the frame's new variables.

        The ids in `dying` and the locals in `forgotten` are those that nothing will read again.
        """
        words, now = self._linked.program.words, self._words_now()
        variables: dict[str, object] = {}
        for at, word in enumerate(words):
            is_forgotten = word.sort == "local" and word.name in forgotten
            if is_forgotten and self._loaded_words[at] not in (layout.MISSING, now[at]):
                variables[word.name] = None  # Its old value must be let go of all the same.
            if is_forgotten or word.sort == "note":
                now[at] = layout.NONE
        ids = array("q", dying)
        if not self._machine.keep(ids.buffer_info()[0], len(ids)):
            return None
        self.binding.store_class_variables()
        for at, (word, before, after) in enumerate(
            zip(words, self._before, self._words, strict=True)
        ):
            if word.sort == "global":
                if not self._births[at] and after is not before:
                    self._store_global(word, after)
            elif after is not before and word.name not in forgotten:
                variables[word.name] = after
        for _, at in sorted((birth, at) for at, birth in enumerate(self._births) if birth):
            self._store_global(words[at], ABSENT)
            self._store_global(words[at], self._words[at])
        return variables

    @property
    def gives_plain_result(self) -> bool:
        """Whether it has returned nothing but None or a small int."""
        word = self._result_word()
        return word in (layout.MISSING, layout.NONE) or word & 1 == 1

    def keep_output(self) -> dict[str, object] | None:
        """As `keep`, for when nothing will look at the script's objects again."""
        word = self._result_word()
        result = word >> 1 if word & 1 else None
        return {RESULT: result} if self._machine.keep_output(0, 0) else None

    def _result_word(self) -> int:
        words, now = self._linked.program.words, self._words_now()
        return next((now[at] for at, word in enumerate(words) if word.sort == "result"), 0)

    def _words_now(self) -> "ctypes.Array[ctypes.c_int64]":
        return (ctypes.c_int64 * len(self._linked.program.words)).from_address(self.state.words)

    def _store_global(self, word: ProgramWord, value: object) -> None:
        namespace = namespace_named(word.namespace, self._around.namespace)
        if value is ABSENT:
            namespace.pop(word.name, None)
        else:
            namespace[word.name] = value

    def unload(self) -> None:
        self._machine.unload(0, 0)
        # These lead back to this leg, and a cycle would keep the script's old values alive.
        self._helpers, self.on_tick = (), lambda: None
        self._before.clear()
        self._words.clear()

    def write_output(self) -> None:
        pieces = zip(self._output[::2], self._output[1::2], strict=True)
        for (file, is_flush), run in groupby(pieces, lambda piece: (piece[0], piece[1] is None)):
            texts = map(itemgetter(1), run)
            if is_flush:
                file.flush()
            elif library_name(type(file)) == "_hashlib.HASH":
                file.update(b"".join(texts))
            else:
                file.writelines(texts)

    def _tick(self) -> None:
        self.on_tick()

    def _word(self, at: int, word: ProgramWord) -> object:
        around, settled = self._around, self._linked.settled
        if at in settled:
            return settled[at]
        match word.sort:
            case "constant":
                return word.name
            case "note":
                return None
            case "frozen":
                return settled.setdefault(at, self._frozen(word))
            case "cell" if word.name not in around.cells:
                raise Outdated(f"`{word.name}` is in no cell")
            case "cell":
                return around.cells[word.name]
            case "local" if word.assumed and word.name in around.variables:
                raise Outdated(f"`{word.name}` has a value that the loop would take from it")
            case "local" | "result":
                return around.variables.get(word.name, ABSENT)
        value = global_in(namespace_named(word.namespace, around.namespace), word.name)
        if word.assumed is not None and token_of(value) != word.assumed:
            raise Outdated(f"`{word.name}` has changed")
        return settled.setdefault(at, value) if word.namespace.startswith(f"{OWN}.") else value

    def _frozen(self, word: ProgramWord) -> object:
        """A set of constants, as CPython's compiler made it, since its order may show."""
        for code, _ in self._around.codes():
            for constant in code.co_consts if code.co_filename == word.namespace else ():
                if type(constant) is frozenset and sorted(map(repr, constant)) == word.name:
                    return constant
        return ABSENT

    def _make(self, head: int, fields: tuple[Any, ...]) -> object:
        """None if Python can have no such object."""
        kind, class_ = head & 0xFF, self.binding.real_classes[head >> 16 & 0xFFFF]
        if kind == layout.INSTANCE:
            return stand_in_for(class_).host_object(*fields)
        if kind in (layout.RANGE, layout.SLICE):
            return class_(*fields)
        if kind == layout.VIEW:
            return getattr(fields[0], {KEYS: "keys", VALUES: "values", ITEMS: "items"}[class_])()
        if kind == layout.METHOD:
            return _bound(*fields)
        if kind == layout.FUNCTION:
            return self._function(*fields)
        if kind == layout.GENERATOR and type(fields[0]) is FunctionType:
            return _finished_generator(fields[0])
        return None

    def _function(self, number: int, defaults: Any, keywords: Any, *cells: CellType) -> object:
        linked = self._linked
        if not linked.real_codes:
            for code, namespace in self._around.codes():
                at = linked.functions.get(key_of_code(code, namespace), -1)
                linked.real_codes[at] = code, namespace
        if number not in linked.real_codes or not linked.program.functions[number].may_leave:
            return None
        function = FunctionType(*linked.real_codes[number], None, defaults, cells)
        function.__kwdefaults__ = keywords
        return function

    def _restore(self, head: int, fields: tuple[Any, ...], target: object) -> None:
        if head & 0xFF == layout.INSTANCE:
            stand_in_for(type(target)).host_restore(target, *fields)
        elif head & 0xFF == layout.ITERATOR:
            iterators.move_to(target, *fields)
        else:
            iterators.use_up(target)


def _bound(function: Any, receiver: object) -> object:
    if type(function) is FunctionType and is_own(function):
        return getattr(receiver, function.__name__, None)
    return (
        MethodType(function, receiver)
        if type(function) is FunctionType
        else function.__get__(receiver)
    )


def _finished_generator(function: FunctionType) -> object:
    code = function.__code__
    if is_own(function) or code.co_kwonlyargcount:
        return None
    generator = function(*[()] * code.co_argcount)
    generator.close()
    return generator


def _purity_of(value: object) -> object:
    """True if that holds for its whole class, and `ABSENT` if for those that have no time zone.

    None if it holds for this object.
    """
    if purity.may_hold_code(type(value)) and purity.is_pure(value):
        return ABSENT
    if type(value).__name__ == "callable_iterator":
        return NotImplemented
    return purity.has_pure_class(value) or (None if purity.is_pure_result(value) else False)


def _members(iterable: Any) -> list[object]:
    return list(iterable)


def _fields(value: object) -> object:
    return stand_in_for(type(value)).host_fields(value)


def _is_in_class(source: bytes, code: int) -> bool:
    return bool(sys.modules[f"{OWN}.patterns"].is_in_class(source, code))


def _is_subclass(real: Any, class_: Any) -> bool | None:
    """None if it cannot be told. `real` is `ABSENT` for a function, an iterator and their like."""
    if real is ABSENT or type(class_).__name__ not in ("type", "UnionType", "ABCMeta", "EnumType"):
        return None
    return issubclass(real, class_)
