"""Tells a script from a spec, and spares a script the libraries that only a spec needs."""

import os
from collections.abc import Sequence

from runner.coordinator.session.fallback import must_run_plain
from runner.coordinator.session.settings import Settings
from runner.errors import RunnerError
from runner.isolation import unseen
from runner.loader import Script
from runner.spec.job import NO_SWEEP, Job, ModuleName, SweepFlags, is_spec

_END_OF_ZIP = b"PK\x05\x06"


def load_job(
    path: str,
    arguments: list[str],
    overrides: Sequence[str],
    flags: Settings,
    sweep: SweepFlags = NO_SWEEP,
) -> Job:
    """The job of a script, a module, a folder or a zip file; or of a spec, which ends in .toml."""
    if flags.plain or must_run_plain():
        flags = flags._replace(plain=True, cluster=None, checkpoint=None)
    if needs_spec(path, overrides, sweep):
        return _job_of_spec(path, arguments, overrides, flags, sweep)
    script = None
    if os.path.isfile(path) and not isinstance(path, ModuleName):
        script = Script.read(path, arguments)
    if script is None or _END_OF_ZIP in script.source:
        from runner.spec.module_job import ModuleJob

        if job := ModuleJob.of(path, arguments, flags):
            return job
    script = script or Script.read(path, arguments)
    return Job(script, flags, {os.path.realpath(path): "the script"})


def needs_spec(path: str, overrides: Sequence[str], sweep: SweepFlags) -> bool:
    """Whether the job is a spec or a swept script. Any other refuses the flags of those."""
    if is_spec(path):
        return True
    if sweep.axes and (isinstance(path, ModuleName) or os.path.isdir(path)):
        raise RunnerError("--sweep needs a Python file or a spec, and not a module or a folder")
    if not sweep.axes:
        if overrides:
            raise RunnerError(f"--set changes a spec, and {path} does not end in .toml")
        sweep.check_unused()
    return bool(sweep.axes)


def _job_of_spec(
    path: str, arguments: list[str], overrides: Sequence[str], flags: Settings, sweep: SweepFlags
) -> Job:
    from runner.hidden.threads import library_threads_hidden

    with library_threads_hidden(), unseen():  # NumPy and Arrow start threads.
        try:
            from runner.spec.preparation import prepare
        except ModuleNotFoundError as error:  # On an untested Python, pip leaves out pyarrow.
            raise RunnerError(f"a spec needs {error.name}: install it with pip") from None
        return prepare(path, arguments, overrides, flags, sweep)
