"""Makes the job of a sweep, or of the one point of it that was asked for."""

import os
from collections.abc import Mapping

from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.destinations import Destinations
from runner.spec.job import Job, SweepFlags
from runner.spec.model import Spec, compression_of
from runner.spec.placeholders import names_in
from runner.spec.sweep.entry_sweep import EntrySweep
from runner.spec.sweep.job import SweepJob
from runner.spec.sweep.kinds import SweepKind
from runner.spec.sweep.messages import Work
from runner.spec.sweep.reads import STORE_FOLDER
from runner.spec.sweep.script_sweep import ScriptSweep
from runner.spec.sweep.shipment import Named
from runner.urls import is_url


def sweep_job(
    job: Job,
    spec: Spec,
    folder: str,
    inputs: Mapping[str, object],
    outputs: Destinations,
    named: Named,
    flags: SweepFlags,
) -> Job:
    """`job` has the script, the settings and the files. `folder` is the spec's."""
    grid = spec.grid
    assert grid is not None
    alone = job.settings._replace(workers=1, cluster=None, checkpoint=None)
    work, columns = Work(job.script, spec.entry, spec.outputs, alone), spec.param_columns
    kind: SweepKind
    if spec.entry is None:
        logs = _logs_beside(outputs.shown()[0], job.script.argv[0])
        kind = ScriptSweep(work, grid, spec.params, outputs, logs, param_columns=columns)
    else:
        kind = EntrySweep(work, grid, spec.params, inputs, outputs, param_columns=columns)
    if flags.point is None:
        store = spec.store and os.path.join(folder, STORE_FOLDER)
        return SweepJob(kind, job.settings, job.files, named, flags, store)
    if flags.point > grid.size:
        raise RunnerError(f"there is no point {flags.point}, since the sweep has {grid.size:,}")
    if flags.dry_run:
        raise RunnerError("--point always runs its point, so it does not go with --dry-run")
    say(f"running {grid.describe(flags.point - 1)} alone; its results will not be kept")
    return kind.alone(flags.point - 1, job.files)


def _logs_beside(table: str, script: str) -> str:
    """A table that is not one file on this machine has its logs beside the script."""
    path = script if is_url(table) or names_in(table) else table
    stem = os.path.splitext(os.path.splitext(path)[0] if compression_of(path) else path)[0]
    return f"{stem.removesuffix('.results')}.logs"
