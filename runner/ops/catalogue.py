"""The operation table, with every module that fills it loaded."""

from runner.ops import comparisons, operators, subscripts
from runner.ops.containers import (
    consumers,
    iteration,
    lists,
    ordering,
    records,
    sequences,
    slices,
    streams,
    tables,
)
from runner.ops.numbers import arithmetic, functions
from runner.ops.numpy import pairwise, vectors
from runner.ops.random import numpy_generators, standard
from runner.ops.table import OPERATIONS

__all__ = [
    "OPERATIONS",
    "arithmetic",
    "comparisons",
    "consumers",
    "functions",
    "iteration",
    "lists",
    "numpy_generators",
    "operators",
    "ordering",
    "pairwise",
    "records",
    "sequences",
    "slices",
    "standard",
    "streams",
    "subscripts",
    "tables",
    "vectors",
]
