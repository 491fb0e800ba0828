"""What the process's open descriptors say about a file."""

import os
import stat
from contextlib import suppress


def is_written_elsewhere(descriptor: int) -> bool:
    """Whether the script may still change the file, through another descriptor."""
    for other in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):
            is_writable = os.lstat(f"/proc/self/fd/{other}").st_mode & stat.S_IWUSR
            if other != descriptor and is_writable and os.path.sameopenfile(other, descriptor):
                return True
    return False
