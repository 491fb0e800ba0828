"""The ways to name a cluster."""

from runner.errors import RunnerError

EMBEDDED = "embedded"
AUTO = "auto"


def split_address(address: str) -> tuple[str, int]:
    """Split HOST:PORT, where an IPv6 host stands in brackets."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise RunnerError(
            f'"{address}" is not a cluster: give "{EMBEDDED}", "{AUTO}", or the head\'s HOST:PORT'
        )
    return host.strip("[]"), int(port)
