"""Keeps the frames that started the script out of its traceback."""

import sys
from itertools import pairwise
from types import TracebackType

from runner.errors import BudgetExceeded, drop_own_frame
from runner.source import is_part_of_round


def hide_runner_frames(error: BaseException) -> None:
    """For an exception that is ending the process, and has lost the launcher's frames."""
    if isinstance(error, KeyboardInterrupt | BudgetExceeded):
        end_at_the_script(error.__traceback__)
    show_only(_without_loop_lines(error.__traceback__))


def _without_loop_lines(traceback: TracebackType | None) -> TracebackType | None:
    """A late statement of Python batches has a frame of its own, which stands for the loop's."""
    entries = _entries(traceback)
    kept = [a for a, b in pairwise(entries) if not is_part_of_round(b.tb_frame.f_code)]
    for caller, callee in pairwise(kept := kept + entries[-1:]):
        caller.tb_next = callee
    return kept[0] if kept else None


def _entries(traceback: TracebackType | None) -> list[TracebackType]:
    entries = []
    while traceback:
        entries.append(traceback)
        traceback = traceback.tb_next
    return entries


def end_at_the_script(traceback: TracebackType | None) -> None:
    """Cut off the calls into runner in which a loop was stopped: the loop's line says it all."""
    for caller, callee in reversed(list(pairwise(_entries(traceback)))):
        package = str(callee.tb_frame.f_globals.get("__name__")).partition(".")[0]
        if package == "runner":
            caller.tb_next = None
        elif package not in sys.stdlib_module_names:
            return


def show_only(traceback: TracebackType | None) -> None:
    """Have the exception that is ending the process reported with this traceback.

    The exception itself goes on to the interpreter, which knows what exit status it stands for.
    """
    scripts_hook = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = scripts_hook
        sys.last_traceback = error.__traceback__ = traceback
        try:
            scripts_hook(kind, error, traceback)
        except BaseException as failure:
            drop_own_frame(failure)
            raise

    sys.excepthook = report
