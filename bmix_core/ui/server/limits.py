"""What this server agrees to compute. A server is shared unless `bmix app` says otherwise."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bmix_core.errors import InputError

MIB = 2**20

type Files = Mapping[str, bytes | Callable[[], bytes]]
"""What a command reads and only this page has: each file's name, and its content."""


class LimitError(InputError):
    """A request is past one of this server's limits. `command` does the same job locally."""

    def __init__(self, message: str, command: str, files: Files | None = None) -> None:
        super().__init__(message)
        self.command, self.files = command, files


@dataclass(frozen=True)
class ServerLimits:
    simulated_variants: int
    simulated_individuals: int
    genotypes: int
    """Variants times individuals, in one simulated or uploaded study."""
    power_genotypes: int
    """Genotypes summed over all the studies of one power analysis."""
    power_studies: int
    upload_mib: int
    uploaded_cells: int
    """Variants times traits."""
    ld_matrix_variants: int
    related_individuals: int
    """In a mixed model."""
    job_seconds: int
    cache_mib: int


SHARED = ServerLimits(
    simulated_variants=3_000,
    simulated_individuals=50_000,
    genotypes=50_000_000,
    power_genotypes=1_000_000_000,
    power_studies=100,
    upload_mib=50,
    uploaded_cells=500_000,
    ld_matrix_variants=2_000,
    related_individuals=3_000,
    job_seconds=180,
    cache_mib=64,
)
LOCAL = ServerLimits(
    simulated_variants=10_000,
    simulated_individuals=500_000,
    genotypes=1_000_000_000,
    power_genotypes=100_000_000_000,
    power_studies=2_000,
    upload_mib=2_000,
    uploaded_cells=40_000_000,
    ld_matrix_variants=10_000,
    related_individuals=20_000,
    job_seconds=6 * 3600,
    cache_mib=1_024,
)

# Set only by the launcher, in this process: no link or environment variable can allow paths.
_granted = {"local": False, "paths": False}


def grant(*, local: bool, paths: bool) -> None:
    """Record how `bmix app` was started."""
    _granted.update(local=local, paths=paths)


def current() -> ServerLimits:
    return LOCAL if _granted["local"] or os.environ.get("BMIX_LIMITS") == "local" else SHARED


def paths_allowed() -> bool:
    """Whether visitors may name files on the server's own disk."""
    return _granted["paths"]


def require(
    amount: int, limit: int, what: str, *, command: str, files: Files | None = None
) -> None:
    """Refuse `amount` of `what` (a plural noun) when it is past `limit`."""
    if amount > limit:
        raise LimitError(
            f"This needs {amount:,} {what}; this server's limit is {limit:,}.", command, files
        )
