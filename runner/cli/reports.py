"""The file of `--report`. Nothing but an earlier report is ever replaced."""

import os
import re
import sys
from contextlib import suppress

from runner.errors import RunnerError
from runner.isolation import unseen
from runner.spec.job import Job

_OPENING = rb'\s*\{\s*"version"'


def check_report(path: str, job: Job) -> None:
    if other := job.files.get(os.path.realpath(path)):
        raise RunnerError(f"the report would overwrite {other} {path}")
    if _holds_something_else(path):
        raise RunnerError(
            f"--report would overwrite {path}, which is not a report; "
            "name another file, or put `--` before the flags that are meant for the script"
        )


def claim_report(path: str, job: Job) -> str:
    """Find out now, and not after a long run, whether the report can be written."""
    check_report(path, job)
    try:
        open(path, _mode(path)).close()
    except OSError as error:
        raise RunnerError(_cannot_write(path, error.strerror)) from None
    return os.path.abspath(path)


def write_report(report: dict[str, object], path: str) -> None:
    import json

    with suppress(OSError, ValueError, AttributeError):  # The script may have closed it.
        sys.stdout.flush()
    try:
        if _holds_something_else(path):
            raise FileExistsError(None, "something else was written there during the run")
        with open(path, _mode(path), encoding="utf-8") as file:
            print(json.dumps(report, indent=2), file=file)
    except OSError as error:
        print(f"runner: {_cannot_write(path, error.strerror)}", file=sys.stderr)


def _mode(path: str) -> str:
    return "a" if _is_own_output(path) else "w"


def _is_own_output(path: str) -> bool:
    """As /dev/stdout is, also when the shell has sent that to a file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return True
    return False


def _holds_something_else(path: str) -> bool:
    if not os.path.isfile(path) or not os.path.getsize(path) or _is_own_output(path):
        return False
    with unseen():
        import json
    with suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        # A large file of data is told by its first bytes.
        if re.match(_OPENING, opening := file.read(256)):
            return not {"loops", "workers"} <= json.loads(opening + file.read()).keys()
    return True


def _cannot_write(path: str, cause: str | None) -> str:
    return f"cannot write the report to {path}: {cause}"
