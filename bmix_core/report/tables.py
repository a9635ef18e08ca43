"""Small tables of plain text. Whoever shows them escapes them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, takewhile
from typing import Any

import numpy as np

from bmix_core.analysis import wording
from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.request import is_object
from bmix_core.figures.diagnostics import Quantiles, minus_log10_p
from bmix_core.io.associations.blocks import FileReport
from bmix_core.io.tables.vocabulary import ROLES, split_choice
from bmix_core.model.summaries.sharing import Share, Sharing
from bmix_core.report.listings import Listing

ESTABLISHED = 0.05
MISSING = "–"

MAX_DETAILED_TRAITS = 8
MAX_TRAITS_IN_PAIRS = 5
_MAX_COLUMNS = 3
_MAX_SET_MEMBERS = 8


@dataclass(frozen=True)
class Cell:
    """A value with a smaller line beneath it. `sign` is that of an established effect, else 0."""

    text: str
    detail: str = ""
    sign: int = 0


@dataclass(frozen=True)
class TextTable:
    """The first `n_words` columns hold words, and the rest numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    n_words: int = 1


def p_value(z: float) -> str:
    """Two-sided, and right far below the smallest float."""
    exponent = -float(minus_log10_p(np.float64(z)))  # type: ignore[arg-type]
    if exponent > -3:
        return f"{10**exponent:.2g}"
    mantissa, _, carry = f"{10 ** (exponent % 1):.0e}".partition("e")
    return f"{mantissa}e{math.floor(exponent) + int(carry)}"


