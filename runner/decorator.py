"""`runner.batched`. The rest of runner is imported when a function is first decorated."""

from collections.abc import Callable
from typing import TypeVar, cast, overload

_F = TypeVar("_F", bound=Callable[..., object])


@overload
def batched(function: _F, /, *, workers: int | None = None, cluster: str | None = None) -> _F: ...
@overload
def batched(*, workers: int | None = None, cluster: str | None = None) -> Callable[[_F], _F]: ...
def batched(
    function: _F | None = None, /, *, workers: int | None = None, cluster: str | None = None
) -> _F | Callable[[_F], _F]:
    """Run a function's loops as batches, with the result that CPython gives.

    `workers` is one for each core unless given. `cluster` is "embedded", "auto" or "HOST:PORT",
    to run on Ray in place of threads. Under `runner submit`, the command's settings hold.
    """
    if workers is not None and (type(workers) is not int or workers < 1):
        raise ValueError(f"workers should be a whole number of 1 or more, not {workers!r}")
    if cluster is not None and not isinstance(cluster, str):
        raise ValueError(f'cluster should be "embedded", "auto" or "HOST:PORT", not {cluster!r}')

    def decorate(function: _F) -> _F:
        from runner.coordinator.session.settings import Settings
        from runner.loader.decorating import with_hooks

        return cast(_F, with_hooks(function, Settings(workers, cluster)))

    return decorate if function is None else decorate(function)
