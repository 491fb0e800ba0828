"""Iterators that Python has made, as calls that make their like."""

import gc
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from types import FunctionType, GeneratorType, WrapperDescriptorType
from typing import Any, NamedTuple

from runner.cpython.frames import read_locals
from runner.cpython.references import other_holders
from runner.patches import is_written_in_python
from runner.source import Recipe

_EXAMPLES: tuple[Any, ...] = ([], (), "", "\u20ac", range(0))
_SEQUENCE_ITERATORS = {type(iter(example)) for example in _EXAMPLES}
_HAS_STAR, _HAS_DOUBLE_STAR = 4, 8
"""Flags of code. `inspect` has them too, and takes long to import."""
_STATELESS = (map, filter, zip, enumerate)
_RETURN_SELF = (lambda self: self).__code__.co_code
_VIEWS = {"keys": dict.keys, "values": dict.values, "items": dict.items}


class IteratorCall(NamedTuple):
    callee: Any
    arguments: tuple[Any, ...]


class Feeder:
    """Lets the library call the host: `read` with no arguments, or `hear` with a tuple of them."""

    def __init__(self, read: Callable[[], object], hear: Callable[..., object]) -> None:
        self._read, self._hear = read, hear

    def __call__(self, report: tuple[object, ...] | None = None) -> Any:
        return self._read() if report is None else self._hear(*report)


def call_for_recipe(shown: Any) -> object:
    if not isinstance(shown, Recipe):
        return shown
    name, parts = shown.name, tuple(map(call_for_recipe, shown.parts))
    if name in ("members", *_VIEWS):
        return parts[0] if name == "members" else IteratorCall(_VIEWS[name], parts[:1])
    if name == "combinations":
        return IteratorCall(itertools.combinations, (parts[0], len(parts) - 1))
    callees = {"reversed": reversed, "enumerate": enumerate, "product": itertools.product}
    return IteratorCall({**callees, "permutations": itertools.permutations}.get(name, zip), parts)


def tables_in(source: object) -> Iterator[object]:
    if isinstance(source, IteratorCall):
        for part in source.arguments:
            yield from tables_in(part)
    elif isinstance(source, dict | set):
        yield source


def position_of(iterator: Any) -> tuple[object, int] | None:
    """The sequence that an iterator goes through, and how far it has come."""
    if type(iterator) not in _SEQUENCE_ITERATORS:
        return None
    _, (sequence,), *position = iterator.__reduce__()
    return (sequence, position[0] or 0) if position else (None, 0)


def move_to(iterator: Any, source: object, position: int) -> None:
    if source is None:
        deque(iterator, 0)
    elif (before := position_of(iterator)) and position > before[1]:
        next(itertools.islice(iterator, position - before[1] - 1, None), None)


def call_behind(iterator: Any) -> IteratorCall | None:
    """For an iterator that has no state but that of its parts, or that has not begun."""
    class_ = type(iterator)
    if class_ is GeneratorType:
        call = generator_call(iterator) if _is_unstarted(iterator) else None
        if iterator.gi_code.co_name != "<genexpr>":
            return call
    else:
        call = _call_of_builtin(iterator)
    # The call asks its parts for their iterators, which Python has done already.
    return None if call and any(map(_notices_iter, call.arguments)) else call


def _notices_iter(part: object) -> bool:
    if not (is_written_in_python(type(part)) and hasattr(type(part), "__next__")):
        return False
    method = getattr(type(part), "__iter__", None)
    if type(method) is not FunctionType:
        return type(method) is not WrapperDescriptorType
    return method.__code__.co_code != _RETURN_SELF


def _call_of_builtin(iterator: Any) -> IteratorCall | None:
    class_ = type(iterator)
    if class_ in _STATELESS:
        _, arguments, *is_strict = iterator.__reduce__()
        return None if is_strict else IteratorCall(class_, arguments)
    if class_ is itertools.groupby:  # It holds only its source and its key until it has begun.
        parts = [part for part in gc.get_referents(iterator) if part is not class_]
        return IteratorCall(class_, tuple(parts)) if len(parts) == 2 else None
    if class_ in (itertools.pairwise, itertools.accumulate):
        # Each holds only its source until it has begun, and `accumulate` a None for `initial`.
        parts = [part for part in gc.get_referents(iterator) if part not in (None, class_)]
        return IteratorCall(class_, (parts[0],)) if len(parts) == 1 else None
    return None


def _is_unstarted(generator: Any) -> bool:
    return bool(generator.gi_frame) and not (generator.gi_suspended or generator.gi_running)


def generator_call(generator: Any) -> IteratorCall | None:
    code = generator.gi_code
    functions = (part for part in gc.get_referents(generator) if type(part) is FunctionType)
    function = next((each for each in functions if each.__code__ is code), None)
    if not function or code.co_kwonlyargcount or code.co_flags & _HAS_DOUBLE_STAR:
        return None
    values = read_locals(generator.gi_frame, code.co_varnames)
    arguments = tuple(values.get(name) for name in code.co_varnames[: code.co_argcount])
    has_star = code.co_flags & _HAS_STAR
    starred: Any = values.get(code.co_varnames[code.co_argcount], ()) if has_star else ()
    return IteratorCall(function, (*arguments, *starred))


def use_up(iterator: object) -> None:
    """Its like has run out. The parts of any other iterator have been used up already."""
    if isinstance(iterator, GeneratorType):
        iterator.close()


def held_only_by(held: list[Any], holders: int = 0) -> Iterator[int]:
    """The ids of these iterators, and of those inside them, that nothing else can reach."""
    for at, others in enumerate(other_holders(held)):
        if others == holders and (call := call_behind(held[at])):
            yield id(held[at])
            parts = list(call.arguments)
            del call
            yield from held_only_by(parts, 1)
