"""A finished analysis, and what it found in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl

from bmix_core.analysis import wording
from bmix_core.analysis.loci import Loci
from bmix_core.analysis.plan import Plan
from bmix_core.analysis.qtl import MolecularTraits
from bmix_core.analysis.request import Request
from bmix_core.common import EVERY, Bools, Ints, Rows
from bmix_core.io.associations.blocks import FileReport
from bmix_core.io.genes import Genes
from bmix_core.io.ld_matrix import LdMatrix
from bmix_core.io.ld_panel import LdPanel
from bmix_core.model.association.record import AssociationRecord
from bmix_core.model.data.sites import Sites
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.heritability import Heritability
from bmix_core.model.questions.answers import Answers
from bmix_core.model.result import Result, once
from bmix_core.model.summaries.groups import GroupWeight, group_weights, separation_note

_ASSOCIATION = (
    "A call means “associated with”, not “causes”: two linked variants that affect one trait each "
    "look the same here as one variant that affects both."
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Findings(Result):
    """A result with what led to it. Its parts are None where they do not apply."""

    request: Request
    plan: Plan
    dropped: pl.DataFrame
    """The input rows that are not in it."""
    files: tuple[FileReport, ...] = ()
    reference: LdPanel | LdMatrix | None = None
    loci: Loci | None = None
    heritability: Heritability | None = None
    association: AssociationRecord | None = None
    """With genotypes, how they became `beta` and `se`."""
    molecular_traits: MolecularTraits | None = None
    """For QTLs, what holds for each gene or other molecular trait."""
    genes: Genes | None = None
    signal_genes: Mapping[str, list[Any]] = field(default_factory=dict)
    answers: Answers | None = None
    """To the questions that were asked, and about each trait on its own."""

    @property
    @once
    def groups(self) -> tuple[GroupWeight, ...]:
        """The weights of the groups of patterns, with intervals."""
        return tuple(group_weights(self))

    @property
    def notes(self) -> tuple[str, ...]:
        """All that a reader should know beside the numbers."""
        parts = (self.molecular_traits, self.answers, self.loci)
        return (
            *self.remarks,
            *wording.notes(self.plan),
            *(note for part in parts if part for note in part.notes),
            *filter(None, [separation_note(self.groups)]),
        )

    @property
    def shared(self) -> Bools:
        """Which signals are called shared."""
        mapping = self.fine_mapping
        return np.zeros(0, bool) if mapping is None else mapping.q_shared <= self.request.fdr

    def calls(self, fdr: float | None = None) -> Bools:
        """By default at the analysis's own false discovery rate."""
        return super().calls(self.request.fdr if fdr is None else fdr)

    def take(self, rows: Ints) -> Self:
        """Without the parts that are about all of the variants."""
        taken = super().take(rows)
        return replace(taken, loci=None, molecular_traits=None, signal_genes={}, answers=None)

    def credible_set_columns(self) -> dict[str, list[Any]]:
        answers = self.answers.signal_columns() if self.answers else {}
        return {**super().credible_set_columns(), **self.signal_genes, **answers}

    def columns(self, best_pattern: Any = None, rows: Rows = EVERY) -> dict[str, Any]:
        answers = self.answers.variant_columns() if self.answers else {}
        return super().columns(best_pattern, rows) | {n: x[rows] for n, x in answers.items()}

    def headline(self) -> str:
        """One sentence on what was found. The rate holds for the very things that it counts."""
        traits, rate = self.traits, f"a false discovery rate of {100 * self.request.fdr:g}%"
        if self.fine_mapping and self.loci is not None:
            n_loci, n_shared = len(self.loci.leads), int(self.shared.sum())
            if self.molecular_traits and self.molecular_traits.gwas:
                n_loci, n_shared = self._counted_once(self.fine_mapping)
            loci = _count(n_loci, "locus affects", "loci affect")
            if len(traits) == 1:
                return f"{loci.capitalize()} {traits[0]}, at {rate}."
            by = " and ".join(traits) if len(traits) == 2 else _which(traits, "traits")
            return (
                f"{_count(n_shared, 'signal is', 'signals are').capitalize()} shared by {by}, and "
                f"{loci} {'both' if len(traits) == 2 else 'two or more'}, each at {rate}."
            )
        what, n_calls = _which(traits, "traits"), int(self.calls().sum())
        if self.model.reference is not None:
            what = f"a difference in {_which(traits, 'contrasts')}"
        found = f"{n_calls:,} of {_count(len(self), 'variant', 'variants')}"
        if n_calls == 0:
            found = "None" + found.removeprefix("0")
        elif self.loci is not None:
            found += f" (in {_count(len(self.loci.leads), 'locus', 'loci')})"
        return f"{found} {'are' if n_calls > 1 else 'is'} associated with {what}, at {rate}."

    def _counted_once(self, mapping: FineMapping) -> list[int]:
        """The called loci and shared signals, of which every gene in reach has a copy."""
        sites = Sites.of(self.identity)
        assert sites is not None
        called = compress(mapping.loci, mapping.q_locus <= self.request.fdr)
        kinds = called, compress(mapping.credible_sets, self.shared)
        return [sites.count_apart([one.rows for one in kind]) for kind in kinds]

    def summary(self) -> list[str]:
        """What follows the headline: the answer to each question, then what the words claim."""
        parts = filter(None, [self.answers, self.molecular_traits])
        found = [sentence for part in parts for sentence in part.findings(self.request.fdr)]
        return [*found, *filter(None, [self._meaning()])]

    def _meaning(self) -> str:
        if self.fine_mapping is None:
            return _ASSOCIATION * (self.joint is None and len(self.traits) > 1)
        n_signals = _count(len(self.credible_sets), "signal", "signals")
        said = f"Fine-mapping found {n_signals}{' in all' * bool(self.credible_sets)}."
        if len(self.traits) > 1:
            said += (
                " A shared signal is one causal variant that affects several traits; a locus can "
                "also affect them through separate, linked variants."
            )
        if self.plan.ld.value == "none":
            said += " It assumed one signal per trait at each locus."
        return said

    def describe_fit(self) -> str:
        """The noise model, the effect scale and the solver's gap in one line."""
        model, gap, plan = self.model, self.optimality_gap, self.plan
        n_traits = len(model.traits)
        pairs = [row[:index] for index, row in enumerate(model.null_correlation.tolist())]
        correlation = _span([value for row in pairs for value in row]) if n_traits > 1 else "none"
        return (
            f"Null correlation: {correlation} ({plan.correlation.value}). "
            f"Inflation: {_span(model.inflation.tolist())} ({plan.inflation.value}). "
            f"Effects share a prior on the {model.effect_scale} scale."
            + ("" if gap is None else f" Optimality gap of the weights: {gap:.1g} log units.")
        )


def _which(names: tuple[str, ...], kind: str) -> str:
    if len(names) > 2:
        return f"two or more of the {len(names)} {kind}"
    return names[0] if len(names) == 1 else f"both {names[0]} and {names[1]}"


def _span(values: list[float]) -> str:
    low, high = (f"{round(value, 2) + 0.0:.2f}" for value in (min(values), max(values)))
    return low if low == high else f"{low} to {high}"


def _count(number: int, one: str, many: str) -> str:
    return f"{number or 'no':{',' * (number > 0)}} {many if number > 1 else one}"
