"""Finds the source of rounds for what a loop goes through."""

from typing import Any

from runner.coordinator.sources.bars import BarSource, bar_behind, is_bar
from runner.coordinator.sources.iterators import TABLES, Opaque, is_known, is_sequence, outline_of
from runner.coordinator.sources.plain import IteratorSource, RangeSource, SequenceSource
from runner.coordinator.sources.rounds import ENDLESS, RoundSource
from runner.cpython.references import other_holders
from runner.reasons import Reason, Why

_TABLES_AND_VIEWS = {*TABLES, type({}.keys()), type({}.values()), type({}.items())}


def source_of(held: list[Any]) -> RoundSource | None:
    """None if going through it might do anything. It comes in a list, to count its holders."""
    (holders,) = other_holders(held)
    return _source(held[0], is_shared=holders > 0) or _with_bar(held[0], is_shared=holders > 0)


def why_not(iterable: Any) -> Reason:
    """Why `source_of` gave None."""
    iterable = iterable.iterable if is_bar(iterable) else iterable
    why = Why.SHARED_SOURCE if is_known(iterable) else Why.UNKNOWN_SOURCE
    return why(type(iterable).__name__)


def _source(iterable: Any, *, is_shared: bool) -> RoundSource | None:
    class_ = type(iterable)
    if class_ is range:
        return None if iterable[ENDLESS:] else RangeSource(iterable)
    if is_sequence(iterable):
        return SequenceSource(iterable)
    if class_ in _TABLES_AND_VIEWS:
        iterable = iter(iterable)
    elif is_shared:
        return None
    try:
        outline = outline_of(iterable)
    except Opaque:
        return None
    return IteratorSource(iterable, outline) if (outline.length() or 0) < ENDLESS else None


def _with_bar(iterable: Any, *, is_shared: bool) -> RoundSource | None:
    """For `tqdm(items)`, and for `enumerate(tqdm(items))`."""
    if is_bar(iterable):
        bar, held = iterable, [iterable.iterable]
        # `tqdm.auto` keeps an iterator's methods for `async for`, which a plain loop never calls.
        own = 1 + sum(getattr(part, "__self__", None) is held[0] for part in vars(bar).values())
        own += vars(bar).get("iterable_iterator") is held[0]
        is_shared |= other_holders(held)[0] > own
        inner = _source(held[0], is_shared=is_shared)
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
