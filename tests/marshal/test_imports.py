"""A warm start marshals state without loading anything that plans."""

import subprocess
import sys

LIGHT = ("runner.marshal.mirror", "runner.marshal.paths", "runner.runtime.heap")
HEAVY = {"runner.ops", "runner.planner", "runner.roles", "runner.ir.builder", "numpy"}


def test_marshalling_imports_neither_the_compiler_nor_numpy():
    program = f"import sys, {', '.join(LIGHT)}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert loaded >= set(LIGHT)
    assert loaded & HEAVY == set()
