"""Run a plain Python script as vector batches, with CPython's exact result."""

from runner.decorator import batched
from runner.errors import BudgetExceeded

__all__ = ["BudgetExceeded", "batched"]
