"""The points of a sweep, in order. None is made until it is asked for."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from runner.spec.axes import Swept, as_word

if TYPE_CHECKING:
    from numpy.typing import NDArray

Point = dict[str, Swept]
Places = TypeVar("Places", int, "NDArray[Any]")


class Grid:
    """Each listed point with each combination of the axes, the last of which changes fastest."""

    def __init__(
        self,
        listed: Sequence[Point],
        axes: Mapping[str, Sequence[Swept]],
        *,
        of_words: bool = False,
    ) -> None:
        """`of_words` is whether the values are a script's arguments, which have no types."""
        self._of_words = of_words
        together = {name: [point[name] for point in listed] for name in listed[0]} if listed else {}
        self.values: dict[str, Sequence[Swept]] = {**together, **axes}
        self.sides = ([len(listed)] if listed else []) + [len(axis) for axis in axes.values()]
        self.size = math.prod(self.sides)
        strides = [math.prod(self.sides[n + 1 :]) for n in range(len(self.sides))]
        self._strides = dict(zip(axes, strides[bool(listed) :], strict=True))
        self._strides |= dict.fromkeys(together, math.prod(self.sides[1:]))

    def __iter__(self) -> Iterator[Point]:
        return map(self.point, range(self.size))

    def point(self, place: int) -> Point:
        return {name: values[self.position(name, place)] for name, values in self.values.items()}

    def position(self, name: str, place: Places) -> Places:
        """Which of the key's values a point has. An array of places gives an array."""
        position: Places = place // self._strides[name] % len(self.values[name])
        return position

    def describe(self, place: int) -> str:
        values = ", ".join(f"{key}={self._shown(v)}" for key, v in self.point(place).items())
        return f"point {place + 1} of {self.size} ({values})"

    def _shown(self, value: Swept) -> str:
        word = as_word(value)
        return word if self._of_words and re.fullmatch(r"[\w./+-]+", word) else repr(value)
