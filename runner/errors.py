"""The exceptions that runner raises on purpose, and how it stays out of their tracebacks."""

_OWN_MODULES = ("runner.", "contextlib")


class RunnerError(Exception):
    """A run cannot go ahead as it was asked to. The message names the cause, for the user."""


class BudgetExceeded(Exception):
    """Raised in the script in place of the first round that its budget does not cover."""

    __module__ = "runner"


def drop_own_frame(error: BaseException) -> None:
    """Take the frame that caught `error` off its traceback. A bare `raise` does not put it back."""
    assert error.__traceback__ is not None
    error.__traceback__ = error.__traceback__.tb_next


def drop_runners_frames(error: BaseException) -> None:
    """Take off all frames down to the script's own code that raised `error`, if its code did."""
    trace = first = error.__traceback__
    while trace and str(trace.tb_frame.f_globals.get("__name__")).startswith(_OWN_MODULES):
        trace = trace.tb_next
    error.__traceback__ = trace or first
