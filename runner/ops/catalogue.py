"""The operation table, with every module that fills it loaded."""

from runner.ops import (
    arithmetic,
    comparisons,
    functions,
    iteration,
    random,
    sequences,
    subscripts,
    tables,
)
from runner.ops.table import OPERATIONS

__all__ = [
    "OPERATIONS",
    "arithmetic",
    "comparisons",
    "functions",
    "iteration",
    "random",
    "sequences",
    "subscripts",
    "tables",
]
