"""Find the column for each role, by its name and by what it holds."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from bmix_core.io.associations.layout.formats import Format, base_name
from bmix_core.io.associations.wide import REPLACES, Roles
from bmix_core.io.tables.cells import counts, holds_numbers, is_missing
from bmix_core.io.tables.table import Table
from bmix_core.io.tables.vocabulary import (
    LIKELY_NAMES,
    NO_COLUMN,
    ROLES,
    USUAL_NAMES,
    plain,
    split_build,
)
from bmix_core.io.variants.identity import POSITIONAL_ID

type Rivals = dict[str, list[str]]
"""For roles that several columns could play: all of them, ordered alike from role to role."""

STATISTICS = ("beta", "odds_ratio", "se", "variance", "z", "chisq", "p", "log10_p", "n")
_ALLELES = ("effect_allele", "other_allele", "ref", "alt")
_DECISIVE = ("effect_allele", "other_allele", "beta", "odds_ratio", "se", "z", "trait")
# In any other role, a column that holds the wrong thing is reported with its line.
_ONLY_IF_FITTING = ("pos", "ref", "alt", "variance", "chisq", "n", "frequency", "trait")
_ALLELE = r"(?i)([ACGTN]+|[IDR]\d*|<.+>|[-*0-4]|TRUE)(,.+)?$"
_OTHER_VARIANT = r"proxy|lead|tag|index|top|near|best|cond|sentinel"


def mostly(pattern: str, cells: Sequence[str], share: float = 0.5) -> bool:
    """Whether more than this share of the filled cells start with the pattern."""
    filled = [cell for cell in cells if not is_missing(cell)]
    return sum(bool(re.match(pattern, cell)) for cell in filled) > share * len(filled)


def holds_alleles(cells: Sequence[str]) -> bool:
    return mostly(_ALLELE, cells) and mostly(r"\D", cells)


def fits(role: str, cells: list[str]) -> bool:
    """Whether a column's first cells could be those of the role. Empty cells could be anything."""
    filled = [cell for cell in cells if not is_missing(cell)]
    if role == "trait":
        return any(cells)
    if role in ("pos", "n"):
        values = counts(pl.Series(filled, dtype=pl.String))
        is_whole = 2 * int(np.sum(values == np.floor(values))) >= len(filled)
        return is_whole or (role == "n" and holds_numbers(filled))
    if role in _ALLELES:
        return not filled or mostly(_ALLELE, filled)
    return role not in (*STATISTICS, "frequency") or holds_numbers(filled)


def named(table: Table, names: Sequence[str]) -> list[str]:
    """The columns with these plain names, in the names' order; those tagged with a build last."""
    found = []
    for place, column in enumerate(table.header):
        name, build = split_build(column)
        if (name := name if build else base_name(column)) in names:
            found.append((build or "", names.index(name), place, column))
    return [column for *_, column in sorted(found)]


def find_roles(
    table: Table, formats: Sequence[Format], chosen: Mapping[str, str], elsewhere: set[str]
) -> tuple[Roles, Rivals]:
    """The first of `formats` leads. Columns that are `elsewhere` belong to other traits."""
    known = formats[0]
    options = {role: _candidates(table, known, role, elsewhere) for role in USUAL_NAMES}
    for other in formats[1:] if not known.exclusive else ():
        options["effect_allele"] += named(table, other.own("effect_allele"))
    options = {role: list(dict.fromkeys(columns)) for role, columns in options.items()}
    default = options["effect_allele"][:1]
    rivals = _rivals(table, known, options, chosen)
    taken = set(chosen.values())
    roles = {}
    for role, columns in (options | rivals).items():
        if free := [column for column in columns if column not in taken or role in ("ref", "alt")]:
            roles[role] = free[0]
    for role, column in chosen.items():
        if column != NO_COLUMN or role == "p":
            roles.pop(REPLACES.get(role, ""), None)
    roles |= {role: column for role, column in chosen.items() if role in ROLES}
    if "effect_allele" in chosen and [chosen["effect_allele"]] != default:
        _follow_effect_allele(roles, default, chosen)
    elif "effect_allele" in chosen and "other_allele" in roles and "other_allele" not in chosen:
        roles |= zip(["spare_allele"], options["effect_allele"][1:], strict=False)
    if "frequency" not in (*roles, *chosen) and (allele := plain(roles.get("effect_allele", ""))):
        names = [name for word in ("af", "freq", "frq") for name in (word + allele, allele + word)]
        roles |= zip(["frequency"], named(table, names), strict=False)
    if "se" not in roles and "variance" not in chosen and "beta" in roles:
        roles |= zip(["se"], named(table, [plain(roles["beta"]) + "se"]), strict=False)
    roles = {role: column for role, column in roles.items() if column != NO_COLUMN}
    _add_identity(table, known, roles, options, chosen)
    open_roles = (
        set(roles) - set(chosen) - ({"z"} if {"beta", "odds_ratio"} & set(roles) else set())
    )
    if "effect_allele" in chosen:
        open_roles -= {"other_allele"}
    rivals = {r: [c for c in cs if c not in taken] for r, cs in rivals.items() if r in open_roles}
    return roles, {role: columns for role, columns in rivals.items() if len(columns) > 1}


