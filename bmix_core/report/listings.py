"""The lists of findings, which the page sorts and the report prints. Their text is plain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bmix_core.analysis.analysis import Analysis
from bmix_core.common import Bools, Ints
from bmix_core.figures.evidence import answers_of
from bmix_core.figures.genome import site_names
from bmix_core.figures.locus import rows_around
from bmix_core.model.questions.answers import Answer
from bmix_core.report import captions

type Kind = Literal["words", "number", "count", "rate", "probability"]


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    kind: Kind
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Listing:
    """One line for each of `rows`, which are variants, the surest first."""

    title: str
    """Of the column of the variants' names."""
    about: str
    file: str
    """The table that has all the lines."""
    rows: Ints
    columns: tuple[Column, ...]
    with_evidence: bool = True
    """Whether each trait's z and lfsr at the variant follow the columns."""
    members: Sequence[Ints] = ()
    """For signals, each one's credible set."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, lines: Ints) -> Listing:
        return replace(
            self,
            rows=self.rows[lines],
            columns=tuple(replace(column, values=column.values[lines]) for column in self.columns),
            members=[self.members[line] for line in lines] if self.members else (),
        )

    def first(self, most: int) -> Listing:
        return self.take(np.arange(min(most, len(self))))

    def among(self, wanted: Bools | None) -> Listing:
        """The lines with such a variant. A signal is found through any variant of its set."""
        if wanted is None:
            return self
        found = [wanted[rows].any() for rows in self.members] or wanted[self.rows]
        return self.take(np.flatnonzero(found))


def calls(analysis: Analysis) -> Listing:
    """The called loci, or the called variants if there are no loci."""
    loci = analysis.loci
    has_several = len(analysis.traits) > 1
    if loci is None:
        rows = np.flatnonzero(analysis.calls())
        return _variants(analysis, rows, analysis.q_call, captions.EVIDENCE)
    table = loci.table
    named = _columns(table, ("Gene", "words", "nearest_gene"), ("Locus", "number", "locus"))
    if "q_locus" not in table:
        q = analysis.q_call[loci.leads]
        columns = (*named, *_columns(table, ("Calls", "count", "n_calls")), Column("q", "rate", q))
        listing = Listing("Lead variant", captions.EVIDENCE, "loci.tsv", loci.leads, columns)
        return _sorted(listing, analysis, q)
    columns = (
        *named,
        *_columns(table, ("q locus", "rate", "q_locus"), ("Signals", "count", "n_signals")),
        *_columns(table, ("q shared", "rate", "q_shared")) * has_several,
    )
    about = captions.LOCI if has_several else captions.ONE_TRAIT_LOCI
    if (is_limited := table["one_signal"].is_not_null().to_numpy()).any():
        columns += (Column("One signal", "words", np.where(is_limited, "assumed", "")),)
        about += f" {captions.ONE_SIGNAL}"
    listing = Listing(
        "Lead variant", f"{about} {captions.EVIDENCE}", "loci.tsv", loci.leads, columns
    )
    return _sorted(listing, analysis, table["q_shared"].to_numpy(), table["q_locus"].to_numpy())


def signals(result: Analysis) -> Listing:
    """Every credible set, the surest to be shared first."""
    listing = _signals(result)
    return _sorted(listing, result, np.array([1 - one.p_shared for one in result.credible_sets]))


def molecular_traits(analysis: Analysis) -> Listing:
    """Those that share a variant with a GWAS trait first, then the surest QTLs."""
    found = analysis.molecular_traits
    assert found is not None
    table, shared = found.table(analysis.request.fdr), found.gwas
    columns = _columns(
        table,
        ("Molecular trait", "words", "molecular_trait"),
        *[("Tissues", "words", "tissues")] * (len(found.tissues) > 1),
        ("Variants tested", "count", "n_variants"),
        ("q QTL", "rate", "q_qtl"),
        *((f"q shared, {trait}", "rate", f"q_shared_{trait}") for trait in shared),
    )
    about = captions.MOLECULAR_TRAITS + f" {captions.COLOCALISED}" * bool(shared)
    listing = Listing("Lead variant", about, "molecular_traits.tsv", found.lead_rows, columns)
    errors = (table[name].to_numpy() for name in (*(f"q_shared_{t}" for t in shared), "q_qtl"))
    return _sorted(listing, analysis, *errors)


def answer(result: Analysis, found: Answer, fdr: float) -> Listing:
    """What is called for a question: signals if there are any, and otherwise variants."""
    return _called(result, found.q, found.signal_q, fdr)


def of_trait(result: Analysis, trait: str, fdr: float, *, only: bool) -> Listing:
    """A trait's own calls, or those that affect it and no other."""
    assert result.answers is not None
    q = (result.answers.q_only if only else result.answers.q_affects)[trait]
    signal_q = result.answers.signal_columns()[f"q_{'only' if only else 'affects'}_{trait}"]
    return _called(result, q, np.array(signal_q), fdr)


def locus_of(result: Analysis, row: int) -> int | None:
    """The number of the fine-mapped locus that holds a variant, or else whose plot shows it."""
    loci = result.fine_mapping.loci if result.fine_mapping else ()
    spanning = [n for n, one in enumerate(loci, 1) if one.rows.min() <= row <= one.rows.max()]
    spanning.sort(key=lambda number: row not in loci[number - 1].rows)
    return next((number for number in spanning if row in rows_around(result, number)), None)


