"""Which genetic variants affect which traits?

The public names load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bmix_core.errors import HitsOnlyError, InputError, NotConvergedError
from bmix_core.version import __version__

if TYPE_CHECKING:
    from bmix_core.model.fit import fit, score
    from bmix_core.model.prior import Prior, lecture_prior
    from bmix_core.simulation.study import simulate

_HOMES = {
    "model.fit": ("fit", "score"),
    "model.prior": ("Prior", "lecture_prior"),
    "simulation.study": ("simulate",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
