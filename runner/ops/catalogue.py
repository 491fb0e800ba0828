"""The operation table, with every module that fills it loaded."""

from runner.ops import (
    arithmetic,
    comparisons,
    consumers,
    functions,
    iteration,
    lists,
    numpy_random,
    operators,
    ordering,
    pairwise,
    random,
    sequences,
    slices,
    streams,
    subscripts,
    tables,
    vectors,
)
from runner.ops.table import OPERATIONS

__all__ = [
    "OPERATIONS",
    "arithmetic",
    "comparisons",
    "consumers",
    "functions",
    "iteration",
    "lists",
    "numpy_random",
    "operators",
    "ordering",
    "pairwise",
    "random",
    "sequences",
    "slices",
    "streams",
    "subscripts",
    "tables",
    "vectors",
]
