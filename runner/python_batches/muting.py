"""Silences rounds that run a second time, through whichever alias of a stream they print."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

_ABSENT = object()


@contextmanager
def muted() -> Iterator[None]:
    with ExitStack() as undo:
        for name in ("stdout", "stderr", "__stdout__", "__stderr__"):
            if hasattr(stream := getattr(sys, name), "__dict__"):
                _replace(undo, stream, write=len, flush=_ignore)
            else:
                _replace(undo, sys, **{name: io.StringIO()})
        _replace(undo, logging.Logger, handle=_ignore)
        # A round that catches its own warnings replaces these two in its turn.
        usual = vars(warnings)["_showwarning_orig"]
        _replace(undo, warnings, showwarning=usual, _showwarnmsg_impl=_ignore)
        for descriptor in (1, 2):
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                undo.callback(os.close, kept := os.dup(descriptor))
                undo.callback(os.dup2, kept, descriptor)
                os.dup2(nowhere.fileno(), descriptor)
        yield


def _replace(undo: ExitStack, holder: object, **attributes: Any) -> None:
    for name, value in attributes.items():
        before = vars(holder).get(name, _ABSENT)
        setattr(holder, name, value)
        if before is _ABSENT:
            undo.callback(delattr, holder, name)
        else:
            undo.callback(setattr, holder, name, before)


def _ignore(*arguments: object) -> None:
    pass
