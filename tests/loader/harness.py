"""Runs source text under CPython and through the loader, in this process or in new ones."""

import os
import subprocess
import sys
import traceback
from itertools import repeat
from pathlib import Path
from textwrap import dedent

from runner.coordinator.policy.choices import Rules
from runner.coordinator.session.budget import Budget
from runner.loader import compile_hooked
from runner.source import Sources

RUNNER = str(Path(sys.executable).with_name("runner"))


class RecordingSite:
    def __init__(self, loop, live):
        self.loop = loop
        self.live = live
        self.entries = 0

    def enter(self, held):
        self.entries += 1
        return held[0]

    def enter_while(self, has_original):
        return self.enter([repeat(())])


class Recorder:
    """A coordinator that runs nothing itself, and notes what the loader tells it."""

    hooks_loops = True
    hooks_comprehensions = False
    rules = Rules()

    def __init__(self, live=True, max_rounds=None):
        self.live = live
        self.sources = Sources()
        self.budget = None if max_rounds is None else Budget(max_rounds)
        self.sites = {}
        self.reasons = {}

    def site(self, loop):
        self.sites[loop.node.lineno] = RecordingSite(loop, self.live)
        return self.sites[loop.node.lineno]

    def leave_alone(self, file, line, reason):
        self.reasons[line] = str(reason)

    def compile(self, source):
        return compile_hooked(tidy(source), "example.py", self)


def tidy(source):
    return dedent(source).lstrip("\n")


def outcome(code):
    """What the code passes to `note`, the names it leaves, and how and where it fails."""
    notes = []
    namespace = {"note": notes.append, "__name__": "example"}
    try:
        exec(code, namespace)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        notes.append((repr(error), [(f.name, f.lineno, f.colno, f.end_colno) for f in frames]))
    return notes, list(namespace)


def plain_outcome(source):
    return outcome(compile(tidy(source), "example.py", "exec"))


def lay_out(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else tidy(content).encode())


def run(folder, *command, **environment):
    """A command's exit status, output and error output."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        input="a line of input\n",
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.returncode, done.stdout, done.stderr


def same_as_python(folder, files, script="main.py", arguments=(), **environment):
    """Asserts that `runner submit` and `python` cannot be told apart, and returns what both did."""
    lay_out(folder, files)
    got = run(folder, RUNNER, "submit", script, "--", *arguments, **environment)
    expected = run(folder, sys.executable, script, *arguments, **environment)
    assert got == expected, f"\nrunner: {got}\npython: {expected}"
    return expected
