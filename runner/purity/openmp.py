"""GNU OpenMP, which scikit-learn uses, would wait in a forked worker for threads that are gone."""

import ctypes
import os
import re
from pathlib import Path

_MAPS = Path("/proc/self/maps")
_LIBRARY = re.compile(rb"/[^\n]*/libgomp[^/\n]*\.so[.\d]*$", re.MULTILINE)
_SOFT_PAUSE = 1


def end_idle_threads() -> None:
    """Each process starts as many again when it next needs them, so no result changes."""
    if _MAPS.exists() and b"libgomp" in (maps := _MAPS.read_bytes()):
        for path in set(_LIBRARY.findall(maps)):
            library = ctypes.CDLL(os.fsdecode(path), os.RTLD_NOLOAD)
            if hasattr(library, "omp_pause_resource_all"):
                library.omp_pause_resource_all(_SOFT_PAUSE)
