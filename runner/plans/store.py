"""Plans and refusals in the cache. Each loop has an index of its latest plans."""

import marshal
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, NamedTuple

from runner import cache
from runner.isolation import deeper, unseen
from runner.plans import keys
from runner.plans.requests import PlanRequest, Refusal

if TYPE_CHECKING:
    from runner.ir.plan import Plan

_KIND = "plans"
_MOST_PLANS = 12


class _Listing(NamedTuple):
    """What the index says of one plan."""

    key: str
    hopes: list[int]
    size_class: int
    toolchain: str
    files: str | None
    """The user's files, if the plan leaves some rounds to Python: an edit may have removed the
    reason for that, which no guard would notice."""


def stored_plans(request: PlanRequest, known: Container[str] = ()) -> Iterator[tuple[str, "Plan"]]:
    """The plans whose objects the script has again, newest first, but for those with `known` keys.

    The caller checks their guards, as for any plan.
    """
    for listing in [] if request.dump else _index(keys.loop_key(request)):
        if listing.key not in known and _suits(listing, request):
            stored = cache.fetch(_KIND, listing.key)
            if stored and (plan := read_plan(stored, request, is_fresh=False)):
                yield listing.key, plan


def read_plan(stored: bytes, request: PlanRequest, *, is_fresh: bool) -> "Plan | None":
    with deeper(), unseen():
        from runner.plans.stored_form import load_plan

        return load_plan(stored, request.sources, request.names, is_fresh=is_fresh)


def store_plan(plan: "Plan", request: PlanRequest) -> bytes | None:
    """Returns the stored form, or None if the plan has none."""
    with deeper(), unseen():
        from runner.plans.descriptions import Indescribable
        from runner.plans.stored_form import dump_plan

        try:
            stored = dump_plan(plan, request.sources)
        except Indescribable:
            return None
    loop, files = keys.loop_key(request), keys.users_files(request) if plan.exits else None
    key, hopes = cache.digest(loop, stored), sorted(map(int, plan.hopes))
    cache.keep(_KIND, key, stored)
    listings = [_Listing(key, hopes, keys.size_class(request), _toolchain(), files), *_index(loop)]
    cache.keep(_KIND, loop, marshal.dumps([tuple(each) for each in listings[:_MOST_PLANS]]))
    return stored


def stored_refusal(request: PlanRequest) -> Refusal | None:
    """What the planner said when it was last asked the same, in a run much like this one."""
    if request.dump or not (stored := cache.fetch(_KIND, keys.refusal_key(request))):
        return None
    with unseen():
        from _pickle import loads  # `pickle` itself is slow to import.

        return Refusal(*loads(stored))


def store_refusal(refusal: Refusal, request: PlanRequest) -> None:
    key = keys.refusal_key(request)
    with unseen():
        from _pickle import dumps

        cache.keep(_KIND, key, dumps(tuple(refusal)))


def _index(loop: str) -> list[_Listing]:
    stored = cache.fetch(_KIND, loop)
    return [_Listing(*fields) for fields in marshal.loads(stored)] if stored else []


def _suits(listing: _Listing, request: PlanRequest) -> bool:
    return (
        request.hopes.issuperset(listing.hopes)
        and listing.size_class == keys.size_class(request)
        and (listing.files is None or listing.files == keys.users_files(request))
        and listing.toolchain == _toolchain()
    )


def _toolchain() -> str:
    with unseen():
        from runner.kernels.host import toolchain

    return cache.digest(toolchain())
