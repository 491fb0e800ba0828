"""Reads a sweep's checkpoint of format 1, which has no records and holds for one grid only.

The first blob lists the places of the points, in JSON. Each then has two printouts and its tables.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterator

from runner.coordinator.session.checkpoints import Checkpoints
from runner.spec.grid import Grid
from runner.spec.sweep.messages import Answer, Work
from runner.spec.sweep.modules import gather_modules
from runner.spec.sweep.reads import Read, Subject, Surroundings
from runner.spec.sweep.rows import rows_depend_on


def points_of_format_1(
    folder: Checkpoints, work: Work, grid: Grid, parcel: bytearray, home: Surroundings
) -> Iterator[tuple[int, Answer]]:
    """They are tied to every module below the script's folder."""
    name = f"sweep {os.path.basename(work.script.file)} {work.entry}"
    if not folder.has(name):
        return
    modules = gather_modules(home.folder)
    code = sys.version_info[:2], work.script.source, modules, work.entry
    outputs = {name: rows_depend_on(output) for name, output in work.outputs.items()}
    call = work.script.argv[1:], outputs, work.settings.max_rounds, list(grid)
    digest = hashlib.sha256(ascii((code, call)).encode())
    digest.update(parcel)
    if saved := folder.load(name, digest.hexdigest()):
        reads = (Read(Subject.FILE, module) for module in modules)
        record = frozenset((read, home.state(read)) for read in reads)
        width = int(saved.fields["blobs_per_point"])
        for n, place in enumerate(json.loads(saved.blobs[0])):
            stdout, stderr, *tables = saved.blobs[1 + n * width : 1 + (n + 1) * width]
            yield place, Answer(tuple(tables), None, stdout, stderr, record)
