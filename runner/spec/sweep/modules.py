"""Gathers the user's modules: the Python files in and below the script's folder."""

import os
from pathlib import Path

from runner.errors import RunnerError
from runner.isolation import is_library

MOST_ENTRIES = 100_000
MOST_BYTES = 32 << 20


def gather_modules(folder: str) -> dict[str, bytes]:
    """All that could be imported, since an entry may choose a module by a swept name."""
    modules: dict[str, bytes] = {}
    entries = size = 0
    for parent, folders, files in os.walk(folder, followlinks=True):
        entries += len(folders) + len(files)
        folders[:] = sorted(name for name in folders if _may_be_package(Path(parent, name)))
        paths = [Path(parent, name) for name in sorted(files) if name.endswith(".py")]
        paths = [path for path in paths if path.stem.isidentifier() and path.is_file()]
        size += sum(path.stat().st_size for path in paths)
        if entries > MOST_ENTRIES or size > MOST_BYTES:
            raise RunnerError(
                f"{folder} holds more than {MOST_ENTRIES:,} files or {MOST_BYTES >> 20} MiB of "
                "Python; give the script and its modules a folder of their own"
            )
        modules |= {str(path.relative_to(folder)): path.read_bytes() for path in paths}
    return modules


def _may_be_package(folder: Path) -> bool:
    real = os.path.realpath(folder)
    leads_back = Path(os.path.realpath(folder.parent)).is_relative_to(real)
    is_environment = os.path.exists(folder / "pyvenv.cfg")
    return folder.name.isidentifier() and not (leads_back or is_environment or is_library(real))
