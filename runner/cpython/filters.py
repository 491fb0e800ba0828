"""Changing the warning filters for a while, without Python's noticing that they have changed."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_ANNOUNCER = "_filters_mutated_lock_held" if sys.version_info >= (3, 14) else "_filters_mutated"


@contextmanager
def filtered_unnoticed(first: tuple[object, ...]) -> Iterator[None]:
    """Put a filter in front, and undo that and every other change to the filters afterwards.

    `catch_warnings` announces its changes, and Python then shows again each warning that it has
    already shown once.
    """
    state = vars(warnings)
    kept = {name: state[name] for name in ("filters", _ANNOUNCER) if name in state}
    state.update(dict.fromkeys(kept, lambda: None), filters=[first, *warnings.filters])
    yield
    state.update(kept)
