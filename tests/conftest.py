"""The tests compile into a cache of their own, and verify the IR after each pass."""

import os
import tempfile

from runner.planner import pipeline

pipeline.VERIFIES_EACH = True

if "RUNNER_CACHE_DIR" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="runner-tests-")
    os.environ["RUNNER_CACHE_DIR"] = _cache.name
