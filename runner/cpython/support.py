"""Which interpreters and builds runner has been tested on. On any other it hooks no loop."""

import sys

OLDEST, NEWEST = (3, 11), (3, 14)


def untested() -> str | None:
    """A name for the running interpreter, if its private structures are unknown."""
    version = sys.version_info[:2]
    python = "Python {}.{}".format(*version)
    if sys.implementation.name != "cpython":
        return f"{sys.implementation.name} ({python})"
    if not OLDEST <= version <= NEWEST:
        return python
    if sys.version_info.releaselevel != "final":
        return f"a pre-release of {python}"
    if "t" in getattr(sys, "abiflags", ""):
        return f"a free-threaded build of {python}"
    # A build that traces references has `getobjects`, and a longer header on each object.
    if hasattr(sys, "gettotalrefcount") or hasattr(sys, "getobjects"):
        return f"a debug build of {python}"
    if sys.maxsize < 2**32:
        return f"a 32-bit build of {python}"
    return None
