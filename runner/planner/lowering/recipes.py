"""The planned loop's own iterable, which Python has made before the plan begins."""

from collections.abc import Hashable

from runner.ir.builder import Term
from runner.ir.plan import Path, Step
from runner.ir.types import Static
from runner.ops.catalogue import OPERATIONS
from runner.ops.containers import combinatorics
from runner.ops.protocols import walk_of
from runner.ops.spaces import Unsupported
from runner.ops.table import Method
from runner.ops.values import Value, Walk, iterator
from runner.planner.inputs.entry import ScriptObject
from runner.planner.lowering.loops import may_resize
from runner.planner.lowering.rows import walk_of_rows
from runner.planner.lowering.state import Lowering
from runner.reasons import Why
from runner.source import Recipe

_OPERATIONS: dict[str, Hashable] = {
    "enumerate": enumerate,
    "zip": zip,
    "strict zip": zip,
    "reversed": reversed,
}
_OF_FIXED_LENGTH = {"reversed", "strict zip"}


def walk_at(b: Lowering, path: Path) -> Walk:
    value = _value_at(b, path)
    if value.type == Static(ScriptObject(path)):
        raise Unsupported(Why.ITERATED("containers", "they have changed or differ in length"))
    return walk_of(b, value)


def _value_at(b: Lowering, path: Path) -> Value:
    if type(b.entry.object_at(path)) is not Recipe:
        return b.entry.value(b, path)
    b.entry.fixed((*path, Step("class", "")))
    name, arity = (b.entry.fixed((*path, Step("item", field))) for field in (0, 1))
    if name == "rows":
        return iterator(walk_of_rows(b, (*path, Step("item", 2))))
    parts = [_value_at(b, (*path, Step("item", 2), Step("item", n))) for n in range(arity)]
    walk = _made(b, name, parts)
    if name in _OF_FIXED_LENGTH and may_resize(b, walk):
        raise Unsupported(Why.ITERATED("a container", "adds to it or takes from it"))
    return iterator(walk)


def _made(b: Lowering, name: str, parts: list[Value]) -> Walk:
    match name:
        case "members":
            return walk_of(b, parts[0])
        case "keys" | "values" | "items":
            table, count = parts
            view = OPERATIONS[Method(dict, name)].lower(b, table)
            return _while_as_long(b, walk_of(b, view), count.term)
        case "product":
            return combinatorics.product([walk_of(b, pool) for pool in parts])
        case "permutations":
            raise Unsupported(Why.UNKNOWN_SOURCE(name))
        case "combinations":
            pool, count, *ranks = parts
            tables = [walk_of(b, table) for table in ranks]
            return combinatorics.combinations(b, walk_of(b, pool), count.term, tables)
    return walk_of(b, OPERATIONS[_OPERATIONS[name]].lower(b, *parts))


def _while_as_long(b: Lowering, entries: Walk, count: Term) -> Walk:
    """Go through a table while its length stays the same. Python raises once it has changed."""

    def length() -> Term:
        b.check(entries.length().ne(count))
        return count

    return Walk(length, entries.item, entries.spaces)
