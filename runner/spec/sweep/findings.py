"""Tells the user which points must run, and why."""

from collections.abc import Callable, Iterator

from runner.coordinator.session.progress import say
from runner.spec.grid import Grid
from runner.spec.sweep.messages import Answer
from runner.spec.sweep.reads import Read, in_words
from runner.spec.sweep.reuse import Causes

_MOST_CAUSES = 1000
Finding = tuple[int, Answer | Causes]
"""A point's place, with its stored answer or why it has none."""


def take_stored(findings: Iterator[Finding], take: Callable[[int, Answer], None]) -> None:
    stale = 0
    causes: set[Read | str] = set()
    for place, found in findings:
        if isinstance(found, Answer):
            take(place, found)
        elif found:
            stale += 1
            causes.update(found if len(causes) < _MOST_CAUSES else ())
    if stale:
        say(f"running {stale:,} of the saved points again, after a change in {in_words(causes)}")


def what_would_run(findings: Iterator[Finding], grid: Grid, without_cause: str) -> Iterator[str]:
    count = 0
    for place, found in findings:
        if not isinstance(found, Answer):
            count += 1
            why = f"a change in {in_words(found)}" if found else without_cause
            yield f"{grid.describe(place)}: {why}"
    yield f"{count:,} of {grid.size:,} points would run"
