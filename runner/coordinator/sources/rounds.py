"""A loop's rounds by position, so that Python and executors can take turns at them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, Protocol

from runner.coordinator.sources.pieces import Divisible

ENDLESS = 2**48


class LiveItems(Protocol):
    """The items of a stream, none of which is known until the loop's own iterator gives it."""

    @property
    def iterable(self) -> Iterator[Any]: ...

    def reached(self) -> int: ...

    def take(self) -> Iterator[Any]:
        """Items for an executor, each when its round is due. This runs the iterator's own code."""

    def put_back(self, item: object) -> None: ...


class RoundSource(ABC):
    extras: Mapping[str, object] = MappingProxyType({})
    """Variables of the loop that are in no frame."""
    most_at_once: int = ENDLESS
    """The rounds that executors may run before Python has a turn."""
    unbegun: list[Any] | None = None
    """For a stream: a list that holds the loop's iterable, until its first item is asked for."""
    has_bar = False
    """Whether the script shows the loop's progress itself, and must go on being told of it."""

    @property
    def stream(self) -> LiveItems | None:
        return None

    @property
    def divisible(self) -> Divisible | None:
        """For a stream whose items workers may be able to read themselves."""
        return None

    @property
    def is_compilable(self) -> bool:
        """Whether kernels can find its items."""
        return self.stream is None

    def likely_left(self, position: int) -> int | None:
        """An estimate of the rounds from this one on, for a source whose count is `ENDLESS`."""
        return None

    @property
    @abstractmethod
    def iterable(self) -> object:
        """A sequence, a table or a recipe, from which executors find the item of each round."""

    @abstractmethod
    def count(self) -> int:
        """The number of rounds as of now, or `ENDLESS` if that is not known in advance."""

    @abstractmethod
    def python(self, start: int, most: int | None) -> Iterable[Any]:
        """Items for the user's own loop: some, or all that are left."""

    @abstractmethod
    def reached(self) -> int:
        """The position after the items that the user's loop has taken."""

    def advanced(self, position: int) -> None:  # noqa: B027
        """An executor has run all the rounds before this one."""

    def close(self) -> None:  # noqa: B027
        """The loop has ended, in whatever way."""


class OuterSource(RoundSource):
    """Has the rounds of another source, and changes how Python gets them."""

    def __init__(self, inner: RoundSource) -> None:
        self._inner = inner

    @property
    def stream(self) -> LiveItems | None:
        return self._inner.stream

    @property
    def divisible(self) -> Divisible | None:
        return self._inner.divisible

    @property
    def is_compilable(self) -> bool:
        return self._inner.is_compilable

    def likely_left(self, position: int) -> int | None:
        return self._inner.likely_left(position)

    @property
    def iterable(self) -> object:
        return self._inner.iterable

    def count(self) -> int:
        return self._inner.count()

    def reached(self) -> int:
        return self._inner.reached()
