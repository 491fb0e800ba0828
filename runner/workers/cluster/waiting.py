"""A time limit for calls that have none, such as name look-ups and most of Ray's."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, action: Callable[[], T]) -> T:
    """Raises TimeoutError, and leaves the action to a thread that ends with the process."""
    future = Future[T]()

    def act() -> None:
        try:
            future.set_result(action())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=act, daemon=True).start()
    return future.result(seconds)
