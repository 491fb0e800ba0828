"""The choices that a run is started with."""

from typing import NamedTuple


class Settings(NamedTuple):
    workers: int | None = None
    """None is every core that the process may use, or that the cluster has."""
    cluster: str | None = None
    eager: bool = False
    batch_rounds: int | None = None
    max_rounds: int | None = None
    max_memory: int | None = None
    """In bytes."""
    checkpoint: str | None = None
    """The folder in which state is saved, and from which a run resumes."""
    checkpoint_every: float = 30.0
    """In seconds."""
    plain: bool = False
    """Whether every loop is left to CPython, for comparison."""
    lanes: int | None = None
    """A fixed vector width, in place of the one chosen for the host."""
    passes_off: frozenset[str] = frozenset()
    dump: frozenset[str] = frozenset()
    """Passes whose input and output are printed on standard error."""
    node_variables: tuple[tuple[str, str], ...] = ()
    """Environment variables, with their values, that each of the cluster's workers is given."""
    sent_variables: tuple[str, ...] = ()
    """The names of the environment variables that Python batches need on a node."""
    sent_files: tuple[str, ...] = ()
    """The paths of the files that they need there."""
    python_batches: bool = True
    """Whether rounds that no kernel can run may run in CPython workers."""
    kernels: bool = True
    managed: bool = True
    """Whether they may run as managed code."""
    trust: frozenset[str] = frozenset()
    """Packages whose hidden state the user vouches for."""