def error_rate(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def plus_minus(value: float, spread: float, precision: float) -> str:
    """Both to the decimal place of the second digit of `precision`."""
    if not 1e-6 < precision < 1e6:
        return f"{value:.3g} ± {spread:.2g}"
    places = max(0, 1 - math.floor(math.log10(precision)))
    return f"{value:z.{places}f} ± {spread:.{places}f}"


def describe_site(analysis: Analysis, row: int, *, between: str = " · ") -> str:
    """Whatever is known of a variant's gene, position and effect allele."""
    site = analysis.identity.row(row, named=True)
    parts = [site.get("molecular_trait")]
    if site.get("pos") and site.get("chrom"):
        parts.append(f"{site['chrom']}:{site['pos']:,}")
    if site.get("effect_allele"):
        parts.append(f"effect allele {site['effect_allele'][:12]}")
    return between.join(filter(None, parts))


def printed(analysis: Analysis, listing: Listing) -> TextTable:
    rows = listing.rows.tolist()
    names = analysis.identity["variant"]
    sites = [describe_site(analysis, row, between="\n") for row in rows]
    for line, members in enumerate(listing.members):
        if others := names.gather(members[1:]).to_list():
            sites[line] = f"{sites[line]}\nor {_some(others, _MAX_SET_MEMBERS)}".strip()
    header = [listing.title]
    cells: list[Sequence[str | Cell]] = [list(map(Cell, names.gather(rows), sites, strict=False))]
    for column in listing.columns:
        header.append(column.title)
        written = _WRITTEN[column.kind]
        cells.append([MISSING if x is None or x != x else written(x) for x in column.values])
    for index, trait in enumerate(analysis.traits if listing.with_evidence else ()):
        header.append(trait)
        cells.append([_evidence(analysis, row, index) for row in rows])
    n_words = 1 + len(list(takewhile(lambda column: column.kind == "words", listing.columns)))
    return TextTable(header, list(zip(*cells, strict=True)), n_words)


_WRITTEN: dict[str, Callable[[Any], str]] = {
    "words": str,
    "number": str,
    "count": "{:,}".format,
    "rate": error_rate,
    "probability": "{:.2f}".format,
}


def _evidence(result: Analysis, row: int, trait: int) -> Cell:
    beta, se, lfsr = result.beta[row, trait], result.se[row, trait], result.lfsr[row, trait]
    sign = int(np.sign(result.mean[row, trait])) if lfsr < ESTABLISHED else 0
    is_detailed = len(result.traits) <= MAX_DETAILED_TRAITS
    if math.isnan(beta):
        return Cell(MISSING, f"lfsr {error_rate(lfsr)}" * is_detailed, sign)
    if not is_detailed:
        return Cell(f"{beta / se:+.1f}", sign=sign)
    return Cell(f"z {beta / se:+.1f}", f"P {p_value(beta / se)}\nlfsr {error_rate(lfsr)}", sign)


def one_variant(result: Analysis, row: int) -> TextTable:
    """Each trait's own evidence beside its posterior."""
    rows = []
    for index, trait in enumerate(result.traits):
        beta, se = result.beta[row, index], result.se[row, index]
        mean, sd = result.mean[row, index], result.sd[row, index]
        own = [plus_minus(beta, se, se), p_value(beta / se)] if se > 0 else [MISSING] * 2
        posterior = plus_minus(mean, sd, se if se > 0 else sd)
        rows.append([trait, *own, posterior, error_rate(result.lfsr[row, index])])
    return TextTable(["Trait", "Estimate ± SE", "P", "Posterior ± SD", "lfsr"], rows)


def files(reports: Sequence[FileReport]) -> TextTable:
    """Every row of every file is used or left out."""
    header = ["File", "Read as", "Traits", "Rows", "Used", "Left out"]
    rows = [
        [
            report.name,
            report.format,
            report.traits[0] if len(report.traits) == 1 else f"{len(report.traits)} traits",
            *(f"{count:,}" for count in (report.n_rows, report.n_used, report.n_dropped)),
        ]
        for report in reports
    ]
    return TextTable(header, rows, n_words=3)


def file_details(reports: Sequence[FileReport], index: int) -> list[str]:
    """For one file: which column played which role, what was aligned, and what was left out."""
    report = reports[index]
    is_repeat = index > 0 and report.columns == reports[index - 1].columns
    details = ["The same columns as above." if is_repeat else _columns(report)]
    if report.unused and not is_repeat:
        details.append(f"Not used: {_some(report.unused, _MAX_SET_MEMBERS)}.")
    if report.n_swapped or report.n_strand_flipped:
        details.append(
            f"Aligned: {report.n_swapped:,} with the alleles swapped, "
            f"{report.n_strand_flipped:,} on the other strand."
        )
    if report.dropped:
        reasons = (f"{reason} ({count:,})" for reason, count in report.dropped.most_common())
        details.append(f"Left out: {'; '.join(reasons)}.")
    return details


def split_role(key: str) -> tuple[str, str]:
    """A column's role in words, and its trait if it has one, as in `se_LDL`."""
    role, trait = (key not in ROLES and split_choice(key)) or (key, "")
    return ROLES.get(role, role.replace("_", " ")), trait


def _columns(report: FileReport) -> str:
    by_role: dict[str, list[str]] = {}
    for key, column in report.columns.items():
        by_role.setdefault(split_role(key)[0].partition(",")[0], []).append(column)
    roles = "; ".join(f"{role}: {_some(names, _MAX_COLUMNS)}" for role, names in by_role.items())
    return f"{roles[:1].upper()}{roles[1:]}."


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def traits(result: Analysis, quantiles: Sequence[Quantiles]) -> TextTable:
    """Each trait's coverage, discoveries and inflation."""
    model = result.model
    control = {each.trait: f"{each.genomic_control:.2f}" for each in quantiles}
    inflation = model.inflation if model.contrast is None else model.inflation[model.contrast.kept]
    rows = []
    for index, trait in enumerate(result.traits):
        present = len(result) - int(np.count_nonzero(np.isnan(result.se[:, index])))
        rows.append(
            [
                trait,
                f"{present:,} ({1000 * present // len(result) / 10:g}%)",
                f"{np.count_nonzero(result.lfsr[:, index] < ESTABLISHED):,}",
                f"{inflation[index]:.2f}",
                control.get(trait, MISSING),
            ]
        )
    return TextTable(["Trait", "Variants", "lfsr < 0.05", "Inflation", "λ"], rows)


def each_trait(result: Analysis, fdr: float) -> TextTable:
    """How many signals and variants are called for each trait, and for it only."""
    answers = result.answers
    counted: dict[str, list[Any]] = {}
    assert answers is not None
    if result.credible_sets:
        columns = answers.signal_columns()
        for title, kind in (("Signals", "affects"), ("Signals, only it", "only")):
            counted[title] = [columns[f"q_{kind}_{trait}"] for trait in result.traits]
    counted["Variants"] = list(answers.q_affects.values())
    counted["Variants, only it"] = list(answers.q_only.values())
    counts = ([f"{np.less_equal(q, fdr).sum():,}" for q in each] for each in counted.values())
    return TextTable(["Trait", *counted], list(zip(result.traits, *counts, strict=True)))


def sharing(names: Sequence[str], found: Sharing) -> TextTable:
    """Each pair that has variants to count, with its intervals."""

    def words(alike: Share, pair: tuple[int, int]) -> str:
        interval = f"{alike.lower[pair]:.0%} to {alike.upper[pair]:.0%}"
        return f"{alike.expected[pair]:,.0f}, or {alike.share[pair]:.0%} ({interval})"

    rows = [
        [
            " and ".join(names[index] for index in pair),
            f"{found.n_variants[pair]:,}",
            *(words(alike, pair) for alike in (found.by_sign, found.by_size)),
        ]
        for pair in combinations(range(len(names)), 2)
        if found.n_variants[pair]
    ]
    return TextTable(["Traits", "Variants", "Alike by sign", "Alike by size"], rows)


def genetic_correlation(result: Analysis) -> list[str]:
    """For two traits, the sentence that stands in for a table."""
    found = result.heritability
    if found is None or len(found.traits) != 2 or np.isnan(found.rg[0, 1]):
        return []
    error = f" (standard error {found.rg_se[0, 1]:.2f})" * bool(np.isfinite(found.rg_se[0, 1]))
    return [
        f"The genetic correlation of {' and '.join(found.traits)} is {found.rg[0, 1]:.2f}{error}."
    ]


def plan(analysis: Analysis) -> TextTable:
    """Every decision, with its reason."""
    rows = [
        [wording.TITLES[name], decision.value, decision.reason]
        for name, decision in analysis.plan.items()
    ]
    return TextTable(["Decision", "Choice", "Because"], rows, n_words=3)


def settings(analysis: Analysis) -> TextTable:
    """Every option that played a part, by its name on the command line."""
    request = analysis.request
    kind, rows = replace(request.kind, sites=analysis.loci is not None), []
    for name, spec in request.specs().items():
        value = kind.method if name == "method" else getattr(request, name)
        if "FILE" in spec.form and name in request.changed() and is_object(value):
            value = request.name_of(name)
        elif isinstance(value, dict):
            value = [f"{role}={column}" for role, column in value.items()]
        text = ", ".join(map(str, np.ravel(value))) if np.ndim(value) else str(value)
        is_set = name in request.changed().keys() - {"given"} or (spec.form and spec.help and value)
        if is_set and not kind.unmet(spec):
            rows.append([name.replace("_", "-"), "yes" if value is True else text])
    return TextTable(["Setting", "Value"], rows, n_words=2)
