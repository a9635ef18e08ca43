"""Every control that shapes the analysis, in the page's order.

A field of `Request` needs one entry here and nothing else. Its state, its widget, its part in the
request and the command, and its name in error messages all follow from that entry.
"""

from math import inf

from bmix_core.io.model_file import load_model, load_prior
from bmix_core.model.engine.contrasts import MEAN
from bmix_core.ui.kinds import Choice, Number
from bmix_core.ui.your_data.form.files import File, Files, Parts, Scores, TraitFiles
from bmix_core.ui.your_data.form.kinds import (
    Control,
    Menu,
    NumberBox,
    Questions,
    Section,
    Switch,
    Text,
    TraitMenu,
    TraitsMenu,
    numbers,
    regions,
)
from bmix_core.ui.your_data.form.recognition import Content
from bmix_core.ui.your_data.workspace import Workspace

_PLINK = (".bed", ".bim", ".fam")
_PATTERNS = '`{"patterns": {"name": [[1, 0.5], [0.5, 1]]}}`'
_REGIONS = "Such as MHC, 17:43Mb-46Mb"
_PER_TRAIT = "one number, or one for each trait, as in 1.05, 1.2"


def _shown(workspace: Workspace, name: str) -> object:
    return CONTROLS[name].shown(workspace)


def _references(workspace: Workspace) -> list[str]:
    traits = CONTROLS["traits"].shown(workspace) or workspace.all_traits
    return list(dict.fromkeys([MEAN, *traits])) if traits else []


def _fitted_traits(workspace: Workspace) -> tuple[str, ...]:
    return workspace.fitted.traits if workspace.fitted else ()


INPUTS = Files(
    "inputs", "One table with all traits, or one file for each",
    "A wide table has `variant`, then `beta_<trait>` and `se_<trait>`. The raw output of PLINK, "
    "REGENIE, SAIGE, BOLT-LMM, fastGWA, METAL, the GWAS Catalog, GWAS-VCF and QTL mappers is "
    "joined and aligned for you, a file for each chromosome too. Text, "
    "gzip, Parquet and Excel all work.",
    section=Section.DATA, reads=True, holds=Content.ASSOCIATIONS, needed_as="association results",
)  # fmt: skip

PANEL = Parts(
    "ld", "LD panel: .bed, .bim, .fam (optional)",
    "Genotypes of people like those studied, on the same genome build. With them, a locus can "
    "have any number of signals, more shared ones are found, and heritability is estimated. "
    "`plink2 --make-bed` writes the three files.",
    section=Section.REFERENCES, holds=Content.PLINK, suffixes=_PLINK,
    when=lambda workspace: not workspace.uses_genotypes or _shown(workspace, "method") != "joint",
)  # fmt: skip
QUESTIONS = Questions("question", "Questions", "", section=Section.QUESTIONS)

