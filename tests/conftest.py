"""The tests compile into a cache of their own."""

import os
import tempfile

if "RUNNER_CACHE_DIR" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="runner-tests-")
    os.environ["RUNNER_CACHE_DIR"] = _cache.name
