"""Queues with no limit. No other thread runs beside managed code, so they need no locks."""

import queue
from collections import deque
from heapq import heappop, heappush
from typing import Any

from runner.managed.library.native import unsupported
from runner.managed.marks import stands_for


class _Unlimited:
    __slots__ = ()
    queue: Any
    unfinished_tasks: Any

    def _begin(self, items: Any, maxsize: Any) -> None:
        self.queue, self.unfinished_tasks = unsupported(maxsize) if maxsize != 0 else items, 0

    def qsize(self) -> Any:
        return len(self.queue)

    def empty(self) -> Any:
        return not self.queue

    def put(self: Any, item: Any, /) -> None:
        self._add(item)
        self.unfinished_tasks += 1

    def get(self: Any) -> Any:
        return self._take() if self.queue else unsupported(self)

    put_nowait, get_nowait = put, get

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        is_usual = vars(real).keys() == vars(queue.Queue()).keys()
        is_open = real.maxsize == 0 and not getattr(real, "is_shutdown", False)
        return (real.queue, real.unfinished_tasks) if is_usual and is_open else None

    @staticmethod
    def host_restore(real: Any, items: object, unfinished: int) -> None:
        real.queue, real.unfinished_tasks = items, unfinished


@stands_for("queue.Queue")
class FirstIn(_Unlimited):
    __slots__ = ("queue", "unfinished_tasks")

    def __init__(self, maxsize: Any = 0) -> None:
        self._begin(deque(), maxsize)

    def _add(self, item: Any) -> None:
        self.queue.append(item)

    def _take(self) -> Any:
        return self.queue.popleft()

    @staticmethod
    def host_object(*_: object) -> object:
        return queue.Queue()


@stands_for("queue.PriorityQueue")
class LeastFirst(_Unlimited):
    __slots__ = ("queue", "unfinished_tasks")

    def __init__(self, maxsize: Any = 0) -> None:
        self._begin([], maxsize)

    def _add(self, item: Any) -> None:
        heappush(self.queue, item)

    def _take(self) -> Any:
        return heappop(self.queue)

    @staticmethod
    def host_object(*_: object) -> object:
        return queue.PriorityQueue()
