"""How many workers this process has room for. Asking must not load the kernels' library."""

import os
from contextlib import suppress

_QUOTA_FILES = {"": ["cpu.max"], "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}
"""By controller. Version 2 of cgroups names none."""


def quota_of_cores(memberships: str, mount: str) -> int | None:
    """The tightest CPU quota of this process's cgroups and those above them, rounded up."""
    quotas = []
    for line in _text_of(memberships).splitlines():
        _, controllers, group = line.split(":", 2)
        # A container sees its own group as the root, though it may be told the host's name for it.
        steps = group.rstrip("/").split("/")
        for controller in _QUOTA_FILES.keys() & controllers.split(","):
            for depth in range(len(steps)):
                folder = os.path.join(mount, controller, *steps[: depth + 1])
                texts = [_text_of(f"{folder}/{name}") for name in _QUOTA_FILES[controller]]
                match " ".join(texts).split():
                    case [allowed, period] if allowed.isdecimal():  # and not "max" or -1
                        quotas.append(-(-int(allowed) // int(period)))
    return min(quotas, default=None)


def _text_of(path: str) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""


# Read before the script starts, whose own reads may be watched.
_QUOTA = quota_of_cores("/proc/self/cgroup", "/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, [cores, _QUOTA]), default=1)
