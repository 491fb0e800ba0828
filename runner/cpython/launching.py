"""The function through which the interpreter itself runs `-m MODULE`, a folder or a zip file."""

import runpy
from collections.abc import Callable
from functools import partial


def launcher(name: str | None) -> Callable[[], object]:
    """Runs the module in the existing `__main__`, which no public function of `runpy` does."""
    return partial(vars(runpy)["_run_module_as_main"], name or "__main__", name is not None)