_ENTRIES = (
    INPUTS,
    Parts(
        "bfile", "Genotypes: .bed, .bim and .fam", "The three files of `plink2 --make-bed`.",
        section=Section.DATA, reads=True, holds=Content.PLINK, suffixes=_PLINK,
        needed_as="the genotypes",
    ),
    File(
        "pheno", "Phenotypes", "A table with FID, IID and one column for each trait.",
        section=Section.DATA, reads=True, holds=Content.INDIVIDUALS, needed_as="the phenotypes",
    ),
    File(
        "covar", "Covariates (optional)", "A table with FID, IID and one column for each.",
        section=Section.DATA, reads=True, holds=Content.INDIVIDUALS,
    ),
    PANEL,
    File(
        "genes", "Genes (optional)",
        "GTF, GFF3, BED, or a table of names and positions, on the same genome build. They name "
        "the loci, and are drawn beneath them.",
        section=Section.REFERENCES,
    ),
    Menu(
        "method", "Method",
        "Joint fits all variants together. Marginal takes one at a time, at any size. "
        "Per-trait is the lecture's approximation.",
        section=Section.STUDY, reads=True, when=lambda workspace: workspace.uses_genotypes,
        kind=Choice({"joint": "Joint", "marginal": "Marginal", "per-trait": "Per-trait"}),
        as_buttons=True,
    ),
    Menu(
        "joint_model", "Joint model",
        "A few signals in each region suit a real genome. The mixture gives every variant a chance "
        "of an effect, and suits unlinked variants or very many effects.",
        section=Section.PRIOR, when=lambda workspace: _shown(workspace, "prior") == "auto",
        kind=Choice({"auto": "By the data", "signals": "A few signals", "mixture": "The mixture"}),
    ),
    Text(
        "region", "Region", "Fit only the variants of this chromosome or stretch.",
        section=Section.STUDY, reads=True, placeholder="All, or such as 1:20Mb-60Mb",
    ),
    TraitsMenu(
        "traits", "Traits", "Analyse only these.",
        section=Section.STUDY, reads=True, placeholder="All",
        among=lambda workspace: workspace.all_traits,
    ),
    Menu(
        "prior", "Patterns",
        "The automatic prior works in any units: standard and learned patterns over a grid of "
        "scales. The others are in your data's units, and are used as given.",
        section=Section.PRIOR,
        kind=Choice({"auto": "Automatic", "lecture": "The lecture's", "file": "From a file"}),
        more={
            "file": File(
                "prior_file", "Prior (JSON)",
                f"{_PATTERNS}, optionally with `scales` and `weights`.",
                holds=Content.PRIOR, check=load_prior,
            )
        },
    ),
    File(
        "patterns", "Extra patterns (JSON)", f"Covariances to add, as {_PATTERNS}.",
        section=Section.PRIOR, holds=Content.PRIOR, check=load_prior,
        when=lambda workspace: _shown(workspace, "prior") == "auto",
    ),
    Switch(
        "fixed_weights", "Keep its weights", "Use the prior's own weights, and learn none.",
        section=Section.PRIOR, when=lambda workspace: _shown(workspace, "prior") != "auto",
    ),
    NumberBox(
        "null_penalty", "Null penalty",
        "Favours no effect where the data cannot decide. 1 is no penalty.",
        section=Section.PRIOR, kind=Number(1.0, inf, 1.0), placeholder="10 if automatic, else 1",
        when=lambda workspace: _shown(workspace, "prior") == "auto"
        or not _shown(workspace, "fixed_weights"),
    ),
    File(
        "model", "Saved model (model.json)",
        "Score these variants with an earlier fit, which brings its own prior and noise.",
        section=Section.PRIOR, holds=Content.MODEL, check=load_model,
    ),
    Menu(
        "kinship", "Relatedness",
        "A mixed model allows for relatives and population structure.",
        section=Section.NOISE,
        kind=Choice({"auto": "Model it if needed", "none": "Ignore it", "file": "From a file"}),
        more={
            "file": File(
                "kinship_file", "Kinship matrix",
                "Text, square or lower-triangular: in the .fam file's order, or with IDs.",
            )
        },
    ),
    Menu(
        "normalise", "Skewed traits",
        "Outlying values give false calls at rare variants. Normal scores keep only their order.",
        section=Section.NOISE,
        kind=Choice({"auto": "Use normal scores", "none": "Leave as they are"}),
    ),
    Text(
        "df", "Degrees of freedom",
        "For small studies, where beta/se follows a t: one number, or one per trait.",
        section=Section.NOISE, placeholder="From the files, else infinite",
        parse=numbers, form=_PER_TRAIT,
    ),
    Menu(
        "null_correlation", "Null correlation",
        "The correlation of the traits' errors, which overlapping samples cause.",
        section=Section.NOISE,
        kind=Choice({
            "auto": "Estimate it", "none": "None: no shared individuals",
            "number": "One number", "file": "A matrix from a file",
        }),
        more={
            "number": NumberBox(
                "correlation", "For every pair of traits",
                "The share of individuals in common, times the phenotypes' correlation.",
                kind=Number(-0.99, 0.99, 0.05), placeholder="Such as 0.2",
            ),
            "file": File(
                "correlation_file", "Correlation matrix",
                "A square table with one row and one column for each trait.",
            ),
        },
    ),
    Text(
        "inflation", "Inflation",
        "`auto`, `none`, or one number for all traits or for each, such as LDSC intercepts.",
        section=Section.NOISE, placeholder="auto, unless the correlation is stated",
        parse=lambda text: text.lower() if text.lower() in ("auto", "none") else numbers(text),
        form=_PER_TRAIT,
    ),
    Menu(
        "effect_scale", "Effect scale",
        "Whether effects, or effects over their standard errors, share one prior.",
        section=Section.NOISE,
        kind=Choice({"auto": "By likelihood", "effect": "Effect", "z": "z-score"}),
    ),
    TraitMenu(
        "reference", "Contrast against",
        "Model each trait's difference from this trait, or from the mean over traits.",
        section=Section.NOISE, among=_references, placeholder="Nothing: model the effects",
    ),
    TraitFiles(
        "background", "Background variants",
        "For top hits: a random sample of all variants, in one table or one file for each trait.",
        section=Section.NOISE, reads=True, holds=Content.ASSOCIATIONS, beside=INPUTS,
    ),
    Text(
        "exclude_from_fit", "Leave out of the fit",
        "The model learns nothing from these regions, but still scores them.",
        section=Section.LOCI, placeholder=_REGIONS, parse=regions,
    ),
    Text(
        "exclude", "Leave out of the output",
        "These regions are in no result or count. The model still learns from them.",
        section=Section.LOCI, placeholder=_REGIONS, parse=regions,
    ),
    NumberBox(
        "locus_distance", "Locus distance (kb)",
        "Without LD, variants this near a stronger one belong to its locus.",
        section=Section.LOCI, kind=Number(0, 1_000_000, 100), unit=1000,
    ),
    File(
        "ld_matrix", "LD matrix of one region", "Signed r, for the input's effect alleles.",
        section=Section.LOCI, when=lambda workspace: not _shown(workspace, "ld"),
    ),
    NumberBox(
        "ld_size", "Individuals behind the matrix", "A small panel's correlations are noisy.",
        section=Section.LOCI, kind=Number(10, inf, 100), placeholder="500",
        when=lambda workspace: bool(_shown(workspace, "ld_matrix")) and not _shown(workspace, "ld"),
    ),
    Scores(
        "ld_scores", "LD scores: .l2.ldscore.gz and .l2.M_5_50",
        "LDSC's two files for each chromosome. They tell confounding from many small effects, "
        "and give heritability, more precisely than a small panel.",
        section=Section.LOCI, suffixes=(".l2.ldscore.gz", ".l2.ldscore", ".l2.m_5_50", ".l2.m"),
    ),
    QUESTIONS,
    NumberBox(
        "locus_r2", "Locus r²",
        "Where calls are not fine-mapped, one belongs to a locus if its r² with the lead "
        "variant reaches this.",
        section=Section.LOCI, kind=Number(0.001, 1.0, 0.05),
        when=lambda workspace: bool(_shown(workspace, "ld")),
    ),
    TraitsMenu(
        "difference", "Add the difference between",
        "Adds the posterior mean, SD and lfsr of the first minus the second to variants.",
        section=Section.DOWNLOAD, among=_fitted_traits, exactly=2, placeholder="Choose two traits",
        when=lambda workspace: len(_fitted_traits(workspace)) != 1,
    ),
    NumberBox(
        "samples", "Posterior samples for each call", "Adds samples.tsv.",
        section=Section.DOWNLOAD, kind=Number(0, 10_000, 100),
    ),
)  # fmt: skip

CONTROLS: dict[str, Control] = {control.name: control for control in _ENTRIES}
