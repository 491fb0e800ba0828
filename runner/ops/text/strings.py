"""Strings and their characters. `runner.ir.types.Text` says how a word stands for one."""

import operator

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.types import Text
from runner.ops.containers.sequences import SizedOps, by_position, search
from runner.ops.numbers.classes import as_index
from runner.ops.protocols import Comparison, implements
from runner.ops.table import operation
from runner.ops.values import Context, Value, Walk, a_length, boolean, integer, refuse


@implements(Text)
class TextOps(SizedOps):
    def compare(self, b: Context, how: Comparison, left: Value, right: Value) -> Value:
        if how is operator.eq:
            return boolean(left.term.eq(right.term))
        lengths = self.length(b, left), self.length(b, right)
        result = b.variable(b.op(how.__name__, *lengths))
        with b.block() as settled, b.count(b.op("min", *lengths)) as at:
            x, y = self.item_at(b, left, at).term, self.item_at(b, right, at).term
            with b.when(x.ne(y)):
                result.set(y < x)  # A higher code point has a lower word.
                b.leave(settled)
        return boolean(result)

    def length(self, b: Context, value: Value) -> Term:
        return (value.term < 0).choose(1, a_length(b, _header_field(b, value, layout.LENGTH)))

    def item_at(self, b: Context, value: Value, at: Term) -> Value:
        code = b.load(layout.TEXT, _header_field(b, value, layout.DATA) + at * 4, "I")
        return Value(Text(), ((value.term < 0).choose(value.term, -1 - code),))

    def contains(self, b: Context, value: Value, item: Value) -> Term:
        if not isinstance(item.type, Text):
            return super().contains(b, value, item)
        b.check(item.term >= 0)  # Only single characters are searched for here.
        return search(b, value, item)

    def is_sliced_in_place(self, b: Context, value: Value) -> bool:
        return True

    def walk(self, b: Context, value: Value) -> Walk:
        return by_position(b, value)


def _header_field(b: Context, text: Value, field: int) -> Term:
    """A single character has no header, and reads an empty one."""
    return b.load(layout.TEXT, text.term.op("max", layout.NOWHERE) + field)


@operation(ord, "ord")
def _ord(b: Context, value: Value) -> Value:
    if not isinstance(value.type, Text):
        raise refuse("ord", value)
    b.check(value.term >= 0)
    return integer(-1 - value.term)


@operation(chr, "chr")
def _chr(b: Context, value: Value) -> Value:
    b.check((code := as_index(b, value)).outside(0, 0x10FFFF))
    return Value(Text(), (-1 - code,))
