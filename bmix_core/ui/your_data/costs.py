"""Refusing what would cost this server too much. Its time limit bounds the rest."""

from collections.abc import Sequence
from dataclasses import replace

from bmix_core.analysis.dataset import Dataset
from bmix_core.analysis.request import Request
from bmix_core.io import sources
from bmix_core.io.file_set import FileSet
from bmix_core.io.ld_matrix import MAX_VARIANTS
from bmix_core.io.tables.text import open_text
from bmix_core.model.association.layout import MarkerLayout
from bmix_core.model.association.relatedness import is_structured
from bmix_core.ui.server import limits

# Room for the widest association formats, once decompressed.
_BYTES_PER_CELL = 250
# The longest chromosome has under this many times the variants of the average one.
_LONGEST_PART = 3
_GENOTYPES_PER_BYTE = 4


def reader_limits(files: Sequence[sources.Source] = ()) -> sources.Limits:
    """Each file gets its share of the server's cells, so that too much is refused while reading."""
    shares = max(1, len(set(sources.trait_names(files))), len(files) // _LONGEST_PART)
    rows, usual = limits.current().uploaded_cells // shares, sources.DEFAULT_LIMITS
    return replace(
        usual,
        max_rows=min(rows, usual.max_rows),
        max_bytes=min(_BYTES_PER_CELL * rows, usual.max_bytes),
    )


def require(amount: int, limit: int, what: str) -> None:
    """The page adds its own command to the refusal, as the controls then stand."""
    limits.require(amount, limit, what, command="")


def check_inputs(inputs: Dataset) -> None:
    server = limits.current()
    for data in filter(None, (inputs, inputs.background)):
        require(data.variants.height * len(data.traits), server.uploaded_cells, "variants × traits")
    if inputs.genotypes is not None:
        genotypes = inputs.genotypes.genotypes
        count = genotypes.n_variants * genotypes.n_individuals
        require(count, server.genotypes, "variants × individuals")


def check_fit(request: Request, inputs: Dataset) -> None:
    """The panel, the matrix and the mixed model. A panel on disk is only read in pieces."""
    server, data = limits.current(), inputs.genotypes
    if isinstance(request.ld, FileSet) and (bed := request.ld.part(".bed")):
        count = _GENOTYPES_PER_BYTE * len(bed.data or b"")
        require(count, server.genotypes, "variants × individuals in the LD panel")
    if request.ld_matrix is not None:
        size = max(inputs.variants.height, _n_columns(request.ld_matrix) - 1)
        require(size, server.ld_matrix_variants, "variants with an LD matrix")
    if data is None or request.kinship == "none":
        return
    n_individuals = data.genotypes.n_individuals
    if n_individuals <= server.related_individuals or request.kind.method == "per-trait":
        return
    if request.kinship != "auto" or is_structured(data, MarkerLayout.of(data)):
        require(n_individuals, server.related_individuals, "individuals in a mixed model")


def _n_columns(matrix: sources.Source) -> int:
    def numbered(row: list[str]) -> list[str]:
        return [str(index) for index in range(len(row))]

    room = sources.Limits(max_columns=MAX_VARIANTS + 1, max_expansion=1000)
    return len(open_text(matrix, room, namer=numbered).header)
