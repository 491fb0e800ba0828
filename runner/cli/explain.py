"""The text of `runner explain`: what became of each loop that took time, and why."""

import ast
import linecache
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import decode_source
from zipimport import zipimporter

from runner.cli.sampling import Sampler
from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.tallies import LoopTally
from runner.loader.syntax import Comprehension, Loop
from runner.reasons import Why

_LEAST_SHARE = 0.01
_IN_KERNELS = ("batched", "compiled, in order")
_WIDEST_SOURCE = 96


def explanation(coordinator: Coordinator, sampler: Sampler) -> Iterator[str]:
    loops = [tally for tally in coordinator.tallies.values() if tally.is_worth_reporting]
    total = max(sampler.seconds, 1e-9)
    shares = [sampler.seconds_in(loop.file, _lines_of(loop)) / total for loop in loops]
    shown = [
        (share, loop)
        for share, loop in zip(shares, loops, strict=True)
        if share >= _LEAST_SHARE or loop.is_compiled or loop.in_python_batches
    ]
    yield ""
    yield f"The run took {total:.2f} s. A loop's share includes the loops and calls inside it."
    for share, loop in sorted(shown, key=lambda pair: -pair[0]):
        source = "".join(_source(loop.file)[loop.line - 1 : loop.line]).strip()
        yield ""
        yield f"{os.path.basename(loop.file)}:{loop.line}  {source[:_WIDEST_SOURCE]}"
        facts = [("time", f"{share:.0%} ({share * total:.2f} s)"), *_facts(loop)]
        yield from (f"  {label:<7}{text}" for label, text in facts)
    if len(shown) < len(loops):
        yield ""
        yield f"Loops in Python that took under {_LEAST_SHARE:.0%} each: {len(loops) - len(shown)}."
    elif not loops:
        yield "No loop ran." if coordinator.hooks_loops else "Every loop was left to Python."


def _facts(loop: LoopTally) -> Iterator[tuple[str, str]]:
    rounds = {
        "batched": loop.batched - loop.in_managed_batches,
        "compiled, in order": loop.scalar - loop.in_managed_code + loop.in_managed_batches,
        "managed batches": loop.in_managed_batches,
        "managed code": loop.in_managed_code - loop.in_managed_batches,
        "Python batches": loop.in_python_batches,
        "Python": loop.python - loop.in_python_batches,
    }
    tier = max(rounds, key=rounds.__getitem__) if any(rounds.values()) else "Python"
    yield (
        "tier",
        tier + (f", {loop.lanes} lanes" if loop.lanes > 1 and tier in _IN_KERNELS else ""),
    )
    if any(rounds.values()):
        yield "rounds", "; ".join(f"{count:,} {who}" for who, count in rounds.items() if count)
    if loop.roles and loop.batched:
        yield "roles", ", ".join(f"{name}: {role}" for name, role in loop.roles)
    is_brief = tier == "Python" and not loop.in_python_batches
    if why := loop.reason or (Why.BRIEF() if is_brief else None):
        yield "why", str(why)
        if why.advice and tier not in ("Python batches", "managed batches", "managed code"):
            yield "try", why.advice
    if (why := loop.managed_reason) and why != loop.reason and tier not in _IN_KERNELS:
        yield "halts", str(why)
    if why := loop.serial_reason:
        yield "serial", str(why)
        if why.advice:
            yield "try", why.advice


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
