"""The IR's own dataclasses compare, hash and print as frozen ones do."""

import pickle
from dataclasses import replace

from runner.ir.nodes import Check, Const, Kind, Label, Leave


def test_equal_fields_of_the_same_class_make_equal_values():
    check = Check(Const.of(True))
    assert {check: 1}[pickle.loads(pickle.dumps(check))] == 1
    assert check != replace(check, failed=Const.of(False))
    assert check != (check.failed, check.stop)
    assert repr(check.failed) == f"Const(kind={Kind.BOOL!r}, bits=1)"


def test_labels_are_told_apart_by_identity():
    assert Label("a") != Label("a")
    assert Leave(label := Label("a")) == Leave(label)
