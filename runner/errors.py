"""The exceptions that runner raises on purpose, and how it stays out of their tracebacks."""

from contextlib import suppress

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
    """Take off all frames down to the script's own code that raised `error`, if its code did.

    That code's frame still leads to them as its callers, so they let go of the script's objects.
    """
    trace = first = error.__traceback__
    while trace and str(trace.tb_frame.f_globals.get("__name__")).startswith(_OWN_MODULES):
        with suppress(RuntimeError):  # It is still running.
            trace.tb_frame.clear()
        trace = trace.tb_next
    error.__traceback__ = trace or first
