"""Makes a job of a spec, with every check that can be made before work starts."""

import os
from collections.abc import Sequence

from runner.coordinator.session.settings import Settings
from runner.errors import RunnerError
from runner.loader import Script
from runner.spec.complaints import about
from runner.spec.data.inputs import find_input, load_input
from runner.spec.data.paths import PathInputs
from runner.spec.data.places import StoredFile
from runner.spec.destinations import Destinations
from runner.spec.entry import EntryJob
from runner.spec.job import Job, SweepFlags, is_spec
from runner.spec.model import ClusterSection, Spec
from runner.spec.reading import read_spec
from runner.spec.signature import check_entry
from runner.spec.sweep.making import sweep_job
from runner.spec.sweep.shipment import Named, files_at
from runner.urls import is_url
from runner.workers.cluster.address import AddressWithNeeds, WorkerNeeds


def prepare(
    path: str, arguments: list[str], overrides: Sequence[str], flags: Settings, sweep: SweepFlags
) -> Job:
    folder = os.path.dirname(path)
    with about(path):
        spec = read_spec(path, overrides, sweep)
        if (grid := spec.grid) is None:
            sweep.check_unused()
        settings = _settings(spec, flags)
        with about("script"):
            script = Script.read(os.path.join(folder, spec.script), arguments)
        outputs = Destinations(spec.outputs, folder, spec.params, grid)
        files = _files(path, spec, outputs)
        paths = PathInputs(spec.inputs, folder)
        with about("files"):
            named = Named(spec.env, _named_files([*spec.files, *paths.places], folder, files))
        settings = settings._replace(
            sent_variables=tuple(spec.env or ()), sent_files=tuple(named.files)
        )
        if spec.entry is not None:
            check_entry(script, spec.entry, spec.keywords)
        outputs.check_writable()
        inputs: dict[str, object] = {**paths.keywords}
        for name, source in spec.inputs.items():
            if name in paths.keywords:
                continue
            found = find_input(key := f"inputs.{name}", folder, source)
            _add_inputs(key, found, files)
            inputs[name] = load_input(key, found, source)
        job = Job(script, settings, files)
        if grid is not None:
            return sweep_job(job, spec, folder, inputs, outputs, named, sweep)
        if spec.entry is None:
            return job
        return EntryJob(script, settings, files, spec.entry, spec.params | inputs, outputs.whole)


def _settings(spec: Spec, flags: Settings) -> Settings:
    cluster = ClusterSection() if flags.plain else spec.cluster
    address = flags.cluster or cluster.address
    needs = WorkerNeeds(cluster.worker_cpus, cluster.worker_memory, cluster.worker_wait)
    return flags._replace(
        cluster=address and AddressWithNeeds.of(address, needs),
        workers=flags.workers or cluster.workers,
        max_rounds=spec.budget.max_rounds if flags.max_rounds is None else flags.max_rounds,
        max_memory=flags.max_memory or spec.budget.max_memory,
        trust=flags.trust.union(spec.trust),
    )


def _files(path: str, spec: Spec, outputs: Destinations) -> dict[str, str]:
    """Every file of the job. None that is written may be another as well."""
    read = {spec.script: "the script"} | {
        source.path: f"inputs.{name}"
        for name, source in spec.inputs.items()
        if not is_url(source.path)
    }
    folder = os.path.dirname(path)
    files = {os.path.realpath(os.path.join(folder, file)): key for file, key in read.items()}
    if is_spec(path):
        files[os.path.realpath(path)] = "the spec"
    for name, file in outputs.files():
        if file in files:
            raise RunnerError(f"outputs.{name}: {file} would overwrite {files[file]}")
        files[file] = f"outputs.{name}"
    return files


def _add_inputs(key: str, found: list[StoredFile], files: dict[str, str]) -> None:
    """Those that a glob, a folder or a URL has turned out to stand for."""
    for file in found:
        place = os.path.realpath(file.place) if isinstance(file.place, str) else str(file.place)
        if (role := files.setdefault(place, key)).startswith("outputs."):
            raise RunnerError(f"{role}: {place} would overwrite {key}")


def _named_files(named: list[str], folder: str, files: dict[str, str]) -> list[str]:
    """Adds them to the job's `files`. A named folder may hold outputs, which are left out."""
    written = {file: key for file, key in files.items() if key.startswith("outputs.")}
    paths = [os.path.normpath(os.path.join(os.path.realpath(folder), file)) for file in named]
    for path in paths:
        if key := written.get(os.path.realpath(path)):
            raise RunnerError(f"{key} would overwrite {path}")
        files.setdefault(os.path.realpath(path), "one of `files`")
    return [path for path in files_at(paths) if os.path.realpath(path) not in written]
