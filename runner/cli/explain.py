"""The text of `runner explain`: what became of each loop that took time, and why."""

import ast
import linecache
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import decode_source
from zipimport import zipimporter

from runner.cli.advice import worth_following
from runner.cli.sampling import Place, Sampler
from runner.cli.timings import PYTHON, LoopTiming, RunTimings
from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.tallies import LoopTally
from runner.loader.syntax import Comprehension, Loop
from runner.reasons import Reason, Why

_LEAST_SHARE, _LEAST_SECONDS = 0.01, 0.005
_IN_KERNELS = ("batched", "compiled, in order")
_WIDEST_SOURCE = 96


def sampler_for(coordinator: Coordinator) -> Sampler:
    return Sampler(lambda: frozenset([*coordinator.preparing, *coordinator.compiling]))


def explanation(coordinator: Coordinator, sampler: Sampler) -> Iterator[str]:
    coordinator.sum_up()
    keys = defaultdict[Place, set[object]](set)
    for hooked, _ in coordinator.recipes.values():
        keys[hooked.file, hooked.node.lineno].add(id(hooked))
    loops = [tally for tally in coordinator.tallies.values() if tally.is_worth_reporting]
    run = RunTimings(sampler.seconds, loops, _lines_of, keys)
    total = max(run.total, 1e-9)
    shown = [loop for loop in run.loops if _is_worth_showing(loop, total)]
    yield ""
    whole = total + run.compiling
    yield f"The run took {whole:.2f} s. A loop's share includes the loops and calls inside it."
    if run.compiling >= _LEAST_SECONDS:
        yield (
            f"The shares leave out {run.compiling:.2f} s that passed while loops were being "
            "compiled. The next run finds their code in the cache."
        )
    given: set[tuple[str, Reason]] = set()
    for loop in sorted(shown, key=lambda loop: -loop.total):
        file, line = loop.place
        source = "".join(_source(file)[line - 1 : line]).strip()
        yield ""
        yield f"{os.path.basename(file)}:{line}  {source[:_WIDEST_SOURCE]}"
        yield f"  {'time':<7}{loop.total / total:.0%} ({loop.total:.2f} s)"
        advised = worth_following(loop, total, coordinator.rules)
        for label, fact in _facts(loop):
            yield f"  {label:<7}{fact}"
            if isinstance(fact, Reason) and fact in advised and (file, fact) not in given:
                given.add((file, fact))
                yield f"  {'try':<7}{fact.advice}"
    if len(shown) < len(loops):
        yield ""
        yield (
            f"Loops that took under {_LEAST_SHARE:.0%} each in Python, or that run as part of "
            f"one above: {len(loops) - len(shown)}."
        )
    elif not loops:
        yield "No loop ran." if coordinator.hooks_loops else "Every loop was left to Python."


def _is_worth_showing(loop: LoopTiming, run_seconds: float) -> bool:
    if loop.tally.is_compiled or loop.tally.in_python_batches:
        return True
    return loop.total - loop.covered >= _LEAST_SHARE * run_seconds


def _facts(loop: LoopTiming) -> Iterator[tuple[str, str | Reason]]:
    tally, tier = loop.tally, loop.tier
    lanes = f", {tally.lanes} lanes" if tally.lanes > 1 and tier in _IN_KERNELS else ""
    yield "tier", tier + lanes
    if counts := [f"{count:,} {who}" for who, count in loop.rounds.items() if count]:
        is_early = loop.rounds[PYTHON] and loop.python_meanwhile > loop.in_python
        yield "rounds", "; ".join(counts) + (", mostly during compiling" if is_early else "")
    if tally.roles and tally.batched:
        yield "roles", ", ".join(f"{name}: {role}" for name, role in tally.roles)
    halt = None if tier in _IN_KERNELS else tally.managed_reason
    if halt and str(halt) == str(tally.reason):
        yield "why", halt
        halt = None
    elif loop.is_overtaken and tier == PYTHON:
        yield "why", "it ended before its compiler did; explain it again to see what comes of that"
    elif tally.reason:
        yield "why", tally.reason
    elif tier == PYTHON and not (halt or tally.in_python_batches or tally.is_compiled):
        is_shell = loop.in_python < loop.total / 2
        yield "why", "its time is in the loops inside it" if is_shell else Why.BRIEF()
    if halt:
        yield "halts", halt
    if (why := tally.serial_reason) and why != tally.managed_reason:
        yield "serial", why


def _lines_of(loop: LoopTally) -> range:
    return range(loop.line, _last_lines(loop.file).get(loop.line, loop.line) + 1)


@cache
def _source(file: str) -> list[str]:
    """The lines of a file, which may lie in a zip."""
    with suppress(ImportError, OSError):
        text = decode_source(zipimporter(os.path.dirname(file)).get_data(file))
        return [line + "\n" for line in text.split("\n")]
    return linecache.getlines(file)


@cache
def _last_lines(file: str) -> dict[int, int]:
    """For each line on which a loop begins, the line on which the outermost of them ends."""
    try:
        nodes = ast.walk(ast.parse("".join(_source(file))))
    except (SyntaxError, RecursionError):  # The file has changed since it ran.
        return {}
    loops = [
        node
        for node in nodes
        if isinstance(node, Loop | ast.AsyncFor | Comprehension | ast.FunctionDef)
    ]
    return {node.lineno: node.end_lineno or node.lineno for node in reversed(loops)}
