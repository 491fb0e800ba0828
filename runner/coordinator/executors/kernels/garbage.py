"""How much kernels may allocate before the script's state goes back to Python.

Kernels free nothing, so Python is their collector. A kernel that has used up its allowance stops
between two rounds. What is still reachable is written back, and mirrored afresh in an empty heap.
A single round that needs more than the allowance is run by Python, whose inner loops are then
compiled, and collected, by themselves. `--max-memory` takes the allowance's place.
"""

_LEAST_BYTES = 32 * 2**20
_HEAP_FACTOR = 8
"""Collecting copies the live data out and in again, so it must be rare beside the allocating."""
_ROUND_FACTOR = 4
"""A container that grows by doubling takes up to four times its final size."""


class Allowance:
    """Grows with the run's largest mirror, which is the only measure of the live data."""

    def __init__(self) -> None:
        self._live_bytes = 0

    def mirrored(self, size: int) -> None:
        self._live_bytes = max(self._live_bytes, size)

    @property
    def heap_bytes(self) -> int:
        """The allowance for containers that outlive their round."""
        return _LEAST_BYTES + _HEAP_FACTOR * self._live_bytes

    @property
    def round_bytes(self) -> int:
        """The allowance for containers that one round makes and drops."""
        return _LEAST_BYTES + _ROUND_FACTOR * self._live_bytes
