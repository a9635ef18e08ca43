"""A visitor's files and choices as the `Request` that the command line would make of them."""

import re
from pathlib import PurePath
from typing import Any

from bmix_core.analysis.request import Request
from bmix_core.errors import InputError
from bmix_core.io.sources import Source
from bmix_core.ui.your_data.workspace import Workspace

PLINK_SUFFIXES = (".bed", ".bim", ".fam")


def still_needed(workspace: Workspace) -> list[str]:
    """The files without which there is nothing to read, in words."""
    if not workspace.uses_genotypes:
        return [] if workspace.files["inputs"] else ["association results"]
    needed = [f"the {suffix} file" for suffix in absent_parts(workspace.files["bfile"])]
    return needed + ["the phenotypes"] * (not workspace.files["pheno"])


def absent_parts(files: list[Source]) -> list[str]:
    return [suffix for suffix in PLINK_SUFFIXES if suffix not in map(suffix_of, files)]


def suffix_of(source: Source) -> str:
    return PurePath(source.name).suffix.lower()


def reading(workspace: Workspace) -> dict[str, Any]:
    """The fields of a request that decide what is read."""
    if workspace.uses_genotypes:
        return {
            "bfile": _prefix(workspace.files["bfile"]),
            "pheno": workspace.first("pheno"),
            "covar": workspace.first("covar"),
            "traits": tuple(workspace["traits"]),
            "region": workspace["region"].strip() or None,
            "method": None if workspace["method"] == "joint" else workspace["method"],
        }
    return {
        "inputs": tuple(workspace.files["inputs"]),
        "columns": dict(workspace.columns),
        "traits": tuple(workspace["traits"]),
        "background": () if workspace.files["model"] else tuple(workspace.files["background"]),
    }


def build(workspace: Workspace) -> Request:
    """The whole request, without the choices that do not apply to this kind of analysis."""
    fields = reading(workspace) | _loci(workspace)
    if workspace.uses_genotypes:
        noise = _noise(workspace) if workspace["method"] == "marginal" else {}
        return Request(**fields, **_prior(workspace), **noise)
    fields["df"] = _numbers(workspace["df"], "The degrees of freedom")
    fields["exclude"] = regions(workspace["exclude"])
    if (model := workspace.first("model")) is not None:
        return Request(**fields, model=model)
    fields["exclude_from_fit"] = regions(workspace["exclude_from_fit"])
    return Request(**fields, **_prior(workspace), **_noise(workspace))


def regions(text: str) -> tuple[str, ...]:
    """Regions between spaces, semicolons or commas; a comma within a number is part of it."""
    return tuple(filter(None, re.split(r"[;\s]+|,(?!\d{3}(?!\d))", text)))


def _prefix(files: list[Source]) -> str:
    bed = next(source for source in files if suffix_of(source) == ".bed")
    return str(bed)[: -len(".bed")]


def _prior(workspace: Workspace) -> dict[str, Any]:
    prior = workspace["prior"]
    if prior == "file":
        prior = _required(workspace, "prior", "Add the prior's JSON file under Options")
    return {
        "prior": prior,
        "patterns": workspace.first("patterns") if prior == "auto" else None,
        "fixed_weights": workspace["fixed_weights"] and prior != "auto",
        "null_penalty": workspace["null_penalty"],
    }


def _noise(workspace: Workspace) -> dict[str, Any]:
    correlation = workspace["null_correlation"]
    if correlation == "number":
        correlation = workspace["correlation"]
    elif correlation == "file":
        correlation = _required(workspace, "correlation", "Add the null correlation's file")
    inflation = workspace["inflation"].strip().lower()
    if inflation not in ("", "auto", "none"):
        inflation = _numbers(inflation, "The inflation")
    reference = workspace["reference"]
    return {
        "null_correlation": correlation,
        "inflation": inflation or None,
        "effect_scale": workspace["effect_scale"],
        "reference": reference,
    }


def _loci(workspace: Workspace) -> dict[str, Any]:
    files = workspace.files["ld"]
    if files and (absent := absent_parts(files)):
        raise InputError(
            f"The LD reference lacks its {' and '.join(absent)}. Add it under Options."
        )
    fields: dict[str, Any] = {"locus_distance": 1000 * workspace["locus_kb"]}
    return fields | ({"ld": _prefix(files), "locus_r2": workspace["locus_r2"]} if files else {})


def _required(workspace: Workspace, slot: str, remedy: str) -> Source:
    if (source := workspace.first(slot)) is None:
        raise InputError(f"{remedy}, or make another choice there.")
    return source


def _numbers(text: str, what: str) -> tuple[float, ...]:
    try:
        return tuple(float(word) for word in re.split(r"[,;\s]+", text) if word)
    except ValueError:
        raise InputError(
            f"{what} must be one number, or one for each trait, as in 1.05, 1.2; not {text!r}."
        ) from None
