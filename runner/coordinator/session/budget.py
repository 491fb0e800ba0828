"""The rounds that a run may still spend, across all loops of the user's modules."""

from collections.abc import AsyncIterable, AsyncIterator
from functools import partial
from typing import Generic, Self, TypeVar

from runner.errors import BudgetExceeded, drop_own_frame

T = TypeVar("T")


class Budget:
    """Rewritten loops spend a round at a time; native rounds are taken straight from `left`."""

    def __init__(self, rounds: int) -> None:
        self.left = rounds
        self._message = f"the script has used up its {rounds} rounds (--max-rounds)"
        # Made of C callables alone: a hook's iterator finds the user's frame right above its own.
        self.count = partial(map, self.spend)

    def spend(self, item: T) -> T:
        """Pay for the round that is about to take `item`."""
        if self.left > 0:
            self.left -= 1
            return item
        try:
            raise BudgetExceeded(self._message)
        except BudgetExceeded as error:
            drop_own_frame(error)
            raise

    def count_async(self, items: AsyncIterable[T]) -> AsyncIterable[T]:
        if not isinstance(items, AsyncIterable):
            return items  # `async for` refuses it in its own words.
        return _CountedAsync(self, aiter(items))


class _CountedAsync(Generic[T]):
    def __init__(self, budget: Budget, items: AsyncIterator[T]) -> None:
        self._budget = budget
        self._items = items

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        try:
            return self._budget.spend(await anext(self._items))
        except BaseException as error:
            drop_own_frame(error)
            raise
