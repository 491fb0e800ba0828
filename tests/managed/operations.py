"""Holds a table of operations to CPython. One program has them all, and one loop feeds it operands.

A line of a table is `code | kinds | share`. The code is an expression, or statements of which the
last is one, over `a`, `b`, `c` and `d`. The kinds name the generators in `operands.py`. The share
is the least part of the cases that must have run as managed code, 0.9 if it is left out.
"""

import os
import warnings
from contextlib import closing
from random import Random
from typing import NamedTuple

import pytest

from runner.coordinator.executors.managed import executor
from runner.coordinator.policy import thresholds
from tests.harness import FILE
from tests.managed import operands
from tests.managed.driver import fresh_module, hooked, picture

SEED = int(os.environ.get("RUNNER_FUZZ_SEED", "0"))
SCALE = int(os.environ.get("RUNNER_FUZZ_SCALE", "1"))
_USUAL_SHARE, _WARMING_CALLS = 0.9, 80

# A NaN that managed code has made cannot go back to Python, so it is given as text.
_PROGRAM = """\
{preamble}
def operation(number, a=None, b=None, c=None, d=None):
{branches}

def run(number, cases, results):
    for case in cases:  # managed
        try:
            result = operation(number, *case)
            if isinstance(result, float) and repr(result) == "nan":
                result = "nan"
        except ZeroDivisionError:
            result = "ZeroDivisionError"
        except OverflowError:
            result = "OverflowError"
        except ValueError:
            result = "ValueError"
        except IndexError:
            result = "IndexError"
        except KeyError as error:
            result = "KeyError"
        except Exception as error:
            result = type(error).__name__
        results.append(result)
"""


class Operation(NamedTuple):
    code: str
    kinds: list
    share: float

    @classmethod
    def parse(cls, line):
        code, _, rest = line.partition("  | ")
        kinds, _, share = rest.partition("|")
        return cls(code.strip(), kinds.split(), float(share or _USUAL_SHARE))

    def branch(self, number):
        *statements, last = self.code.split("; ")
        return f"    if number == {number}: {'; '.join([*statements, 'return ' + last])}"

    def cases(self, count):
        """Each call makes equal cases anew, since an operation may change its operands."""
        rng = Random(f"{SEED} {self.code} {self.kinds}")
        return [tuple(getattr(operands, kind)(rng) for kind in self.kinds) for _ in range(count)]


def check_table(table, preamble="", *, count=100, warmed_with=None, stressed=False):
    """CPython specialises the code for the operands that it is `warmed_with`, which are hints."""
    operations = [Operation.parse(line) for line in table.strip().splitlines() if line.strip()]
    branches = "\n".join(each.branch(number) for number, each in enumerate(operations))
    source, count = _PROGRAM.format(preamble=preamble, branches=branches), count * SCALE
    expected = list(_results(compile(source, FILE, "exec"), operations, count, None))
    complaints, before = [], 0
    with pytest.MonkeyPatch.context() as patch:
        never_give_up(patch)
        with (
            hooked(source, stressed=stressed) as (code, loops),
            closing(_results(code, operations, count, warmed_with)) as found,
        ):
            for each, theirs, ours in zip(operations, expected, found, strict=True):
                (loop,) = (loop for loop in loops().values() if sum(loop["rounds"].values()))
                ran, before = loop["rounds"]["scalar"] - before, loop["rounds"]["scalar"]
                if ran < each.share * count:
                    complaints.append(f"{each.code}: {ran}/{count} ran: {loop['managed_reason']}")
                rows = zip(each.cases(count), ours, theirs, strict=True)
                if wrong := [row for row in rows if row[1] != row[2]]:
                    case, got, wanted = min(wrong, key=lambda row: len(ascii(row)))
                    complaints.append(f"{each.code} of {case!a} gave {got!a}, not {wanted!a}")
    assert not complaints, "\n".join(complaints)


def never_give_up(patch):
    """The case after one that has halted is still to run as managed code."""
    for name in ("EAGER_KERNEL_STAYS", "FREE_LOSSES", "SHORT_ENTRIES"):
        patch.setattr(thresholds, name, 10**9)
    patch.setattr(executor, "_MOST_FRUITLESS", 10**9)


def _results(code, operations, count, warmed_with):
    with fresh_module() as module, warnings.catch_warnings(action="ignore"):
        exec(code, vars(module))
        for number in range(len(operations) if warmed_with else 0):
            for _ in range(_WARMING_CALLS):
                module.operation(number, *warmed_with)
        for number, each in enumerate(operations):
            module.run(number, cases := each.cases(count), results := [])
            yield [picture(pair) for pair in zip(results, cases, strict=True)]
