"""The files that an analysis consults beside its data. They are opened before any long work."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from bmix_core.analysis.request import file_named
from bmix_core.io.genes import Genes, read_genes
from bmix_core.io.ld_matrix import LdMatrix, read_ld_matrix
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.ld_scores import LdScoreFiles
from bmix_core.io.sources import DEFAULT_LIMITS, Limits
from bmix_core.model.options import Options


@dataclass(frozen=True, eq=False)
class References:
    ld: LdPanel | LdMatrix | None = None
    ld_scores: LdScoreFiles | None = None
    genes: Future[Genes] | None = None
    """Read on a thread beside the other work, since a full annotation takes seconds."""

    @classmethod
    def of(cls, options: Options, limits: Limits = DEFAULT_LIMITS) -> References:
        genes = None
        if file := file_named(options, "genes"):
            side = ThreadPoolExecutor(1)
            genes = side.submit(read_genes, file, limits)
            side.shutdown(wait=False)
        ld: LdPanel | LdMatrix | None = None if options.ld is None else LdPanel(options.ld)
        if matrix := file_named(options, "ld_matrix"):
            ld = read_ld_matrix(matrix, options.ld_size)
        scores = None if options.ld_scores is None else LdScoreFiles(options.ld_scores, limits)
        return cls(ld, scores, genes)
