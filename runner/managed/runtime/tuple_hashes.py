"""The steps of CPython's hash of a tuple, and the hashes of the ints that need no reducing."""

from runner.managed.runtime.layout import is_small, untag
from runner.managed.runtime.subset import Value, below, inline, rotated

_PRIME_1, _PRIME_2, _PRIME_5 = 11400714785074694791, 14029467366897019727, 2870177450012600261
NO_ITEMS = _PRIME_5


@inline
def is_modest(value: Value) -> bool:
    return is_small(value) and below(untag(value) + 2**60, 2**61)


@inline
def hash_of_modest(value: Value) -> int:
    return untag(value) - int(untag(value) == -1)


@inline
def with_item(hashed: int, item_hash: int) -> int:
    return rotated(hashed + item_hash * _PRIME_2, 31) * _PRIME_1


@inline
def with_size(hashed: int, size: int) -> int:
    hashed += size ^ (_PRIME_5 ^ 3527539)
    return 1546275796 if hashed == -1 else hashed
