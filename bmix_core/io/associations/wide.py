"""Find the traits of a wide table from names like `beta_LDL`, `LDL_se` or `beta.exposure`."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bmix_core.io.tables.table import ColumnsInDoubt, Table
from bmix_core.io.tables.vocabulary import NO_COLUMN, ROLE_OF, ROLES, plain, split_choice

type Roles = dict[str, str]
"""The column for each role."""

REPLACES = {
    "odds_ratio": "beta",
    "beta": "odds_ratio",
    "p": "log10_p",
    "log10_p": "p",
    "variance": "se",
}
"""Choosing a column for a role sets aside the column of another that says the same."""

_JOINT = re.compile(r"[._ :-]+")
_NOT_PER_TRAIT = ("trait", "molecular_trait")


def has_effect(roles: Roles) -> bool:
    return bool({"beta", "odds_ratio", "z"} & set(roles))


def effect_column(roles: Roles) -> str:
    return roles.get("beta") or roles.get("odds_ratio") or roles["z"]


def is_complete(roles: Roles) -> bool:
    """Whether the columns give an effect and its precision."""
    has_interval = "ci_lower" in roles and "ci_upper" in roles
    return has_effect(roles) and (
        has_interval or bool({"se", "variance", "z", "chisq", "p", "log10_p"} & set(roles))
    )


def wide_traits(table: Table, chosen: Mapping[str, str], *, strict: bool) -> dict[str, Roles]:
    """The columns of each trait, in the header's order; empty if the table is not wide.

    `strict` asks about an effect or a standard error that lacks its partner.
    """
    free = [c for c in table.header if plain(c) not in ROLE_OF and c not in chosen.values()]
    free = [column for column in free if not column.endswith(" (2)")]  # repeats are checked later
    if "p_pleiotropy" in free:  # bmix's own results, where p_ columns are posteriors
        free = [column for column in free if not column.startswith("p_")]
    by_style = [_group(free, role_first) for role_first in (True, False)]
    role_first = _n_complete(by_style[0]) >= _n_complete(by_style[1])
    found = by_style[0 if role_first else 1]
    taken = {column for roles in found.values() if is_complete(roles) for column in roles.values()}
    for trait, roles in _group([c for c in free if c not in taken], not role_first).items():
        if trait in found or {"beta", "se"} <= set(roles):
            found[trait] = roles | found.get(trait, {})
    for key, column in chosen.items():
        if key not in ROLES and (parts := split_choice(key)):
            roles = found.setdefault(parts[1], {})
            if column != NO_COLUMN:
                roles.pop(REPLACES.get(parts[0], ""), None)
            roles[parts[0]] = column
            if column == NO_COLUMN:
                del roles[parts[0]]
    complete = {trait: roles for trait, roles in found.items() if is_complete(roles)}
    if strict and not any(column == NO_COLUMN for column in chosen.values()):
        _refuse_half_traits(table, found, complete)
    return dict(
        sorted(complete.items(), key=lambda item: table.header.index(effect_column(item[1])))
    )


def _n_complete(traits: dict[str, Roles]) -> int:
    return sum(map(is_complete, traits.values()))


def _readings(column: str, role_first: bool) -> Iterator[tuple[str, str]]:
    """Ways to read a name as a role and a trait, the longest role first."""
    if bracketed := re.fullmatch(r"(.+?) ?\((.*\D.*)\)", column):
        column = f"{bracketed[1]}_{bracketed[2]}"
    joints = list(_JOINT.finditer(column))
    for joint in reversed(joints[:4]) if role_first else joints[-4:]:
        before, after = column[: joint.start()], column[joint.start() + 1 :]
        name, trait = (before, after) if role_first else (after, before)
        role = ROLE_OF.get(plain(name))
        # Punctuation that is left out of the name belongs to the trait.
        nearest_word = _JOINT.split(name.strip("._ :-"))[-1 if role_first else 0]
        if plain(trait) in ("beta", "se"):  # HR_beta is no hazard ratio
            continue
        if role and role not in _NOT_PER_TRAIT and trait.strip() and plain(nearest_word):
            yield role, trait.strip()


def _group(columns: Sequence[str], role_first: bool) -> dict[str, Roles]:
    traits: dict[str, Roles] = {}
    for column in columns:
        for role, trait in _readings(column, role_first):
            stem, _, last = trait.rpartition("_")
            if (
                role == "beta"
                and ROLE_OF.get(plain(last)) == "se"
                and column[: -len(last) - 1] in columns
            ):
                role, trait = "se", stem  # b_g_se goes with b_g
            traits.setdefault(trait, {}).setdefault(role, column)
            break
    # beta_LDL goes with SE_ldl, but never with se_ldl when there is also a beta_ldl.
    for trait in list(traits):
        twin = next(other for other in traits if other.lower() == trait.lower())
        if twin != trait and not set(traits[twin]) & set(traits[trait]):
            traits[twin] |= traits.pop(trait)
    return traits


def _refuse_half_traits(table: Table, found: dict[str, Roles], complete: dict[str, Roles]) -> None:
    """An effect without its standard error, spelled like the other traits', is a lost column."""

    def spelling(trait: str, column: str) -> str:
        name, own = plain(column), plain(trait)
        return name.removesuffix(own) if column.endswith(trait) else name.removeprefix(own)

    used = {column for roles in complete.values() for column in roles.values()}
    usual = {spelling(t, column) for t, roles in complete.items() for column in roles.values()}
    for trait, roles in found.items():
        for present, absent in (("beta", "se"), ("odds_ratio", "se"), ("se", "beta")):
            column = roles.get(present)
            if column and column not in used and spelling(trait, column) in (usual or {"beta"}):
                if trait in complete or (not complete and len(found) < 2):
                    continue
                cause = f"the {ROLES[absent]} column that goes with {column} is missing."
                raise ColumnsInDoubt(table, cause, [f"{absent}_{trait}"], {})
