"""Paths, data frames, arrays or data already read, as a request and its dataset."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from bmix_core.analysis.dataset import Dataset
from bmix_core.analysis.request import Request, trait_source, with_files_read
from bmix_core.common import Floats, Ints
from bmix_core.errors import InputError
from bmix_core.io.associations import Associations
from bmix_core.io.associations.statistics.placeholders import find_placeholders
from bmix_core.io.sources import Source
from bmix_core.io.tables.vocabulary import ROLE_OF, plain
from bmix_core.model.data.genotypes import GenotypeData
from bmix_core.model.data.observations import by_columns, check_observations
from bmix_core.model.options import Method
from bmix_core.model.prior import Prior, as_numbers

type File = str | PathLike[str] | Source
type Data = (
    Associations | GenotypeData | File | ArrayLike | Sequence[Any] | Mapping[str, Any] | None
)


class Keywords(TypedDict, total=False):
    """The options of a `Request`, for type checkers."""

    method: Method | str | None
    joint_model: Literal["auto", "mixture", "signals"]
    df: ArrayLike | None
    kinship: ArrayLike | File
    normalise: Literal["auto", "none"]
    prior: Prior | File
    patterns: Mapping[str, ArrayLike] | File | None
    learn_patterns: bool
    fixed_weights: bool
    null_penalty: float | None
    null_correlation: ArrayLike | File | None
    inflation: ArrayLike | None
    effect_scale: Literal["auto", "effect", "z"]
    reference: str | None
    exclude_from_fit: Sequence[str]
    exclude: Sequence[str]
    fdr: float
    ld: str | PathLike[str] | None
    ld_matrix: ArrayLike | File | None
    ld_size: float | None
    ld_scores: str | PathLike[str] | None
    scheduler: str | None
    locus_distance: int
    locus_r2: float
    genes: File | None
    question: Sequence[str] | Mapping[str, str]
    difference: Sequence[str]
    samples: int
    columns: Mapping[str, str]
    bfile: str | PathLike[str] | None
    pheno: File | None
    covar: File | None
    region: str | None


class Arrays(NamedTuple):
    """What only an array of estimates can come with."""

    se: ArrayLike | None = None
    variants: Sequence[str] | None = None
    n: ArrayLike | None = None
    frequency: ArrayLike | None = None
    fit_weights: ArrayLike | None = None
    regions: ArrayLike | None = None


def prepare(
    data: Any,
    arrays: Arrays,
    traits: Sequence[str] | None,
    background: Any,
    options: Mapping[str, Any],
) -> tuple[Request, Dataset | None]:
    """The dataset is None if the request's own files hold it."""
    known = Keywords.__optional_keys__
    for name in options.keys() - known - {"model"}:
        raise TypeError(f"There is no option {name!r}. They are: {', '.join(sorted(known))}.")
    kind = _kind(data) if arrays.se is None or not hasattr(data, "columns") else "arrays"
    if background is not None and _kind(background) != kind:
        raise InputError("must be the same kind of data as the input.", option="background")
    if kind != "arrays":
        _refuse(**arrays._asdict())
    if kind == "files":
        inputs, others = _sources(data), _sources(background)
        has_frames = any(source.data is not None for source in (*inputs, *others))
        return Request(
            inputs=inputs,
            background=others,
            traits=tuple(traits or ()),
            given="tables" if has_frames else None,
            **options,
        ), None
    _refuse(
        **{name: options.get(name) for name in ("columns", "bfile", "pheno", "covar", "region")}
    )
    request = Request(given=kind, **options)
    if kind == "genotypes":
        _refuse(traits=traits, background=background)
        return request, Dataset.of(data)
    if kind == "tables":
        return request, Dataset.of(data.select(traits or data.traits), background)
    if traits is None and request.model is not None and not hasattr(data, "columns"):
        traits = with_files_read(request).model.traits
    dataset = _of_arrays(data, arrays, traits)
    if background is not None:
        # Its columns may be named as the input's are, before `traits` renames them.
        labels = tuple(map(str, getattr(data, "columns", dataset.traits)))
        beta, se = (by_columns(labels, each, "The background") for each in background)
        dataset = replace(dataset, background=_of_arrays(beta, Arrays(se), dataset.traits))
    return request, dataset


