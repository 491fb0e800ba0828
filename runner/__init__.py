"""Run a plain Python script as vector batches, with CPython's exact result."""

from runner.errors import BudgetExceeded

__all__ = ["BudgetExceeded"]
