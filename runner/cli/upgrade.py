"""`runner upgrade`: turns loops' checkpoints of format 1 into format 2.

Format 1 holds a heap that only the runner which wrote it can read. So that runner is made to run
the script as far as its checkpoints, by `old_install.py`, and what it restores is saved anew.
"""

import json
import os
import subprocess
import tempfile

from runner.coordinator.resuming.catalogue import is_old_loop
from runner.coordinator.session.checkpoints import Checkpoints, Listed
from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.snapshots.spans import PYTHON, SpanHeader

_DRIVER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "old_install.py")
# The module is the old install's, so its name must not follow a move of ours.
_PROBE = """
import importlib, sys
print("%d.%d" % sys.version_info[:2])
print(importlib.import_module(".coordinator.checkpoints", "runner").VERSION)
"""


def upgrade(script: str, arguments: list[str], flags: list[str], folder: str, python: str) -> None:
    """`flags` are those of the killed run that its checkpoints depend on."""
    if not os.path.isdir(folder):
        raise RunnerError(f"there is no folder of checkpoints at {folder}")
    store = Checkpoints(folder, 0)
    listing = store.listing()
    done = {SpanHeader.of(kept.fields).name for kept in listing if "span" in kept.fields}
    old = [kept for kept in listing if is_old_loop(kept) and _new_name(kept) not in done]
    if not old:
        say(f"nothing in {folder} needs upgrading")
        return
    _check_install(python)
    with tempfile.TemporaryDirectory(prefix=".upgrade-", dir=store.folder) as drafts:
        request = {"drafts": drafts, "names": {kept.path: _new_name(kept) for kept in old}}
        command = ["submit", "--checkpoint", drafts, *flags, "--", script, *arguments]
        subprocess.run([python, _DRIVER, json.dumps(request), *command], stdout=subprocess.DEVNULL)
        upgraded = _adopt(Checkpoints(drafts, 0), store)
    for kept in old:
        if header := upgraded.get(_new_name(kept)):
            say(f"upgraded the loop at {header.place}: {header.end - header.start:,} rounds")
            if not kept.is_aside:
                store.rename_aside(kept.path)
    if left := [os.path.basename(kept.path) for kept in old if _new_name(kept) not in upgraded]:
        raise RunnerError(
            f"could not upgrade {', '.join(left)}, and nothing is lost. Give the script, the data, "
            "the arguments and the --set, --max-rounds and --without flags of the killed run"
        )


def _new_name(old: Listed) -> str:
    """The same each time, so that a second upgrade cannot undo what has been done since."""
    label = os.path.basename(old.path).partition(".")[0]
    return f"{label} {old.fields['position']} {old.fingerprint[:12]}"


def _check_install(python: str) -> None:
    try:
        probe = subprocess.run(
            [python, "-P", "-c", _PROBE], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    except OSError as error:
        raise RunnerError(f"cannot run {python}: {error.strerror}") from None
    match probe.stdout.split():
        case [version, "1"] if version != PYTHON:
            raise RunnerError(
                f"{python} is Python {version}, whose results may differ from those of {PYTHON}; "
                f"install this runner under Python {version} to go on from its checkpoints"
            )
        case [_, "1"]:
            return
    raise RunnerError(f"{python} is not the Python of a runner that writes checkpoint format 1")


def _adopt(drafts: Checkpoints, store: Checkpoints) -> dict[str, SpanHeader]:
    """Gives the spans that have arrived, by name."""
    headers = {}
    for draft in drafts.listing():
        header = SpanHeader.of(draft.fields)
        if saved := drafts.load(header.name, draft.fingerprint):
            store.save(header.name, draft.fingerprint, saved.fields, saved.blobs)
        if store.load(header.name, draft.fingerprint):
            headers[header.name] = header
    return headers
