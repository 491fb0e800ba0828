"""A folder that lasts as long as this process, however that ends.

Ray kills an actor's children outright, so a helper removes it. Its arguments: CHANNEL FOLDER.
"""

import os
import shutil
import sys
import tempfile
from contextlib import suppress

from runner.hidden.processes import HiddenProcess, channel_to_starter
from runner.isolation import clean_environment

_removers: list[HiddenProcess[None, None]] = []
"""Dropping one would close its channel."""


def scratch_folder() -> str:
    folder = os.path.realpath(tempfile.mkdtemp(prefix="runner-"))
    _removers.append(HiddenProcess(__name__, clean_environment(), [folder]))
    return folder


if __name__ == "__main__":
    with suppress(OSError):  # The starter may be gone already, and the channel with it.
        list(channel_to_starter())
    shutil.rmtree(sys.argv[2], ignore_errors=True)
