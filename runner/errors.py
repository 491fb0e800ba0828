"""The exceptions that runner raises on purpose."""


class RunnerError(Exception):
    """A run cannot go ahead as it was asked to. The message names the cause, for the user."""


class BudgetExceeded(Exception):
    """Raised in the script in place of the first round that its budget does not cover."""
