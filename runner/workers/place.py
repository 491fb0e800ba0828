"""Somewhere to run batches: threads, forks, or a cluster."""

from collections.abc import Callable
from typing import Protocol, TypeVar

B = TypeVar("B")
R_co = TypeVar("R_co", covariant=True)


class Place(Protocol[B, R_co]):
    """Serves one stay of a loop. It runs a batch again if its worker dies, but not for ever."""

    bytes_returned: int

    @property
    def trouble(self) -> str | None:
        """Why a batch could not be run, if one could not."""

    @property
    def batch_seconds(self) -> float:
        """How long a batch should take, for the cost of handing it over to be small."""

    @property
    def count(self) -> int:
        """Of workers, as of now."""

    def submit(self, batch: B, done: Callable[[B, R_co | None], None]) -> None:
        """`done` is called once, on any thread, with None if the batch was cancelled or lost."""

    def cancel(self, batch: B) -> None: ...

    def close(self) -> None: ...
