"""The tests compile into a cache of their own, and verify the IR after each pass."""

import os
import tempfile
from functools import partial

import pytest

import runner.kernels.codegen  # noqa: F401 (or each fork that compiles would import it anew)
from runner import cache
from runner.kernels.library import LIBRARY
from runner.planner import pipeline

pipeline.VERIFIES_EACH = True

if "RUNNER_CACHE_DIR" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="runner-tests-")
    os.environ["RUNNER_CACHE_DIR"] = cache.FOLDER = _cache.name


@pytest.fixture
def compiles_here(tmp_path, monkeypatch):
    """Kernels are compiled afresh and in this process, where the test can watch the emitter."""
    monkeypatch.setattr(cache, "FOLDER", str(tmp_path / "cache"))
    monkeypatch.setattr(LIBRARY, "kernels", partial(LIBRARY.kernels, here=True))
