"""About how long a mirror would take to make and to write back, judged from a few values.

The work does not grow with the size of the data. The figures are rough: they tell milliseconds from
seconds before any copy has been timed.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.ir.plan import Input
from runner.ir.types import Container, Number, Optional, Space, Text, Tuple
from runner.marshal.codecs import codec_of
from runner.marshal.samples import Sample

_SAMPLE_SIZE = 16
_NUMBER_SECONDS, _TEXT_SECONDS, _TUPLE_SECONDS, _KEY_SECONDS = 45e-9, 150e-9, 80e-9, 50e-9
_OWN_REFERENCES = 6
"""At least as many as this module has to a value while it looks at it."""


class CopyCost(NamedTuple):
    inward: float
    """Seconds to make the mirror."""
    outward: float
    """Seconds to write it back if all that may change does. What the loop adds is not counted."""


def copy_cost(
    inputs: Sequence[Input], spaces: Sequence[Space], values: Sequence[object]
) -> CopyCost:
    """Arrays stay in place, and cost nothing. The values need not be as the plan assumes."""
    estimate = _Estimate(spaces)
    for given, value in zip(inputs, values, strict=True):
        estimate.add(Sample(given.type, [value], 1), ())
    return CopyCost(estimate.inward, estimate.outward)


class _Estimate:
    def __init__(self, spaces: Sequence[Space]) -> None:
        self.inward = self.outward = 0.0
        self._spaces = spaces
        self._seen: set[int] = set()

    def add(self, sample: Sample, path: tuple[int, ...]) -> None:
        """`path` has the spaces that lead to the values, the last of which holds them."""
        type_, values, total, hashed = sample
        seconds = _KEY_SECONDS if hashed else 0.0
        match type_:
            case Number():
                seconds += _NUMBER_SECONDS * len(type_.words)
            case Text():
                seconds += _TEXT_SECONDS
            case Tuple(items, record):
                seconds += _TUPLE_SECONDS
                rows: list[Any] = [value for value in values if type(value) is (record or tuple)]
                for item, column in zip(items, zip(*rows, strict=False), strict=False):
                    self.add(Sample(item, list(column), total), path)
            case Optional(inner):
                seconds += _NUMBER_SECONDS
                if there := [value for value in values if value is not None]:
                    self.add(Sample(inner, there, total * len(there) / len(values)), path)
            case Container(_, number):
                seconds += _NUMBER_SECONDS
                if values and number not in path:
                    self._add_containers(values, total / len(values), (*path, number))
        self.inward += seconds * total
        if path and self._spaces[path[-1]].changed:
            self.outward += seconds * total

    def _add_containers(self, values: list[Any], share: float, path: tuple[int, ...]) -> None:
        """Each value stands for `share` references, and many of those may lead to one container."""
        space = self._spaces[path[-1]]
        codec, most = codec_of(space), max(1, _SAMPLE_SIZE // len(values))
        parts: dict[int, Sample] = {}
        for value in values:
            if type(value) is not space.maker or id(value) in self._seen:
                continue
            self._seen.add(id(value))
            count = max(1.0, share / max(1, sys.getrefcount(value) - _OWN_REFERENCES))
            self.inward += count * codec.seconds_each
            self.outward += count * codec.seconds_each * space.written
            for place, part in enumerate(codec.sample(value, space, most) if space.read else ()):
                known = parts.get(place, part._replace(values=[], total=0))
                total = known.total + count * part.total
                parts[place] = part._replace(values=known.values + part.values, total=total)
        for part in parts.values():
            self.add(part, path)
