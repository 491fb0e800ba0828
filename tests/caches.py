"""Cache folders for tests. Each has plans of its own, and all have the same kernels."""

import os
import tempfile

_root = tempfile.TemporaryDirectory(prefix="runner-tests-")
KERNELS = os.path.abspath(os.path.join(os.environ.get("RUNNER_CACHE_DIR", _root.name), "kernels"))
os.makedirs(KERNELS, mode=0o700, exist_ok=True)


def new_cache():
    folder = tempfile.mkdtemp(dir=_root.name)
    os.symlink(KERNELS, os.path.join(folder, "kernels"))
    return folder
