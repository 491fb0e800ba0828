"""The operation table, with every module that fills it or implements a type loaded."""

import runner.ops.comparisons
import runner.ops.containers.consumers
import runner.ops.containers.iteration
import runner.ops.containers.lists
import runner.ops.containers.ordering
import runner.ops.containers.ranges
import runner.ops.containers.records
import runner.ops.containers.slices
import runner.ops.containers.streams
import runner.ops.containers.table_types
import runner.ops.containers.tuples
import runner.ops.numbers.arithmetic
import runner.ops.numbers.functions
import runner.ops.numpy.arrays
import runner.ops.numpy.pairwise
import runner.ops.operators
import runner.ops.random.numpy_generators
import runner.ops.random.standard
import runner.ops.subscripts
import runner.ops.text.strings  # noqa: F401
from runner.ops.table import OPERATIONS

__all__ = ["OPERATIONS"]
