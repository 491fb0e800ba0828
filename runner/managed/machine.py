"""The runtime in this process: its entries, its variables, and the programs linked to it."""

import ctypes
import resource
from typing import Any

from runner.kernels.linker import Linker
from runner.managed.runtime.state import LARGEST_REGION, State
from runner.managed.runtime.subset import fields_of
from runner.managed.storage import ManagedProgram, stored_runtime

_SHARE_OF_LIMIT = 14
"""The runtime reserves seven regions. Under a limit on memory, it leaves Python half."""
_Entry = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class _StateFields(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64) for name in fields_of(State))


class LoadedRuntime:
    """The calls keep the GIL, and raise what the host has raised inside them."""

    def __init__(self, object_code: bytes) -> None:
        self._linker, self._linked = Linker(), set[str]()
        self._linker.load(object_code)
        self.state: Any = _StateFields.from_address(self._entry("address_of_state")(0, 0))
        limits = (
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        )
        shares = (limit // _SHARE_OF_LIMIT for limit in limits if limit != resource.RLIM_INFINITY)
        self.state.region = 1 << min([LARGEST_REGION, *shares]).bit_length() - 1
        self.load, self.run = self._entry("load"), self._entry("run")
        self.seek, self.become_worker = self._entry("seek"), self._entry("become_worker")
        self.run_early, self.merge_tape = self._entry("run_early"), self._entry("merge_tape")
        self.check_apart, self.keep_output = self._entry("check_apart"), self._entry("keep_output")
        self.keep, self.unload = self._entry("keep"), self._entry("unload")

    def link(self, program: ManagedProgram) -> None:
        if program.name not in self._linked:
            self._linked.add(program.name)
            self._linker.load(*program.object_codes)

    def address_in(self, program: ManagedProgram, symbol: str) -> int:
        return self._linker.address_of(f"{program.name}.{symbol}")

    def _entry(self, name: str) -> Any:
        return _Entry(self._linker.address_of(f"rt.{name}"))


_machines: list[LoadedRuntime] = []


def machine() -> LoadedRuntime | None:
    """None until some process has built the runtime."""
    if not _machines and (build := stored_runtime()):
        _machines.append(LoadedRuntime(build.object_code))
    return _machines[0] if _machines else None