def _kind(data: Any) -> str:
    if isinstance(data, GenotypeData | Associations):
        return "genotypes" if isinstance(data, GenotypeData) else "tables"
    first = data[0] if isinstance(data, list | tuple) and data else data
    is_named = isinstance(first, str | PathLike | Source | Mapping | None)
    return "files" if is_named or _is_table(first) else "arrays"


def _is_table(frame: Any) -> bool:
    """Whether it is laid out like a file of results, rather than with a column for each trait."""
    names = list(map(str, getattr(frame, "columns", ())))
    if any(ROLE_OF.get(plain(name.partition("_")[0])) in ("se", "chrom") for name in names):
        return True
    try:
        np.asarray(frame[:100] if names else 0, float)
    except TypeError, ValueError:
        return True
    return False


def _sources(data: Any) -> tuple[Source, ...]:
    if isinstance(data, Mapping):
        return tuple(replace(_source(one, trait), trait=trait) for trait, one in data.items())
    listed = data if isinstance(data, list | tuple) else [data] * (data is not None)
    return tuple(_source(one, f"T{number}") for number, one in enumerate(listed, 1))


def _source(data: Any, name: str) -> Source:
    """A data frame is handed to the readers as a Parquet file, so that it is checked like one."""
    if isinstance(data, str | PathLike | Source):
        return trait_source(data)
    content = io.BytesIO()
    if isinstance(data, pl.DataFrame):
        data.write_parquet(content, compression="uncompressed")
    elif hasattr(data, "iloc"):
        frame = data.reset_index(drop=data.index.dtype.kind in "iu").rename(columns=str)
        mixed = {column: "string" for column, kind in frame.dtypes.items() if kind == "object"}
        frame.astype(mixed).to_parquet(content, compression=None)
    else:
        raise InputError(f"The results for {name} must be a path or a data frame.")
    return Source(name, data=content.getvalue())


def _of_arrays(beta: Any, arrays: Arrays, traits: Sequence[str] | None) -> Dataset:
    data = check_observations(beta, arrays.se, traits, n=arrays.n, frequency=arrays.frequency)
    if (data.beta == 0).any():  # Zeros that only mark a gap are missing, as they are in files.
        gaps = np.array(list(map(find_placeholders, data.beta.T, data.se.T, strict=False))).T
        effects, errors = (np.where(gaps, np.nan, values) for values in (data.beta, data.se))
        data = replace(data, beta=effects, se=errors, n_invalid=data.n_invalid + int(gaps.sum()))
    names = variant_names(beta, arrays.variants)
    if names is None:  # Not by a Polars expression: its threads would hang a forked process.
        variants = pl.DataFrame({"variant": [f"v{row}" for row in range(1, len(data) + 1)]})
    elif len(names) == len(data):
        variants = pl.DataFrame({"variant": list(map(str, names))})
    else:
        raise InputError(f"There are {len(data)} variants but {len(names)} names for them.")
    return Dataset(
        traits=data.traits,
        variants=variants,
        observations=replace(data, regions=_check_regions(arrays.regions, len(data))),
        fit_weights=_check_fit_weights(arrays.fit_weights, len(data)),
    )


def variant_names(beta: Any, given: Sequence[str] | None) -> Sequence[Any] | None:
    return beta.index if given is None and hasattr(beta, "iloc") else given


def _refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError("does not apply to this kind of data. Leave it out.", option=name)


def _check_fit_weights(weights: ArrayLike | None, n_variants: int) -> Floats | None:
    if weights is None:
        return None
    checked = as_numbers(weights, "The fit weights", shape=(n_variants,))
    if (checked < 0).any():
        raise InputError("The fit weights must not be negative.")
    return checked


def _check_regions(regions: ArrayLike | None, n_variants: int) -> Ints | None:
    if regions is None:
        return None
    checked = np.asarray(regions)
    if checked.shape != (n_variants,) or checked.dtype.kind not in "iu":
        raise InputError(f"regions must be {n_variants} whole numbers, one for each variant.")
    return checked
