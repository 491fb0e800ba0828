"""The program that Ray starts on the head, in the unpacked bundle. It becomes the job."""

import json
import os
import shutil
import signal
import sys

from runner.cli.tracking import PROGRESS_FILE
from runner.errors import RunnerError

BUNDLE_VERSION = 1
MANIFEST = "manifest.json"
FILES = "job-files"
"""Ray puts the bundle on every worker's `sys.path`. Below this name, no file can be imported."""
HOMES = "~/runner-jobs"


def progress_file(job: str) -> str:
    """Its name in Ray's folder of logs, which the job server serves."""
    return f"runner-progress-{job}.log"


def main() -> None:
    with open(MANIFEST) as file:
        manifest = json.load(file)
    if manifest["version"] != BUNDLE_VERSION:
        raise RunnerError("the job was sent by a runner that is newer than the head's")
    # Ray shares its own copy between jobs, and deletes it when it needs the room.
    home = os.path.join(os.path.expanduser(HOMES), manifest["id"])
    shutil.copytree(FILES, home)
    os.chdir(os.path.join(home, manifest["start"]))
    os.environ["PWD"] = os.getcwd()
    for name, value in manifest["variables"].items():
        os.environ.pop(name, None)
        if value is not None:
            os.environ[name] = value
    logs = os.path.dirname(os.readlink("/proc/self/fd/1"))
    os.environ[PROGRESS_FILE] = os.path.join(logs, progress_file(manifest["id"]))
    # `runner cancel` sends this signal, which all ignore whose `ray start` ran in the background.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(sys.executable, [sys.executable, "-m", "runner", *manifest["words"]])


if __name__ == "__main__":
    try:
        main()
    except (OSError, RunnerError) as error:
        print(f"runner: cannot start the job on the head: {error}", file=sys.stderr)
        sys.exit(2)
