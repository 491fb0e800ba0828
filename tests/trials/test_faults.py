"""A few of the faults of `make faults`, on this machine alone."""

import random
import uuid

import pytest

from tests.trials.faults import suffer


@pytest.mark.parametrize(("kind", "fault"), [("rows", "kill submitter"), ("sweep", "kill helper")])
def test_a_fault_changes_no_byte(kind, fault):
    # A job that ends before the fault can strike is run again, for longer.
    runs = (suffer(kind, [(1, fault)], s, random.Random(0), uuid.uuid4().hex) for s in (2, 8, 30))
    assert any(runs)
