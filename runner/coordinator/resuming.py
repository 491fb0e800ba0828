"""Saving a loop's merged state, and starting from it when the same script is run again.

The script runs again from its first line. A stay outside Python is known by its loop and by how
many came before it, and its fingerprint covers the plan and all the data at its start.
"""

from hashlib import sha256
from time import perf_counter
from typing import TYPE_CHECKING

from runner.coordinator.tallies import LoopTally
from runner.ir.plan import HEADER, Plan
from runner.state.mirror import Leftovers, Mirror

if TYPE_CHECKING:
    from runner.coordinator.coordinator import Coordinator

_WORTH_SAVING = 1.0
"""Seconds. A stay that took longer is saved at its end too, so that it is not run again."""


class Resumer:
    def __init__(
        self, coordinator: "Coordinator", plan: Plan, mirror: Mirror, tally: LoopTally, start: int
    ) -> None:
        self._store = coordinator.checkpoints
        self._mirror = mirror
        self._tally = tally
        self._saved = start
        if self._store:
            tally.stays += 1
            self._slots = [slot for slot in plan.slots if slot not in HEADER]
            self._name = f"{tally.file.rpartition('/')[2]}-line-{tally.line}-{tally.stays}"
            words = [mirror.slots[slot] for slot in self._slots]
            digest = sha256(repr((plan.meaning, start, words)).encode())
            digest.update(mirror.heap.contents)
            self._fingerprint = digest.hexdigest()
            self._began, self._has_saved = perf_counter(), False

    def resume(self) -> int:
        """Gives the first round that is still to be run."""
        if self._store and (saved := self._store.load(self._name, self._fingerprint)):
            fields, (heap, leftovers), mirror = saved.fields, saved.blobs, self._mirror
            mirror.heap.restore(heap)
            words = (int(word, 16) for word in str(fields["slots"]).split())
            mirror.slots.update(zip(self._slots, words, strict=True))
            mirror.leftovers = Leftovers(int(fields["leftovers"]), bytes(leftovers))
            self._tally.resumed += int(fields["position"]) - self._saved
            self._saved = int(fields["position"])
        return self._saved

    def is_due(self) -> bool:
        return bool(self._store and self._store.due(self._name))

    def save(self, position: int) -> None:
        if not self._store or position == self._saved:
            return
        if self._has_saved or self.is_due() or perf_counter() - self._began > _WORTH_SAVING:
            mirror = self._mirror
            address, leftovers = mirror.leftovers or (0, b"")
            words = " ".join(f"{mirror.slots[slot]:x}" for slot in self._slots)
            fields: dict[str, int | str] = {
                "position": position,
                "slots": words,
                "leftovers": address,
            }
            self._store.save(
                self._name, self._fingerprint, fields, [mirror.heap.contents, leftovers]
            )
            self._saved, self._has_saved = position, True
