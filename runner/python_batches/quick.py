"""Batches of rounds that take only microseconds, where watching each round would cost more.

A quick batch is watched as a whole, so it counts only if it has no asides at all. Its tape is one
flat list: each step's number, then its operands. One function runs all the steps.
"""

import ast
import copy
import marshal
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

from runner.cpython.layouts import item_pointers
from runner.purity import Identities, Reach
from runner.purity.storage import Storage
from runner.python_batches.steps import TAPE, LateStep
from runner.python_batches.syntax import at, call, dotted, load, mentioned
from runner.python_batches.tape import Entry, Tape
from runner.python_batches.values import SCALARS
from runner.python_batches.variables import names_loaded
from runner.source import STEP

OPERAND, ENTRIES, NEXT, DEFERRED = "the operand", "the entries", "the next", "the deferred"
_SETTERS = frozenset(
    {"getcontext", "setcontext", "prec", "rounding", "traps", "setLevel", "disable", "setattr"}
    | {"filterwarnings", "simplefilter", "resetwarnings", "seterr", "set_printoptions"}
    | {"__enter__", "enter_context"}
)
MARSHALLED, PICKLED = b"m", b"p"

_CHECKS = {f"{TAPE}.{name}" for name in ("passive", "frozen", "copied", "indexed", "unchanged")}
_ATOMS = frozenset({int, float, str, bool, bytes, complex, type(None)})
_NESTED = frozenset({tuple, list, dict})
_DEEPEST = 6


class QuickRecording(NamedTuple):
    entries: list[Any]
    ends: list[int]
    """For each round, where its entries end."""
    assigned: list[str]
    """The variables that the batch has assigned. `last` has those whose values could travel."""
    last: dict[str, object]


class QuickTape(Tape):
    """Its attributes are builtins wherever that will do."""

    type, scalars = type, SCALARS

    def __init__(self, confirm: Callable[[], object] | None) -> None:
        super().__init__()
        self.extend = self.entries.extend
        self.approach = tuple  # type: ignore[assignment, method-assign]
        self.confirm = confirm or tuple
        self.steadily: Callable[[Entry], Entry] = self.confirmed if confirm else tuple

    def displayed(self, items: Sequence[object]) -> object:
        """For a list or a tuple that the step's own text spells out, so nothing else holds it."""
        return items if SCALARS.issuperset(map(type, items)) else self.passive(items)


class _Quickening(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        name, has_unchanged = dotted(node.func), f"{TAPE}.unchanged" in mentioned(node)
        self.generic_visit(node)
        if name == f"{TAPE}.emit":
            return at(call(f"{TAPE}.extend", *node.args), node)
        if name == f"{TAPE}.confirmed" and not has_unchanged:
            return at(call(f"{TAPE}.steadily", *node.args), node)
        if name == f"{TAPE}.passive" and isinstance(node.args[0], ast.List | ast.Tuple):
            return at(call(f"{TAPE}.displayed", *node.args), node)
        if name not in _CHECKS:
            return node
        kept = ast.NamedExpr(ast.Name(OPERAND, ast.Store()), node.args[0])
        is_scalar = ast.Compare(call(f"{TAPE}.type", kept), [ast.In()], [load(f"{TAPE}.scalars")])
        return at(ast.IfExp(is_scalar, load(OPERAND), call(name, load(OPERAND))), node)


def quickened(early: list[ast.stmt]) -> list[ast.stmt]:
    """The early statements for a `QuickTape`. They need the local variable `OPERAND`."""
    return [_Quickening().visit(statement) for statement in copy.deepcopy(early)]


def merging(steps: list[LateStep]) -> ast.stmt:
    """Runs the steps of a flat tape, and returns true from one that leaves the loop."""
    chosen: list[ast.stmt] = [ast.Pass()]
    for number, step in reversed(list(enumerate(steps))):
        body: list[ast.stmt] = [
            ast.Assign([ast.Name(f"operand {place}", ast.Store())], call(NEXT, load(ENTRIES)))
            for place in range(1, len(step.operands) + 1)
        ]
        body.append(step.statement)
        if any(operand.is_deferred for operand in step.operands):
            count = ast.Attribute(load(DEFERRED), "reached", ast.Store())
            body.append(ast.Assign([count], ast.Constant(0)))
        is_its_turn = ast.Compare(load(STEP), [ast.Eq()], [ast.Constant(number)])
        is_last = number == len(steps) - 1
        chosen = body if is_last else [ast.If(is_its_turn, body, chosen)]
    return ast.For(ast.Name(STEP, ast.Store()), load(ENTRIES), chosen, [])


def may_change_settings(reach: Reach) -> bool:
    """Whether the script's code in reach could change a setting around a step, and back."""
    walk = reach.walk
    streams = walk.users_names & {"stdout", "stderr"}
    codes = (function.__code__ for function in walk.stored[Storage.FUNCTION] if streams)
    swaps_streams = any(names_loaded(code, ("STORE_ATTR",), streams) for code in codes)
    return swaps_streams or not _SETTERS.isdisjoint(walk.users_names)


def is_constant(value: Any) -> bool:
    return all(map(is_constant, value)) if type(value) is tuple else type(value) in SCALARS


def is_plain(values: list[Any], known: Identities) -> bool:
    """Whether `marshal`, which is far quicker than a watched pickle, loses nothing of the values.

    The `known` objects must come back as themselves.
    """
    for _ in range(_DEEPEST):
        kinds = set(map(type, values))
        if not kinds <= _ATOMS | _NESTED:
            return False
        for each in known.among(_addresses(values)):
            if marshal.loads(marshal.dumps(each)) is not each:
                return False
        if kinds <= _ATOMS:
            return True
        nested = list(compress(values, map(_NESTED.__contains__, map(type, values))))
        nested = list(dict(zip(_addresses(nested), nested, strict=True)).values())
        tables = [each.values() for each in nested if type(each) is dict] if dict in kinds else []
        values = list(chain.from_iterable(nested + tables))
    return False


def _addresses(values: list[Any]) -> Iterable[int]:
    """`id` would call the worker's audit hook for each."""
    return memoryview(item_pointers(values)).cast("P")


def unpacked(data: bytes, loads: Callable[[bytes], Any]) -> Any:
    """The fields of a `QuickRecording`."""
    return (marshal.loads if data[:1] == MARSHALLED else loads)(data[1:])