def locus_titles(result: Analysis) -> list[str]:
    """For each fine-mapped locus: its number, its gene if that is known, and its lead variant."""
    assert result.fine_mapping is not None
    leads = np.array([locus.lead for locus in result.fine_mapping.loci], int)
    pairs = zip(site_names(result, leads), result.identity["variant"].gather(leads), strict=True)
    return [f"Locus {n}: {', '.join(dict.fromkeys(pair))}" for n, pair in enumerate(pairs, 1)]


def locus_summary(result: Analysis, locus: int) -> str:
    """What fine-mapping found at a locus, and what it assumed or left out there."""
    mapping = result.fine_mapping
    assert mapping is not None
    found, said = mapping.loci[locus - 1], []
    if len(result.traits) > 1:
        said.append(
            f"The probability is {found.p_multiple:.2f} that it affects two or more traits, and "
            f"{found.p_shared:.2f} that one variant does."
        )
    sets = {n: one for n, one in enumerate(mapping.credible_sets, 1) if one.locus == locus}
    if found.p_shared >= 0.5 > max((one.p_shared for one in sets.values()), default=0):
        said.append("The data do not say which variant that is.")
    for number, one in sets.items():
        lead, others = result.variant_names[int(one.rows[0])], len(one.rows) - 1
        members = lead + f" and {others:,} more" * bool(others)
        said.append(f"Set {number} ({members}) affects {_affected(result, one.p_traits)}.")
        if not one.has_95_set:
            said.append(
                f"It holds the causal variant with a probability of only {one.coverage:.2f}."
            )
    if found.one_signal:
        said.append(f"One signal per trait was assumed, as {found.one_signal}.")
    if n_aside := np.isin([cell.row for cell in mapping.set_aside], found.rows).sum():
        said.append(f"Results set aside for contradicting the LD: {n_aside:,} (see dropped.tsv).")
    return " ".join(said)


def _called(result: Analysis, q: np.ndarray, signal_q: np.ndarray, fdr: float) -> Listing:
    if not len(signal_q):
        return _variants(result, np.flatnonzero(q <= fdr), q, captions.EVIDENCE)
    listing, lines = _signals(result, q=signal_q), np.flatnonzero(signal_q <= fdr)
    return _sorted(listing.take(lines), result, signal_q[lines])


def _variants(result: Analysis, rows: Ints, q: np.ndarray, about: str) -> Listing:
    columns = (Column("q", "rate", q[rows]),)
    return _sorted(Listing("Variant", about, "variants.tsv", rows, columns), result, q[rows])


def _signals(result: Analysis, q: np.ndarray | None = None) -> Listing:
    """In the order of their numbers. With `q`, they are listed for that claim alone."""
    mapping, sets = result.fine_mapping, result.credible_sets
    assert mapping is not None

    def each(title: str, kind: Kind, values: Sequence[Any]) -> Column:
        return Column(title, kind, np.array(values, object if kind == "words" else None))

    genes, has_several = result.signal_genes.get("nearest_gene"), len(result.traits) > 1
    columns = [each("Gene", "words", genes)] if genes else []
    if has_several:
        columns.append(each("Affects", "words", [_affected(result, one.p_traits) for one in sets]))
    if q is not None:
        columns.append(Column("q", "rate", q))
    elif has_several:
        columns += [
            Column("q shared", "rate", mapping.q_shared),
            each("Shared", "probability", [one.p_shared for one in sets]),
            each("Separate", "probability", [one.p_separate for one in sets]),
            *(Column(f"q for {a.question.name}", "rate", a.signal_q) for a in answers_of(result)),
        ]
    columns += [
        each("Set", "number", range(1, len(sets) + 1)),
        each("Locus", "number", [one.locus for one in sets]),
        each("Variants", "count", [len(one.rows) for one in sets]),
    ]
    if np.isfinite(least := [one.min_correlation for one in sets]).any():
        columns.append(each("Least |r|", "probability", least))
    about = captions.SIGNALS + f" {captions.SHARED_SIGNALS}" * (has_several and q is None)
    leads, members = np.array([one.rows[0] for one in sets], int), [one.rows for one in sets]
    title = "Likeliest variant"
    return Listing(title, about, "credible_sets.tsv", leads, tuple(columns), False, members)


def _affected(result: Analysis, p_traits: np.ndarray) -> str:
    """The traits that are likelier affected than not, with the probability where it is in doubt."""
    likely = np.flatnonzero(p_traits >= min(0.5, p_traits.max()))
    return ", ".join(
        result.traits[index] + f" ({p_traits[index]:.2f})" * bool(p_traits[index] < 0.95)
        for index in likely
    )


def _columns(table: Any, *wanted: tuple[str, Any, str]) -> tuple[Column, ...]:
    """Each by its title, its kind and its name in the table, if the table has it."""
    return tuple(
        Column(t, kind, table[name].to_numpy()) for t, kind, name in wanted if name in table
    )


def _sorted(listing: Listing, result: Analysis, *errors: np.ndarray) -> Listing:
    """Errors that are all but zero tie, and the Bayes factor then decides."""
    keys = (error.round(4) for error in reversed(errors))
    return listing.take(np.lexsort((-result.log10_bf[listing.rows], *keys)))
