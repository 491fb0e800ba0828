"""The `runner` command."""

import sys

from runner.cpython.hashing import hide_seed
from runner.isolation import drop_launch_folder, uncollected


def main() -> int:
    # First of all: under `python -m runner`, a `token.py` in the current folder would be imported.
    drop_launch_folder()
    hide_seed()
    with uncollected():
        from runner.cli.submit import carry_out

    return carry_out(sys.argv[1:])
