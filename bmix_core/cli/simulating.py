"""`bmix simulate`, and the settings of a study. Those left out keep the lecture's values."""

import shlex
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bmix_core.cli.terminal import numbers, progress_display, say
from bmix_core.errors import InputError, Remedy
from bmix_core.flags import as_flag

if TYPE_CHECKING:
    from bmix_core.io.plink import PlinkGenotypes

# Each field of `SimulationSettings`, with its type and its help.
STUDY: dict[str, tuple[Any, str]] = {
    "seed": (int, "the same seed gives the same study"),
    "n_variants": (int, ""),
    "n_individuals": (int, ""),
    "n_traits": (int, ""),
    "allele_frequency": (float, ""),
    "frequency_spread": (float, "frequencies vary by up to this"),
    "heritability": (numbers, "one value, or one per trait"),
    "effect_variance": (float, "per allele"),
    "weights": (numbers, "of M0 to M6"),
    "n_causal": (int, "exact number of variants with an effect"),
    "noise_correlation": (float, "between traits"),
    "ld_block_size": (int, "variants in a block"),
    "ld_correlation": (float, "between neighbours in a block"),
    "sample_overlap": (float, "share measured for every trait"),
    "tail_df": (float, "draw effects from Student's t with these degrees of freedom"),
}
# Likewise of `GenomeSettings`, which also takes `_IN_BOTH`.
_LOCI: dict[str, tuple[Any, str]] = {
    "n_regions": (int, "of 300 variants each"),
    "panel_size": (int, "people in the LD panel"),
    "null_correlation": (float, "between the traits' errors, as from overlapping samples"),
    "genetic_correlation": (float, "of the polygenic background"),
}
_IN_BOTH = ("seed", "n_traits", "heritability")


def declare_study(parser: ArgumentParser) -> None:
    from bmix_core.simulation.settings import SimulationSettings

    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR")
    _declare(parser.add_argument_group("the study"), STUDY, SimulationSettings)


def declare_simulate(parser: ArgumentParser) -> None:
    from bmix_core.simulation.genomes import GenomeSettings

    parser.set_defaults(run=_simulate)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the study")
    add("--genotypes", action="store_true", help="also write PLINK files and phenotypes")
    add("--bfile", metavar="PREFIX", help="simulate on these PLINK genotypes")
    add("--region", help="with --bfile, only these variants, as CHROM or CHROM:START-END")
    declare_study(parser)
    group = parser.add_argument_group(
        "summary statistics with real LD",
        "Of the study's options, --seed, --traits and --heritability apply. The last is that of "
        "a polygenic background, by default 0.",
    )
    text = "write them with a panel; the LD is of 1000 Genomes Europeans, or of --bfile"
    group.add_argument("--loci", action="store_true", help=text)
    _declare(group, _LOCI, GenomeSettings)


def _declare(group: Any, settings: dict[str, tuple[Any, str]], defaults: type) -> None:
    for name, (kind, text) in settings.items():
        default = getattr(defaults, name)
        usual = "" if default is None else f"default {str(default).strip('()').replace(' ', '')}"
        group.add_argument(
            as_flag(name),
            dest=name,
            type=kind,
            default=SUPPRESS,
            metavar={int: "N", float: "X"}.get(kind, "X,X,..."),
            help="; ".join(filter(None, [text, usual])),
        )


def _simulate(
    *,
    out: Path,
    overwrite: bool,
    loci: bool,
    genotypes: bool,
    bfile: str | None,
    region: str | None,
    **settings: Any,
) -> None:
    from bmix_core.analysis.request import files_of
    from bmix_core.io.folders import output_folder
    from bmix_core.io.plink import read_plink
    from bmix_core.simulation.files import STUDY_FILES
    from bmix_core.simulation.genomes import genome_files
    from bmix_core.simulation.real_ld import MAX_TRAITS

    if region is not None and bfile is None:
        raise InputError(
            "picks variants of your own genotypes.", Remedy("give them", "bfile"), option="region"
        )
    _check_they_apply([*settings, *["genotypes"] * genotypes], loci)
    source = None if bfile is None else read_plink(bfile, region=region)
    # Either kind replaces the other, so that no file is left beside a truth that is not its own.
    own, inputs = (*STUDY_FILES, *genome_files(MAX_TRAITS)), files_of(bfile) if bfile else ()
    with output_folder(out, overwrite=overwrite, own=own, inputs=inputs) as staged:
        if loci:
            summary, *advice = _write_loci(source, settings, staged, out)
        else:
            summary, advice = _write_study(source, settings, staged, genotypes), []
        files = sorted(path.name for path in staged.iterdir())
    for line in (summary, f"Wrote to {out}: {', '.join(files)}", *advice):
        say(line)


def _check_they_apply(given: Iterable[str], loci: bool) -> None:
    for name in given:
        if loci and name not in (*_LOCI, *_IN_BOTH):
            raise InputError("does not apply with --loci. Leave it out.", option=name)
        if not loci and name in _LOCI:
            remedy = Remedy("ask for those", "loci", True)
            raise InputError("is for summary statistics with real LD.", remedy, option=name)


def _write_study(
    source: PlinkGenotypes | None, settings: dict[str, Any], staged: Path, genotypes: bool
) -> str:
    from bmix_core.simulation.files import write_study
    from bmix_core.simulation.study import simulate

    with progress_display() as progress:
        study = simulate(genotypes=source, progress=progress, **settings)
        write_study(study, staged, genotypes=genotypes, progress=progress)
    return (
        f"Simulated {len(study.effects):,} variants, {study.is_pleiotropic.sum():,} of them "
        f"pleiotropic, in {len(study.phenotypes):,} individuals."
    )


def _write_loci(
    source: PlinkGenotypes | None, settings: dict[str, Any], staged: Path, out: Path
) -> list[str]:
    from bmix_core.simulation.genomes import write_genome
    from bmix_core.simulation.real_ld import CREDIT, simulate_loci

    with progress_display() as progress:
        progress("Simulating", 0.0)
        genome = simulate_loci(source, **settings)
        progress("Writing", 0.5)
        write_genome(genome, staged)
    n_affected = (genome.effects != 0).sum(axis=1)
    inputs = (f"{trait}={out / trait}.tsv" for trait in genome.traits)
    flags = as_flag("ld", out / "panel"), as_flag("out", out / "results")
    return [
        f"Simulated {len(n_affected):,} variants in {genome.settings.n_regions:,} regions: "
        f"{(n_affected > 0).sum():,} are causal, and {(n_affected > 1).sum():,} of those shared.",
        *[CREDIT] * (source is None),
        "To analyse them:",
        " ".join(["  bmix fit", shlex.join(inputs), *flags]),
    ]
