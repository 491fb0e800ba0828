"""The row of a streamed table. It is never made: `row["name"]` is a load from that column."""

from dataclasses import dataclass

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.plan import Path, Step
from runner.ir.types import Optional, Static, Text
from runner.ops.spaces import Unsupported
from runner.ops.values import (
    MOST_ITEMS,
    Context,
    Subscripted,
    Value,
    Walk,
    boolean,
    integer,
    real,
    tuple_of,
)
from runner.planner.lowering.state import Lowering
from runner.reasons import Why
from runner.source import ColumnShown

_UNCHANGING = layout.TEXT
"""The region of memory that no kernel writes."""


@dataclass(frozen=True)
class TableRow(Subscripted):
    """The present round's. It has no words, so it cannot be stored or kept for another round."""

    columns: Path

    def __str__(self) -> str:
        return "a streamed row"

    def get_item(self, b: Context, index: Value) -> Value:
        assert isinstance(b, Lowering)
        assert b.row_number is not None
        if (name := b.spelling(index)) is None:
            raise Unsupported(Why.CONSTRUCT("a computed key of a streamed row"))
        column, at = (*self.columns, Step("item", name)), b.row_number

        def path(field: str) -> Path:
            return (*column, Step("item", ColumnShown._fields.index(field)))

        def load(field: str, offset: Term, element: str) -> Term:
            return b.load(_UNCHANGING, b.entry.value(b, path(field)).term + offset, element)

        if not b.entry.has(path("kind")):
            raise Unsupported(Why.FOREIGN_FORM(f"row[{name!r}]", "no column of numbers or text"))
        match b.entry.fixed(path("kind")):
            case "int":
                value = integer(load("cells", at * 8, "q"))
            case "float":
                value = real(load("cells", at * 8, "d"))
            case "bool":
                value = boolean(load("cells", at, "B").ne(0))
            case _:
                value = Value(Text(), (load("words", load("cells", at * 4, "i") * 8, "q"),))
        if not b.entry.fixed(path("has_gaps")):
            return value
        return Value(Optional(value.type), (load("present", at, "B").ne(0), *value.words))


def walk_of_rows(b: Lowering, parts: Path) -> Walk:
    """The executor runs only those rounds whose rows it has read."""
    first = b.entry.fixed((*parts, Step("item", 2)))

    def row(at: Term) -> Value:
        b.row_number = at
        value = Value(Static(TableRow((*parts, Step("item", 1)))))
        return value if first is None else tuple_of([integer(at + first), value])

    return Walk(lambda: b.term(MOST_ITEMS), row)
