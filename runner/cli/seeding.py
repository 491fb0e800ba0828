"""Gives a run a known hash seed if its rounds must be repeatable in another process."""

import os
import sys
from contextlib import suppress

from runner.cli.submission import Submission
from runner.cpython.hashing import restart_with_seed

_FOR_CHECKPOINTS = 1


def fix_hash_seed(submission: Submission) -> None:
    """This may start the process anew, so call it before any input has been read."""
    settings = submission.settings
    if submission.sweep.point is not None:
        _restart_as_worker()
    if settings.plain or submission.command == "check":
        return
    if settings.checkpoint:
        restart_with_seed(_FOR_CHECKPOINTS)
    elif settings.cluster or _may_name_cluster(submission):
        restart_with_seed(1 + int.from_bytes(os.urandom(3)))


def _restart_as_worker() -> None:
    """A point that runs alone must fail as it did among the others."""
    from runner.spec.sweep.process import SAME_EVERYWHERE

    if SAME_EVERYWHERE.items() - os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | SAME_EVERYWHERE)


def _may_name_cluster(submission: Submission) -> bool:
    """Reading a spec properly takes far longer than a restart does."""
    path, text = submission.script, " ".join(submission.overrides).encode(errors="replace")
    if path.lower().endswith(".toml") and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            text += file.read()
    return b"cluster" in text
