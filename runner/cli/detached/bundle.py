"""What travels with a detached job. A relative path is the submitter's, any other the cluster's."""

import glob
import json
import os
from collections.abc import Iterator
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from runner.cli.detached.arrival import BUNDLE_VERSION, FILES, HOMES, MANIFEST
from runner.cli.submission import Submission
from runner.errors import RunnerError
from runner.loader import Script
from runner.spec.complaints import about
from runner.spec.job import ModuleName
from runner.spec.loading import needs_spec
from runner.spec.reading import read_spec
from runner.spec.signature import check_entry
from runner.urls import Url, is_url

MOST_BYTES, MOST_FILES = 95 * 2**20, 20_000
"""Ray's job server takes 100 MiB, and a zip file's headers need some of that."""
_UNPACKED = "${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}"
"""Where pip finds the bundle on a node."""


class _Destination(NamedTuple):
    what: str
    path: str
    is_in_copy: bool


class Bundle:
    """The copies keep their places relative to each other and to the working folder."""

    def __init__(self, submission: Submission) -> None:
        self._start = os.getcwd()
        self._sources: list[str] = []
        self._destinations: list[_Destination] = []
        self._variables: dict[str, str | None] = {}
        self._requirements: list[str] = []
        self._wheels: list[str] = []
        with about(submission.script):
            self.script = self._add_job(submission)
            """As the job is to name it."""
        flags = {"the report": submission.report, "checkpoints": submission.settings.checkpoint}
        for what, path in flags.items():
            if path:
                self._add_destination(what, self._start, path)
        written = [os.path.dirname(to.path) for to in self._destinations if to.is_in_copy]
        self._root = os.path.commonpath([self._start, *self._sources, *written])

    @property
    def requirements(self) -> list[str]:
        wheels = [f"{_UNPACKED}/{FILES}/{self._inside(wheel)}" for wheel in self._wheels]
        return [*self._requirements, *wheels]

    def destinations(self, home: str) -> Iterator[str]:
        def on_head(path: str) -> str:
            return os.path.normpath(f"{HOMES}/{home}/{self._inside(path)}") + " on the head"

        yield f"the job runs in {on_head(self._start)}"
        for what, path, is_in_copy in self._destinations:
            elsewhere = Url.parse(path) if is_url(path) else f"{path} on the head"
            yield f"{what} will be in {on_head(path) if is_in_copy else elsewhere}"

    def write(self, path: str, job: str, home: str, words: list[str]) -> None:
        sources = list(dict.fromkeys([self._start, *self._contents()]))
        manifest = {
            "version": BUNDLE_VERSION,
            "id": job,
            "home": home,
            "start": self._inside(self._start),
            "words": words,
            # Checkpoints over a streamed input are tied to these, and Ray's unpacking loses them.
            "times": {
                self._inside(s): os.stat(s).st_mtime_ns for s in sources if os.path.isfile(s)
            },
            # Ray would expand a `$` in its own `env_vars`, and show their values in its lists.
            "variables": self._variables,
        }
        with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest))
            for source in sources:
                name = self._inside(source)
                # Ray would drop the first kind in silence, and zip files cannot name the second.
                if "\\" in name or name != name.encode(errors="replace").decode():
                    raise RunnerError(f"cannot send {source!a}: rename it")
                with about(f"cannot send {source}"):
                    archive.write(source, f"{FILES}/{name}")

    def _add_job(self, submission: Submission) -> str:
        path = submission.script
        is_spec = needs_spec(path, submission.overrides, submission.sweep)
        if isinstance(path, ModuleName):
            self._sources.append(self._start)
            return path
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        path = os.path.join(folder, name) if is_spec else os.path.realpath(path, strict=True)
        self._sources += [path if os.path.isdir(path) else os.path.dirname(path), path]
        if is_spec:
            self._add_spec(path, submission)
        return os.path.relpath(path)

    def _add_spec(self, path: str, submission: Submission) -> None:
        spec = read_spec(path, submission.overrides, submission.sweep)
        folder = os.path.dirname(path)
        self._variables = {name: os.environ.get(name) for name in spec.env or ()}
        for script in self._add_named("script", folder, spec.script):
            self._sources.append(os.path.dirname(script))
            if spec.entry:
                check_entry(Script.read(script, []), spec.entry, spec.keywords)
        for name, source in spec.inputs.items():
            self._add_named(f"inputs.{name}", folder, source.path)
        for file in spec.files:
            self._add_named("files", folder, file)
        for requirement in spec.requirements:
            is_wheel = requirement.endswith(".whl")
            wheels = self._add_named("requirements", folder, requirement) if is_wheel else []
            self._wheels += wheels
            self._requirements += [] if wheels else [requirement]
        for name, output in spec.outputs.items():
            self._add_destination(f"outputs.{name}", folder, output.path)

    def _add_named(self, key: str, folder: str, path: str) -> list[str]:
        if not is_relative(path):
            return []
        found = glob.glob(glob.escape(path), root_dir=folder)
        found = found or glob.glob(path, root_dir=folder, recursive=True)
        if not found:
            raise RunnerError(
                f"{key}: there is no {path} here; give a file of the cluster's an absolute path"
            )
        paths = [os.path.normpath(os.path.join(folder, name)) for name in found]
        self._sources += paths
        return paths

    def _add_destination(self, what: str, folder: str, path: str) -> None:
        if is_in_copy := is_relative(path):
            path = os.path.normpath(os.path.join(folder, path))
        self._destinations.append(_Destination(what, path, is_in_copy))

    def _inside(self, path: str) -> str:
        return os.path.relpath(path, self._root)

    def _contents(self) -> list[str]:
        """Local outputs and checkpoints stay here, or they would pass for the job's."""
        written = {to.path for to in self._destinations if to.is_in_copy}.difference(self._sources)
        sizes: dict[str, int] = {}
        total = 0
        for source in dict.fromkeys(self._sources):
            for path in _tree(source, written, ()):
                if path in sizes:
                    continue
                sizes[path] = os.path.getsize(path) if os.path.isfile(path) else 0
                total += sizes[path]
                if len(sizes) > MOST_FILES:
                    raise RunnerError(
                        f"{source} has over {MOST_FILES:,} files to send: "
                        "give the job a folder of its own"
                    )
                if total > MOST_BYTES:
                    raise RunnerError(
                        f"the job's files are over {MOST_BYTES >> 20} MiB, with "
                        f"{max(sizes, key=sizes.__getitem__)}: keep large data out of the job's "
                        "folder, at a URL or an absolute path that the cluster can read"
                    )
        return list(sizes)


def _tree(path: str, written: set[str], above: tuple[str, ...]) -> Iterator[str]:
    """Follows links, but not in a circle. Leaves out hidden names, caches and environments."""
    if os.path.isfile(path):
        yield path
    elif os.path.isdir(path) and (real := os.path.realpath(path)) not in above:
        yield path
        with about(f"cannot send {path}"):
            names = sorted(os.listdir(path))
        for name in names:
            child = os.path.join(path, name)
            is_environment = any(
                os.path.exists(f"{child}/{n}") for n in ("pyvenv.cfg", "conda-meta")
            )
            if not (
                name.startswith(".") or name == "__pycache__" or is_environment or child in written
            ):
                yield from _tree(child, written, (*above, real))


def is_relative(path: str) -> bool:
    return not (os.path.isabs(path) or is_url(path))
