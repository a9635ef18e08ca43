"""Each row's identity, from whichever of an rsID, a positional ID and columns that row has."""

import numpy as np
import polars as pl

from bmix_core.io.associations.blocks import FileReport
from bmix_core.io.associations.layout.layout import ID_ROLES, Layout
from bmix_core.io.associations.wide import Roles
from bmix_core.io.tables.cells import categories, counts, labels, numbers
from bmix_core.io.tables.table import LINE
from bmix_core.io.variants.alleles import PAIR
from bmix_core.io.variants.identity import POSITIONAL_ID, tidy_alleles, tidy_chromosomes

type Columns = dict[str, pl.Series]

_DIGITS = {"1": "A", "2": "C", "3": "G", "4": "T"}
_SAMPLE = 500


def identify(frame: pl.DataFrame, layout: Layout, *, names_chosen: bool) -> pl.DataFrame:
    """`line` and those columns of `SCHEMA` that the file gives, plus `trait` in a long table.

    `second_pos` is a position on another genome build, and `id_allele` the last allele of an ID
    beside a column for the effect allele.
    """
    roles = layout.shared
    columns = {"line": frame[LINE]}
    ids = {role: labels(frame[roles[role]]) for role in ID_ROLES if role in roles}
    if "variant" in ids:
        columns["variant"] = _names(ids["variant"], [] if names_chosen else [*ids.values()][::-1])
    if "molecular_trait" in roles:
        columns["molecular_trait"] = categories(frame[roles["molecular_trait"]], labels)
    if "trait" in roles:
        columns["trait"] = categories(frame[roles["trait"]], _tidy_traits)
    if "pos" in roles:
        columns |= _site(frame[roles["chrom"]], frame[roles["pos"]])
    if "second_pos" in roles:
        columns["second_pos"] = _site(columns["chrom"], frame[roles["second_pos"]])["pos"]
    given = _allele_columns(frame, roles)
    lacks_other = "effect_allele" in given and not {"other_allele", "ref"} & set(given)
    for text in ids.values():
        wants_alleles = layout.alleles_in_id or lacks_other
        wants_alleles &= "alt" not in given or given["alt"].has_nulls() or layout.alleles_in_id
        if wants_alleles and layout.alleles_in_id and "id_allele" in columns:
            wants_alleles = columns["id_allele"].has_nulls()
        if not wants_alleles and not _adds_positions(columns, text):
            continue
        parts = _id_parts(text, with_alleles=wants_alleles)
        if parts:
            _add_positions(columns, parts)
        if "alt" in parts:
            columns["id_allele"] = _filled(columns.get("id_allele"), parts["alt"])
            given |= {role: _filled(given.get(role), parts[role]) for role in ("ref", "alt")}
    if "id_allele" in columns and not (layout.alleles_in_id and "effect_allele" in given):
        last = columns.pop("id_allele")
        given |= {"effect_allele": last} if layout.alleles_in_id else {}
    return pl.DataFrame(columns | _paired(given) | _frequency(frame, roles))


def alleles(frame: pl.DataFrame, roles: Roles) -> Columns:
    """The effect allele, the other allele and the former's frequency, where given."""
    return _paired(_allele_columns(frame, roles)) | _frequency(frame, roles)


def _allele_columns(frame: pl.DataFrame, roles: Roles) -> Columns:
    used = [role for role in (*PAIR, "spare_allele", "ref", "alt") if role in roles]
    if "effect_allele" in roles and "other_allele" in roles and "ref" not in roles:
        used = [role for role in used if role != "alt"]
    tidy = {name: categories(frame[name], tidy_alleles) for name in {roles[role] for role in used}}
    return {role: tidy[roles[role]] for role in used}


def _paired(given: Columns) -> Columns:
    """The pair, with the other allele from whichever column differs from the effect allele."""
    effect, other, ref = (given.get(role) for role in (*PAIR, "ref"))
    if effect is None:
        return {}
    if other is not None and "spare_allele" in given:
        other = given["spare_allele"].zip_with(other.eq_missing(effect), other)
    if ref is None:
        return {"effect_allele": effect} | ({} if other is None else {"other_allele": other})
    is_ref = effect == ref
    if other is None and "alt" in given:
        other = given["alt"].zip_with(is_ref.fill_null(False), ref)
    if other is None:
        return {"effect_allele": effect}
    # PLINK 2 lists all the other alleles of a site, and tests each against the reference.
    lists = other.unique().cast(pl.String).drop_nulls()
    if len(lists := lists.filter(lists.str.contains(",", literal=True))):
        other = ref.zip_with((other.is_in(lists.to_list()) & ~is_ref).fill_null(False), other)
    is_ref = is_ref.set(~(is_ref | (other == ref)).fill_null(False), None)
    return {"effect_allele": effect, "other_allele": other, "effect_is_ref": is_ref}


def _frequency(frame: pl.DataFrame, roles: Roles) -> Columns:
    if "frequency" not in roles:
        return {}
    frequency = numbers(frame[roles["frequency"]]).astype(np.float32)
    frequency[(frequency < 0) | (frequency > 1)] = np.nan
    return {"frequency": pl.Series(frequency)}


