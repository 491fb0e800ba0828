"""A plan, its kernels as they arrive, and what has been learnt from running them."""

from functools import cached_property

from runner.coordinator.execute.sizing import Sizing
from runner.coordinator.executors.kernels import contests
from runner.coordinator.executors.kernels.backups import Backups
from runner.coordinator.executors.kernels.contests import Contest
from runner.coordinator.executors.kernels.footprints import footprint_of
from runner.coordinator.policy.stays import Trials
from runner.ir.plan import KernelSet, Plan
from runner.kernels.convention import BatchMemory, Frame
from runner.kernels.library import LIBRARY, Compilation, key_of
from runner.marshal.remembered import Remembered


class CompiledLoop:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.footprint = footprint_of(plan)
        self.sizing: Sizing | None = None
        self.trials: Trials | None = None
        self.spare: list[BatchMemory] = []
        self.remembered = Remembered()
        self.backups = Backups(sweeps=plan.sweeps)
        self.frame = Frame.of(plan.serial.slots)
        self.slice = 1
        """The rounds that the serial kernel runs in one call."""
        self.pace = 0.0
        """The seconds that it would take for one round, on one thread."""
        self.lone_seconds = 0.0
        """For how much longer its calls are made without a team."""
        self.is_held_up = False
        """Whether the last batches waited much for their merges."""
        self.round_seconds = 0.0
        self.copying_factor = 1.0
        """The measured time of the last mirroring and write-back, divided by its estimate."""
        self._kernels: dict[int, Compilation] = {}
        self._awaited: dict[int, Compilation] = {}
        self._contests: dict[int, Contest] = {}

    def kernels(self, kernel_set: KernelSet) -> Compilation:
        if id(kernel_set) not in self._kernels:
            self._kernels[id(kernel_set)] = LIBRARY.kernels(kernel_set)
        return self._kernels[id(kernel_set)]

    def awaited(self, kernel_set: KernelSet) -> Compilation:
        """For kernels that the loop cannot do without."""
        compilation = self._awaited[id(kernel_set)] = self.kernels(kernel_set)
        return compilation

    @cached_property
    def routes(self) -> Contest:
        """Between batches on threads and the scalar executor."""
        return Contest(key_of(self.plan.serial) + " or batches", contests.BATCHES)

    @cached_property
    def teams(self) -> Contest:
        """Between calls of the serial kernel with a team and without."""
        key = key_of(self.plan.serial) + " alone" if self.plan.spread else None
        return Contest(key, contests.TEAMS)

    def contest(self, kernel_set: KernelSet) -> Contest:
        """Between the set's lanes and scalar code."""
        if id(kernel_set) not in self._contests:
            key = key_of(kernel_set) if kernel_set.has_rivals else None
            self._contests[id(kernel_set)] = Contest(key, contests.LANES)
        return self._contests[id(kernel_set)]

    def has_arrived(self) -> bool:
        return all(compilation.wait() for compilation in self._awaited.values())
