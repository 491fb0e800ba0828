"""Runs a sweep from the test's own process, which spares each run the start of a command."""

import shlex
from contextlib import closing

import pytest

from runner.cli.submission import read_quickly
from runner.coordinator.coordinator import Coordinator
from runner.spec.loading import load_job


@pytest.fixture
def sweep(tmp_path, monkeypatch, capfd):
    """Takes what follows `runner submit`, and gives the exit status, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        asked = read_quickly(["submit", *shlex.split(command)])
        job = load_job(asked.script, asked.arguments, asked.overrides, asked.settings, asked.sweep)
        with closing(Coordinator(job.settings)) as coordinator:
            return job.run(coordinator), *capfd.readouterr()

    return run