def _names(names: pl.Series, others: list[pl.Series]) -> pl.Series:
    """A row's rsID in whichever column, else its first ID."""
    all_rsids = names.str.starts_with("rs").fill_null(False).all()
    for other in () if all_rsids else others:
        if other is not names:
            is_rsid = other.str.starts_with("rs") & ~names.str.starts_with("rs")
            names = other.zip_with(is_rsid.fill_null(False) | names.is_null(), names)
    is_upper = not all_rsids and names.str.starts_with("R").any()
    lists = names if all_rsids else names.filter(names.str.starts_with("rs"))
    if is_upper or lists.str.contains("[,;]").any():
        names = names.str.replace(r"(?i)^rs(\d+)([,;]rs\d+)*$", "rs$1")
    return names


def _tidy_traits(cells: pl.Series) -> pl.Series:
    """Unlike other labels, NA may be a trait's name."""
    return cells.str.replace_all(r"\s+", " ").str.strip_chars()


def _site(chrom: pl.Series, pos: pl.Series) -> Columns:
    chrom = categories(chrom, tidy_chromosomes)
    position = pos.cast(pl.UInt32, strict=False)
    if position.null_count() > pos.null_count():
        position = pl.Series(counts(pos)).cast(pl.UInt32, strict=False)
    if chrom.has_nulls() or position.min() == 0:
        position = position.set((position == 0).fill_null(True) | chrom.is_null(), None)
    return {"chrom": chrom, "pos": position}


def _filled(own: pl.Series | None, spare: pl.Series) -> pl.Series:
    return spare if own is None else own.zip_with(own.is_not_null(), spare)


def _id_parts(ids: pl.Series, *, with_alleles: bool) -> Columns:
    """The position, and the alleles as `ref` and `alt`, of IDs like `chr1_13550_G_A`."""
    if ids.str.starts_with("rs").all():
        return {}
    positional = ids.str.contains(POSITIONAL_ID)
    if not positional.any():
        return {}
    ids = ids if positional.all() else ids.set(~positional.fill_null(False), None)
    first = ids[int(positional.arg_max() or 0)]
    used = [mark for mark in "_:/-" if mark in first]
    if (rest := "".join(mark for mark in "_:/-" if mark not in used)) and ids.str.contains(
        f"[{rest}]"
    ).any():
        used += rest
    for mark in used[1:]:
        ids = ids.str.replace_all(mark, used[0], literal=True)
    fields = ids.str.split_exact(used[0], 3 if with_alleles else 1).struct.unnest().get_columns()
    parts = _site(fields[0], fields[1])
    if with_alleles:
        ref, alt = (categories(field, _spelled_alleles) for field in fields[2:])
        if alt.is_not_null().any():
            parts |= {"ref": ref, "alt": alt.zip_with(ref.is_not_null(), ref)}
    return parts


def _spelled_alleles(cells: pl.Series) -> pl.Series:
    return cells.str.to_uppercase().str.extract(r"^([ACGT]+|\*|<\w+>)$")


def _adds_positions(columns: Columns, ids: pl.Series) -> bool:
    """Whether the IDs may fill gaps, or hold positions of another build."""
    if "pos" not in columns or columns["pos"].has_nulls():
        return True
    step = max(1, len(ids) // _SAMPLE)
    parts = _id_parts(ids.gather_every(step), with_alleles=False)
    return bool(parts) and _disagree(columns["pos"].gather_every(step), parts["pos"])


def _disagree(first: pl.Series, second: pl.Series) -> bool:
    return bool(((first != second).mean() or 0) > 0.5)  # type: ignore[operator]


def _add_positions(columns: Columns, parts: Columns) -> None:
    if "pos" not in columns:
        columns |= {"chrom": parts["chrom"], "pos": parts["pos"]}
    elif _disagree(columns["pos"], parts["pos"]):
        columns.setdefault("second_pos", parts["pos"])
    elif (gaps := columns["pos"].is_null() & parts["pos"].is_not_null()).any():
        columns |= {name: parts[name].zip_with(gaps, columns[name]) for name in ("chrom", "pos")}


def in_usual_spelling(rows: pl.DataFrame, layout: Layout, report: FileReport) -> pl.DataFrame:
    """Alleles coded 1 to 4 as letters, and chromosomes that the format numbers in its own way.

    Allele codes 1 and 2 alone are only labels, and are kept.
    """
    numbers = dict(layout.format.chromosomes)
    present = set(rows["chrom"].unique().drop_nulls()) if numbers else set()
    if present & set(numbers) and not present & {"X", *map(str, range(26, 60))}:
        rows = rows.with_columns(chrom=categories(rows["chrom"], lambda c: c.replace(numbers)))
    found = set(pl.concat([rows[role].head(_SAMPLE).unique() for role in PAIR]).drop_nulls())
    if found <= set(_DIGITS):
        found = set(pl.concat([rows[role].unique() for role in PAIR]).drop_nulls().head(9))
    if not found <= set(_DIGITS) or found <= {"1", "2"}:
        return rows
    report.assumptions.append("Alleles 1, 2, 3 and 4 were read as A, C, G and T.")
    return rows.with_columns(pl.col(PAIR).cast(pl.String).replace(_DIGITS).cast(pl.Categorical))
