"""The one form in which data reach an analysis, however they were given."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from numpy.typing import ArrayLike

from bmix_core.analysis.request import Request, file_named
from bmix_core.common import Floats, Progress, no_progress
from bmix_core.io.associations import Associations, FileReport, read_associations
from bmix_core.io.associations.blocks import DROPPED_SCHEMA
from bmix_core.io.genes import Genes, read_genes
from bmix_core.io.ld_matrix import LdMatrix, read_ld_matrix
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.ld_scores import LdScoreFiles
from bmix_core.io.sources import DEFAULT_LIMITS, Limits, Source, trait_names
from bmix_core.model.association.linear import Scan
from bmix_core.model.data.genotypes import GenotypeData
from bmix_core.model.data.observations import Observations, check_observations


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Either `observations` or `genotypes`. It can be kept while the options of the fit change."""

    traits: tuple[str, ...]
    variants: pl.DataFrame
    """`variant`, and whatever else is known of each."""
    observations: Observations | None = None
    df: ArrayLike | None = None
    """The degrees of freedom that `observations` do not allow for yet."""
    genotypes: GenotypeData | None = None
    scan: Scan | None = None
    """Least-squares estimates of the `genotypes`, where they are to be taken as they are."""
    background: Dataset | None = None
    fit_weights: Floats | None = None

    ld: LdPanel | LdMatrix | None = None
    ld_scores: LdScoreFiles | None = None
    genes: Future[Genes] | None = None
    """Read on a thread beside the other work, since a full annotation takes seconds."""

    # As in `Associations`.
    dropped: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=DROPPED_SCHEMA))
    files: tuple[FileReport, ...] = ()
    trait_files: tuple[str, ...] = ()
    repeated: tuple[str, ...] = ()
    build: str | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Associations | GenotypeData, other: Associations | None = None) -> Dataset:
        """What a reader returned, with `other` as its background."""
        if isinstance(data, GenotypeData):
            table = data.variants if isinstance(data.variants, pl.DataFrame) else None
            variants = pl.DataFrame({"variant": data.variants}) if table is None else table
            return cls(traits=data.traits, variants=variants, genotypes=data, notes=data.notes)
        same = ("traits", "variants", "dropped", "files", "trait_files", "repeated", "build")
        se = None if data.z_only else data.se
        return cls(
            **{name: getattr(data, name) for name in (*same, "notes")},
            observations=check_observations(
                data.beta, se, data.traits, n=data.n, frequency=data.frequency
            ),
            df=data.degrees_of_freedom,
            background=cls.of(other.select(data.traits, what="The background")) if other else None,
        )

    @property
    def has_molecular_traits(self) -> bool:
        return "molecular_trait" in self.variants.columns

    def allowing_for(self, df: ArrayLike | None) -> Dataset:
        """With standard errors that allow for `df`, or else for the files' own."""
        return replace(
            self,
            observations=self.observations
            and self.observations.allowing_for(self.df if df is None else df),
            background=self.background and self.background.allowing_for(df),
            df=None,
        )


def load(
    request: Request, *, limits: Limits = DEFAULT_LIMITS, progress: Progress = no_progress
) -> Dataset:
    """Read the genotypes or association results that a request names."""
    if request.bfile is not None:
        from bmix_core.io.plink import load_genotypes

        files = request.bfile, request.pheno, request.covar
        traits, region = request.traits or None, request.region
        return Dataset.of(load_genotypes(*files, traits=traits, region=region, limits=limits))

    def read(sources: tuple[Source, ...], others: tuple[Source, ...]) -> Associations:
        foreign = _scopes(others) - _scopes(sources)
        columns = {
            key: column
            for key, column in request.columns.items()
            if key.rpartition(":")[0] not in foreign
        }
        return read_associations(sources, columns=columns, limits=limits, progress=progress)

    data = read(request.inputs, request.background)
    data = data.select(request.traits or data.traits)
    return Dataset.of(
        data, read(request.background, request.inputs) if request.background else None
    )


def open_references(request: Request, limits: Limits = DEFAULT_LIMITS) -> dict[str, Any]:
    """The fields of a `Dataset` that options name. Opening them checks them, and is quick."""
    opened: dict[str, Any] = {}
    if file := file_named(request, "genes"):
        side = ThreadPoolExecutor(1)
        opened["genes"] = side.submit(read_genes, file, limits)
        side.shutdown(wait=False)
    if request.ld is not None:
        opened["ld"] = LdPanel(request.ld)
    if request.ld_matrix is not None:
        opened["ld"] = read_ld_matrix(request.ld_matrix, request.ld_size)
    if request.ld_scores is not None:
        opened["ld_scores"] = LdScoreFiles(request.ld_scores, limits)
    return opened


def _scopes(sources: tuple[Source, ...]) -> set[str]:
    """The names by which a column choice can refer to one of `sources`."""
    return {*trait_names(sources), *(name for s in sources for name in (s.name, str(s)))}
