"""The tests share kernels but not plans, and verify the IR after each pass."""

import math
import os
import signal
from functools import partial

import pytest

import runner.kernels.codegen  # noqa: F401 (or each fork that compiles would import it anew)
from runner import cache
from runner.coordinator.executors.kernels import contests
from runner.kernels.library import LIBRARY
from runner.planner import pipeline
from tests import caches
from tests.caches import new_cache

pytest.register_assert_rewrite("tests.harness", "tests.managed.driver")
pipeline.VERIFIES_EACH = True

# A shell's background job ignores Ctrl-C, and so would the scripts that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

os.environ["RUNNER_CACHE_DIR"] = cache.FOLDER = new_cache()


@pytest.fixture(autouse=True)
def _own_plans(monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", new_cache())
    monkeypatch.setenv("RUNNER_CACHE_DIR", cache.FOLDER)


@pytest.fixture(autouse=True)
def _favourites_win(monkeypatch):
    """Or what a test finds in the report would depend on the machine's load."""
    for name in ("LANES", "BATCHES", "TEAMS"):
        monkeypatch.setattr(contests, name, getattr(contests, name)._replace(warming_up=math.inf))


@pytest.fixture
def compiles_here(tmp_path, monkeypatch):
    """Kernels are compiled afresh and in this process, where the test can watch the emitter."""
    monkeypatch.setattr(caches, "KERNELS", str(tmp_path))
    monkeypatch.setattr(cache, "FOLDER", new_cache())
    monkeypatch.setattr(LIBRARY, "kernels", partial(LIBRARY.kernels, here=True))
