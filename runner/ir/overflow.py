"""Integer arithmetic that wraps, with a test of overflow that its user may act on as it likes."""

from runner.ir.builder import Builder, Operand, Term
from runner.ir.nodes import INT_MAX, INT_MIN
from runner.ir.primitives import WRAPPING


def wrapped(b: Builder, op: str, one: Operand, other: Operand) -> tuple[Term, Term]:
    """A sum, a difference or a product, and whether it may differ from the exact one."""
    result = b.op(op := WRAPPING[op], one, other)
    if op == "wmul":
        return result, abs(b.op("to_float", one) * b.op("to_float", other)) >= 2.0**62
    if (constant := b.term(other).constant) is not None:
        added = int(constant) if op == "wadd" else -int(constant)
        return result, b.term(one) > INT_MAX - added if added > 0 else b.term(one) < INT_MIN - added
    signs = b.op("xor", result if op == "wadd" else one, other)
    return result, (result ^ one) & signs < 0
