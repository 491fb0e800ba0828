"""Finds the source of rounds for what a loop goes through."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from runner.coordinator.sources.bars import BarSource, bar_behind, is_bar, shares_items
from runner.coordinator.sources.files import FileSource, Layers
from runner.coordinator.sources.iterators import (
    TABLES_AND_VIEWS,
    Opaque,
    is_known,
    is_sequence,
    outline_of,
)
from runner.coordinator.sources.plain import IteratorSource, RangeSource, SequenceSource
from runner.coordinator.sources.rounds import ENDLESS, RoundSource
from runner.coordinator.sources.streams import StreamSource
from runner.coordinator.sources.table_rounds import TableSource
from runner.coordinator.sources.tables import StreamedTable, TableIterator
from runner.coordinator.sources.wrapped import LayeredSource, peeled, wrapped_source
from runner.cpython.references import other_holders
from runner.isolation import unseen
from runner.patches import is_written_in_python
from runner.reasons import Reason, Why
from runner.source import Wrapper


def source_of(held: list[Any], wrappers: Sequence[Wrapper] = ()) -> RoundSource | None:
    """The source for `held[0]`, or None if iterating over it might have side effects.

    The iterable comes in a list so that its other holders can be counted.
    """
    if wrappers:
        return wrapped_source(held, wrappers)
    (holders,) = other_holders(held)
    return _source(held[0], is_shared=holders > 0) or _with_bar(held[0], is_shared=holders > 0)


def stream_of(
    held: list[Any], wrappers: Sequence[Wrapper] = (), *, only_files: bool = False
) -> RoundSource | None:
    """For what is no other source. It leaves `held` as it was if it gives None."""
    if not (found := peeled(held, wrappers)):
        return None
    layers, within = found
    is_file = Layers.of(within[0]) is not None
    # An iterator of the script's own would notice being asked for its iterator a second time.
    if not is_file and (only_files or (layers and is_written_in_python(type(within[0])))):
        return None
    if not layers:
        return _stream(held)
    held.clear()
    for layer in layers:
        if layer.name == "enumerate":
            within[0] = layer.around(within[0], 0)
    return LayeredSource(layers, _stream(within))


def _stream(held: list[Any]) -> RoundSource:
    """For any iterable at all. The loop itself asks for its iterator, and lets go of it."""
    if is_bar(held[0]):
        return BarSource(held[0], _stream([held[0].iterable]))
    if source := _file_source(held):
        return source
    stream = StreamSource(chain.from_iterable(map(list.pop, [held])))
    stream.unbegun = held
    return stream


def _file_source(held: list[Any]) -> RoundSource | None:
    number = None
    if type(held[0]) is not enumerate:
        layers = Layers.of(held[0])
    elif other_holders(held) == [0]:
        parts: Any = held[0].__reduce__()
        inner, number = parts[1]
        layers = Layers.of(inner)
    else:
        return None
    if layers is None:
        return None
    if layers.is_seekable:
        return FileSource(held.pop(), layers, number)
    with unseen():
        from runner.coordinator.sources.memory import MemorySource
        from runner.coordinator.sources.pipes import PipeSource
    return (PipeSource if layers.binary else MemorySource)(held.pop(), layers, number)


def why_not(iterable: Any) -> Reason:
    """Why `source_of` gave None."""
    iterable = iterable.iterable if is_bar(iterable) else iterable
    why = Why.SHARED_SOURCE if is_known(iterable) else Why.UNKNOWN_SOURCE
    return why(type(iterable).__name__)


def _source(iterable: Any, *, is_shared: bool) -> RoundSource | None:
    class_ = type(iterable)
    if class_ is range:
        return None if iterable[ENDLESS:] else RangeSource(iterable)
    if issubclass(class_, StreamedTable):
        return TableSource(iterable)
    if is_sequence(iterable):
        return SequenceSource(iterable)
    if class_ in TABLES_AND_VIEWS:
        iterable = iter(iterable)
    elif is_shared:
        return None
    elif class_ is enumerate and (numbered := _numbered_table(iterable)):
        return numbered
    try:
        outline = outline_of(iterable)
    except Opaque:
        return None
    return IteratorSource(iterable, outline) if (outline.length() or 0) < ENDLESS else None


def _numbered_table(numbered: Any) -> RoundSource | None:
    *inner, first = numbered.__reduce__()[1]
    if type(inner[0]) is not TableIterator or other_holders(inner) != [1]:
        return None
    return (
        None if inner[0].has_begun or abs(first) > ENDLESS else TableSource(inner[0].table, first)
    )


def _with_bar(iterable: Any, *, is_shared: bool) -> RoundSource | None:
    """For `tqdm(items)`, and for `enumerate(tqdm(items))`."""
    if is_bar(iterable):
        bar, is_shared = iterable, is_shared or shares_items(iterable)
        inner = _source(bar.iterable, is_shared=is_shared)
    elif type(iterable) is enumerate and not is_shared:
        parts: Any = iterable.__reduce__()
        *iterators, first = parts[1]
        del parts  # It would count as a holder.
        bar = bar_behind(iterators, 0)
        is_plain = bar is not None and _source(bar.iterable, is_shared=True)
        inner = _source(enumerate(bar.iterable, first), is_shared=False) if is_plain else None
    else:
        return None
    return inner and BarSource(bar, inner)
