"""The functions of `operator`."""

from typing import Any

from runner.managed.library.native import as_small
from runner.managed.marks import STAND_INS

# Each stands on a line of its own, by which the compiler finds its syntax.
_FUNCTIONS: dict[str, Any] = {
    "add": lambda a, b, /: a + b,
    "sub": lambda a, b, /: a - b,
    "mul": lambda a, b, /: a * b,
    "truediv": lambda a, b, /: a / b,
    "floordiv": lambda a, b, /: a // b,
    "mod": lambda a, b, /: a % b,
    "pow": lambda a, b, /: a**b,
    "and_": lambda a, b, /: a & b,
    "or_": lambda a, b, /: a | b,
    "xor": lambda a, b, /: a ^ b,
    "lshift": lambda a, b, /: a << b,
    "rshift": lambda a, b, /: a >> b,
    "lt": lambda a, b, /: a < b,
    "le": lambda a, b, /: a <= b,
    "eq": lambda a, b, /: a == b,
    "ne": lambda a, b, /: a != b,
    "ge": lambda a, b, /: a >= b,
    "gt": lambda a, b, /: a > b,
    "getitem": lambda a, b, /: a[b],
    "contains": lambda a, b, /: b in a,
    "neg": lambda a, /: -a,
    "not_": lambda a, /: not a,
    "index": lambda a, /: as_small(a),
}
STAND_INS.update({f"_operator.{name}": function for name, function in _FUNCTIONS.items()})
