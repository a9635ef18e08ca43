"""What `fit`, `score` and `run` return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from html import escape
from typing import Any, Self

import numpy as np
import polars as pl

from bmix_core.analysis.findings import Findings
from bmix_core.analysis.genes import CheckedGenes, with_genes
from bmix_core.analysis.loci import called_loci, find_loci, signal_sites
from bmix_core.analysis.tables import TABLES, variants_table
from bmix_core.io.ld_panel import LdPanel
from bmix_core.io.output import as_pandas
from bmix_core.io.variants.regions import has_positions
from bmix_core.model.questions.answers import answer_questions
from bmix_core.model.result import Result

_SHOWN = 10
_SHOWN_COLUMNS = ("lead_variant", "nearest_gene", "n_variants", "coverage", "p_shared", "q_shared")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Analysis(Findings):
    """Every variant's posterior, with the signals, the loci, the `plan` and the `tables`."""

    @classmethod
    def of(cls, result: Result, **parts: Any) -> Self:
        own = {item.name: getattr(result, item.name) for item in fields(Result)}
        return cls(**own, **parts)._with_loci()

    @cached_property
    def tables(self) -> Mapping[str, Any]:
        """Pandas frames by their files' names, such as "credible_sets". Each is made when asked."""
        return _Tables(self._revised())

    def to_frame(self) -> Any:
        """A pandas frame with one row per variant, and the columns of `variants.tsv`."""
        import pandas as pd

        table = pl.concat(variants_table(self))
        columns = {column.name: column.to_numpy() for column in table}
        return pd.DataFrame(columns | {"variant": np.asarray(self.variant_names)})

    def asking(self, **options: Any) -> Self:
        """The same fit under options that need no new one, such as `fdr` or `question`."""
        before, after = self.request, replace(self.request, **options)
        revised = self._revised(request=after)
        if after.question != before.question:
            bare = Result(**{item.name: getattr(self, item.name) for item in fields(Result)})
            revised = revised._revised(answers=answer_questions(bare, after.question))
        return revised if after.fdr == before.fdr else revised._with_loci()

    def named_by(self, checked: CheckedGenes) -> Self:
        """A fit that was made without genes, as it would have been with them."""
        (genes, notes), sites = checked, signal_sites(self)
        named = with_genes(sites, genes).drop(sites.columns).to_dict(as_series=False)
        loci = self.loci and replace(self.loci, table=with_genes(self.loci.table, genes))
        remarks = (*self.remarks, *notes)
        return self._revised(genes=genes, signal_genes=named, loci=loci, remarks=remarks)

    def _revised(self, **parts: Any) -> Self:
        """With the same posterior, and so with all that was worked out from it."""
        revised = replace(self, **parts)
        vars(revised)["memory"] = self.memory
        return revised

    def _with_loci(self) -> Self:
        request = self.request
        if self.fine_mapping:
            loci = called_loci(self, request.fdr)
        elif has_positions(self.identity):
            loci = find_loci(
                self.identity,
                self.calls(),
                self.log10_bf,
                distance=request.locus_distance,
                reference=self.reference if isinstance(self.reference, LdPanel) else None,
                min_r2=request.locus_r2,
            )
        else:
            return self
        if self.genes is not None:
            loci = replace(loci, table=with_genes(loci.table, self.genes))
        return self._revised(loci=loci)

    def __repr__(self) -> str:
        return f"<Analysis: {self.headline()}>"

    def _repr_html_(self) -> str:
        """For notebooks: the headline, then the top signals, or else the top variants."""
        if self.credible_sets:
            table = pl.DataFrame(self.credible_set_columns())
            top = table.top_k(_SHOWN, by=("p_shared", "coverage")).sort("p_shared", descending=True)
            top = top.select(name for name in _SHOWN_COLUMNS if name in top.columns)
        else:
            rows = np.lexsort((-self.log10_bf, self.q_call))[:_SHOWN]
            values = {"log10_bf": self.log10_bf[rows], self.call_rule.column: self.q_call[rows]}
            top = self.identity[rows].with_columns(**values)
        words = "".join(f"<p>{escape(line)}</p>" for line in self.summary())
        listed = as_pandas(top).to_html(index=False, float_format="{:.3g}".format)
        return f"<p><b>{escape(self.headline())}</b></p>{words}{listed}"


class _Tables(Mapping[str, Any]):
    def __init__(self, found: Findings) -> None:
        self._found, self._made = found, dict[str, Any]()
        self._names = [name for name, table in TABLES.items() if table.is_there(found)]

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(f"{name}: this analysis has the tables {', '.join(self._names)}")
        if name not in self._made:
            self._made[name] = as_pandas(TABLES[name].build(self._found))
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self._names)}>"
