"""Integer arithmetic that wraps, with a test of overflow that its user may act on as it likes."""

from runner.ir.builder import Builder, Operand, Term
from runner.ir.primitives import WRAPPING


def wrapped(b: Builder, op: str, one: Operand, other: Operand) -> tuple[Term, Term]:
    """A sum, a difference or a product, and whether it may differ from the exact one."""
    result = b.op(op := WRAPPING[op], one, other)
    if op == "wmul":
        return result, abs(b.op("to_float", one) * b.op("to_float", other)) >= 2.0**62
    signs = b.op("xor", result if op == "wadd" else one, other)
    return result, (result ^ one) & signs < 0
