"""The files and variables that travel to a node with a sweep, and their copy there."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from runner.errors import RunnerError
from runner.loader import Script
from runner.spec.complaints import about
from runner.spec.sweep.modules import gather_modules
from runner.spec.sweep.reads import STORE_FOLDER, Record
from runner.spec.sweep.scratch import scratch_folder


class Named(NamedTuple):
    """What the spec says that points need."""

    variables: list[str] | None
    """None if the spec has no `env`."""
    files: list[str]
    """By absolute path."""


class Shipment(NamedTuple):
    script: str
    """Its path among the files."""
    files: dict[str, bytes]
    """By the submitter's absolute path."""
    programs: frozenset[str]
    """Those of the files that can be executed."""
    variables: dict[str, str | None]
    """None for one that must not be set."""
    working_folder: str
    copies_working_folder: bool
    """Whether relative paths must lead to the copy, even on a node that has the real folder."""


def gather_shipment(script: Script, named: Named) -> Shipment:
    with about("script"):
        modules = gather_modules(script.folder)
    files = {os.path.join(script.folder, name): source for name, source in modules.items()}
    with about("files"):
        files |= {path: Path(path).read_bytes() for path in named.files}
    main = os.path.join(script.folder, os.path.basename(script.file))
    return Shipment(
        main,
        files | {main: script.source},
        frozenset(path for path in named.files if os.access(path, os.X_OK)),
        {name: os.environ.get(name) for name in named.variables or ()},
        os.getcwd(),
        copies_working_folder=bool(named.files),
    )


def files_at(paths: Iterable[str]) -> Iterator[str]:
    """Each of the paths that is a file, and the files in and below each that is a folder."""
    for path in paths:
        if os.path.isfile(path):
            yield path
        elif not os.path.isdir(path):
            raise RunnerError(f"there is no file or folder {path}")
        for parent, folders, files in os.walk(path, followlinks=True):
            here = Path(parent).resolve()
            onward = (f for f in folders if not here.is_relative_to(Path(parent, f).resolve()))
            folders[:] = sorted(set(onward) - {"__pycache__", STORE_FOLDER})
            yield from filter(os.path.isfile, (os.path.join(parent, f) for f in sorted(files)))


class ShipmentCopy(NamedTuple):
    """Where a worker finds the submitter's files."""

    script: Script
    root: str = ""
    """On a node, the folder that stands for the submitter's root."""

    def at_home(self, text: str) -> str:
        """With the submitter's paths in place of those of their copies."""
        return text.replace(self.root, "")

    def record_at_home(self, record: Record) -> Record:
        if not self.root:
            return record
        return frozenset(
            (read._replace(name=self.at_home(read.name)) if read.is_path else read, state)
            for read, state in record
        )


def unpack_shipment(script: Script, shipment: Shipment | None) -> ShipmentCopy:
    """Copy the files and enter the working folder, if this is a node."""
    if shipment is None:
        return ShipmentCopy(script)
    root = scratch_folder()
    for name, content in shipment.files.items():
        path = Path(root + name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if name in shipment.programs:
            path.chmod(0o700)
    folder = shipment.working_folder
    if shipment.copies_working_folder or not os.access(folder, os.X_OK):
        os.makedirs(folder := root + folder, exist_ok=True)
    os.chdir(folder)
    return ShipmentCopy(script._replace(file=root + shipment.script), root)
