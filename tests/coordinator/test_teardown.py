"""What happens at the exit of a script that leaves a large heap behind."""

import subprocess
import sys

import pytest

from tests.loader.harness import RUNNER

HEAP = """
import atexit, gc, os, sys, weakref
class Node:
    def __init__(self, before):
        self.before = before
nodes = [None]
for i in range(250_000):
    nodes.append(Node(str(i)))
"""
WATCH = """
import os, runner.coordinator.session.teardown as teardown
class Watch:
    def __getattr__(self, name, gc=teardown.gc, write=os.write):
        if name == "freeze":
            write(2, b"spared")
        return getattr(gc, name)
teardown.gc = Watch()
"""
ENDINGS = {
    "nothing": "with open('out', 'w') as file: file.write('closed')\nprint('unflushed', end='')",
    "an open file": "nodes[5].file = open('out', 'w'); nodes[5].file.write('late')",
    "a finalizer": "class Loud:\n    def __del__(self, say=os.write): say(1, b'x')\nloud = Loud()",
    "a callback": "import functools\nnodes[9].cycle = Node(None)\nsys.kept = weakref.ref("
    "nodes[9].cycle, functools.partial(print, 'gone', file=sys.stdout, end=''))",
    "a generator": "def items(say=os.write):\n    try: yield\n    finally: say(1, b'x')\n"
    "next(begun := items())",
    "a database": "import sqlite3\nbase = sqlite3.connect('base')\n"
    "base.execute('pragma journal_mode=wal'); base.execute('create table t (x)')",
}


@pytest.mark.parametrize("name", ENDINGS)
def test_the_heap_is_left_to_the_system_only_if_nothing_can_tell(name, tmp_path):
    def outcome(folder, *command):
        (folder := tmp_path / folder).mkdir()
        (folder / "main.py").write_text(WATCH + HEAP + ENDINGS[name])
        run = subprocess.run([*command, "main.py"], cwd=folder, capture_output=True, check=True)
        files = {file.name: file.stat().st_size for file in folder.iterdir()}
        return run.stdout.partition(b" at 0x")[0], files, run.stderr

    *ours, spared = outcome("ours", RUNNER, "submit", "--eager", "--workers", "1")
    assert (*ours, b"") == outcome("theirs", sys.executable)
    assert spared == (b"spared" if name == "nothing" else b"")


RARE_ENDINGS = {
    "a delegate": "class Source(map):\n    def close(self, say=os.write): say(1, b'x')\n"
    "def items(): yield from Source(str, 'ab')\nnext(begun := items())",
    "a reference": "class Loud(weakref.ref):\n    def __del__(self, say=os.write): say(1, b'x')\n"
    "loud = Loud(Node)",
    "a detached file": "(text := io.TextIOWrapper(io.BytesIO())).detach(); print(end='x')",
    "a new stream": "print(end='x'); kept = [sys.stdout]; sys.stdout = sys.stderr",
}


@pytest.mark.parametrize("name", RARE_ENDINGS)
def test_rare_endings_are_as_in_python(name, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    (tmp_path / "main.py").write_text(f"import io{HEAP}{RARE_ENDINGS[name]}")
    start = f"""
import atexit, sys, runner.isolation, runner.coordinator.session.teardown as teardown
runner.isolation.freeze_own_objects()
atexit.register(teardown.leave_heap_to_system)
sys.path.append({str(tmp_path)!r})
__import__("main")
"""
    run = subprocess.run([sys.executable, "-c", start], capture_output=True, check=True)
    assert (run.stdout, run.stderr) == (b"x", b"")
