"""The exceptions that runner raises on purpose, and how it stays out of their tracebacks."""


class RunnerError(Exception):
    """A run cannot go ahead as it was asked to. The message names the cause, for the user."""


class BudgetExceeded(Exception):
    """Raised in the script in place of the first round that its budget does not cover."""

    __module__ = "runner"


def drop_own_frame(error: BaseException) -> None:
    """Take the frame that caught `error` off its traceback. A bare `raise` does not put it back."""
    assert error.__traceback__ is not None
    error.__traceback__ = error.__traceback__.tb_next
