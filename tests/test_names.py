"""A class's name leads to one class.

The managed runtime and its library are compiled programs, which name their classes after Python's.
"""

import ast
from collections import defaultdict
from pathlib import Path

import runner


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for path in Path(runner.__file__).parent.rglob("*.py"):
        is_compiled = path.match("managed/runtime/*") or path.match("managed/library/*")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef):
                files[path.parent.name * is_compiled + node.name.lstrip("_")].append(str(path))
    assert "Coordinator" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