def _candidates(table: Table, known: Format, role: str, elsewhere: set[str]) -> list[str]:
    """The format's own column, then those with usual names that it has no other use for."""
    own = named(table, known.own(role))
    if role in known.columns and (known.exclusive or not known.columns[role]):
        return own
    claimed = {name for other in known.columns if other != role for name in known.own(other)}
    claimed -= {"ref", "alt"}
    usual = named(table, [name for name in USUAL_NAMES[role] if name not in claimed])
    usual += [
        column
        for column in table.header
        if role in LIKELY_NAMES and re.match(LIKELY_NAMES[role], plain(column))
        if column not in elsewhere and holds_alleles(table.sample(column))
    ]
    found = list(dict.fromkeys(own[:1] + usual))
    fitting = [column for column in found if fits(role, table.sample(column))]
    if role in (*STATISTICS, *_ALLELES):
        fitting.sort(key=lambda column: all(map(is_missing, table.sample(column))))
    return fitting if fitting or role in _ONLY_IF_FITTING else found[:1]


def _rivals(
    table: Table, known: Format, options: Mapping[str, list[str]], chosen: Mapping[str, str]
) -> Rivals:
    """Columns that were added to a file come in one order, so the header's order pairs them."""
    is_complete = bool(known.own("beta") and known.own("effect_allele"))

    def place(role: str, column: str) -> tuple[bool, bool, int]:
        is_own = is_complete and base_name(column) in known.own(role)
        return all(map(is_missing, table.sample(column))), not is_own, table.header.index(column)

    rivals = {
        role: sorted(options[role], key=lambda column: place(role, column))
        for role in _DECISIVE
        if len(options[role]) > 1
    }
    picks = [columns.index(chosen[r]) for r, columns in rivals.items() if chosen.get(r) in columns]
    first = picks[0] if picks else 0
    return {role: columns[first:] + columns[:first] for role, columns in rivals.items()}


def _follow_effect_allele(roles: Roles, default: list[str], chosen: Mapping[str, str]) -> None:
    """Keep the other allele and the frequency true to an effect allele that the user chose."""
    if "other_allele" not in chosen and default and chosen["effect_allele"] != NO_COLUMN:
        # With A1, A2 and the effect allele, the other is whichever of the two is left.
        roles["spare_allele" if "other_allele" in roles else "other_allele"] = default[0]
    name = plain(roles.get("frequency", ""))
    is_explicit = [plain(column)[0] == "e" for column in (chosen["effect_allele"], *default)]
    is_free = name in ("freq", "frq", "af") or (name[:1] == "e" and is_explicit[0])
    if "frequency" not in chosen and not is_free and (default or name[:1] != "e"):
        roles.pop("frequency", None)


def _add_identity(
    table: Table,
    known: Format,
    roles: Roles,
    options: Mapping[str, list[str]],
    chosen: Mapping[str, str],
) -> None:
    """Further columns of identity: an rsID, a positional ID, a position on another build."""
    if len(options["pos"]) > 1 and "pos" not in chosen:
        builds = [split_build(column)[1] for column in options["pos"]]
        if builds[0] != builds[-1]:
            roles["second_pos"] = options["pos"][-1]
    if chosen.get("variant") == NO_COLUMN:
        return
    spare = [column for column in options["variant"] if column not in roles.values()]
    unnamed = [
        column
        for column in table.header
        if not known.exclusive and column not in (*roles.values(), *spare)
        if not re.search(_OTHER_VARIANT, column.lower())
    ]
    for role, pattern in (("rsid", r"rs\d+"), ("second_id", POSITIONAL_ID)):
        if "variant" in roles and mostly(pattern, table.sample(roles["variant"]), 0.9):
            continue
        found = [column for column in spare if mostly(pattern, table.sample(column), 0)]
        if role == "rsid" or "pos" not in roles:
            found += [
                column
                for column in unnamed
                if mostly(pattern, cells := table.sample(column), 0.9)
                if 2 * len(set(cells)) > len(cells)
            ]
        if found and not (role == "rsid" and "variant" in chosen):
            roles[role if "variant" in roles else "variant"] = found[0]
    left = [column for column in spare if column not in roles.values()]
    if left and "second_id" not in roles and "variant" not in chosen:
        roles["second_id"] = left[-1]
