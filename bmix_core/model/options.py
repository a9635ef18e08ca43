"""Every choice that an analysis offers: its default, its form as text, and when it applies.

The commands, the report's settings and the Python signatures are all drawn from these fields.
Nothing here loads NumPy, so that the command line's help appears at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any, Literal, get_args

from bmix_core.errors import InputError, Remedy, TooLargeError

type Method = Literal["per-trait", "marginal", "joint"]
METHODS: tuple[Method, ...] = get_args(Method.__value__)
DEFAULT_FDR = 0.05
NULL_PENALTY = 10.0
MOST_JOINT_TRAITS = 20


class Need(Enum):
    """What an option presumes, and what to say of it where that does not hold."""

    GENOTYPES = "needs genotypes."
    TABLES = "is for association results, not genotypes."
    SITES = "needs the variants' positions, which arrays lack."
    LEARNING = "has no effect on a saved model."
    MARGINAL = "needs the marginal method."
    JOINT = "needs a joint fit of genotypes."


@dataclass(frozen=True)
class Spec:
    """`form` lists the alternatives between bars: words as they are, kinds of value in capitals."""

    form: str
    help: str
    needs: tuple[Need, ...]
    repeats: bool


def option(default: Any, form: str, help: str, *needs: Need, repeats: bool = False) -> Any:
    """A field. Without a `form` it is a switch, and without `help` it is for Python only."""
    return field(default=default, metadata={Spec: Spec(form, help, needs, repeats)})


_NOISE = (Need.LEARNING, Need.MARGINAL)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to analyse. Each is an option of `bmix fit`, and a keyword of `fit` and `Request`."""

    method: str | None = option(
        None, "|".join(METHODS), "default: joint with genotypes, else marginal"
    )
    joint_model: str = option(
        "auto", "auto|mixture|signals", "default auto: by linkage and the share of signals",
        Need.GENOTYPES, Need.JOINT,
    )  # fmt: skip
    df: Any = option(None, "X,...", "degrees of freedom, for small studies", Need.TABLES)
    kinship: Any = option(
        "auto", "auto|none|FILE", "default auto: from the genotypes, if needed", Need.GENOTYPES
    )
    normalise: str = option(
        "auto", "auto|none", "default auto: normal scores for skewed traits", Need.GENOTYPES
    )

    prior: Any = option("auto", "auto|lecture|FILE.json", "default auto", Need.LEARNING)
    patterns: Any = option(
        None, "FILE.json", "your own patterns, added to the automatic prior", Need.LEARNING
    )
    learn_patterns: bool = option(True, "", "", Need.LEARNING)
    fixed_weights: bool = option(False, "", "keep the prior's weights", Need.LEARNING)
    null_penalty: float | None = option(
        None, "NUMBER", "default 10 with the automatic prior, else 1", Need.LEARNING
    )
    null_correlation: Any = option(
        "auto", "auto|none|NUMBER|FILE", "of the errors; default auto", *_NOISE
    )
    inflation: Any = option(
        None, "auto|none|X,...", "default auto, unless the null correlation is given", *_NOISE
    )
    effect_scale: str = option("auto", "auto|effect|z", "default: chosen by likelihood", *_NOISE)
    reference: str | None = option(
        None, "TRAIT|mean", "model differences from this trait, or from the mean", *_NOISE
    )
    exclude_from_fit: tuple[str, ...] = option(
        (), "REGION", "score, but do not learn from", Need.TABLES, Need.SITES, Need.LEARNING,
        repeats=True,
    )  # fmt: skip

    exclude: tuple[str, ...] = option(
        (), "REGION", "leave out of the output, such as MHC", Need.TABLES, Need.SITES, repeats=True
    )
    fdr: float = option(DEFAULT_FDR, "NUMBER", f"false discovery rate; default {DEFAULT_FDR}")
    ld: Any = option(
        None, "PREFIX", "a PLINK panel for fine-mapping; @ stands for the chromosome", Need.SITES
    )
    ld_matrix: Any = option(None, "FILE", "one region's signed r, instead of a panel", Need.TABLES)
    ld_size: float | None = option(
        None, "N", "the individuals behind that matrix; default 500", Need.TABLES
    )
    ld_scores: Any = option(
        None, "PREFIX", "in LDSC's layout, for the noise and heritability", Need.TABLES, Need.SITES
    )
    locus_distance: int = option(
        500_000, "N", "without LD, a locus's reach; default 500000", Need.SITES
    )
    locus_r2: float = option(
        0.1, "NUMBER", "to group calls that are not fine-mapped; default 0.1", Need.SITES
    )
    scheduler: str | None = option(
        None, "ADDRESS", "share regions or partitions on this Dask cluster", Need.TABLES
    )
    genes: Any = option(
        None, "FILE", "GTF, GFF3, BED or a table, to name loci and signals", Need.SITES
    )
    question: tuple[str, ...] = option(
        (), "NAME=EXPRESSION", "such as 'path=CAD and (LDL or TG)'", repeats=True
    )
    difference: tuple[str, ...] = option(
        (), "A,B,...", "add the posterior of one trait minus another", Need.MARGINAL
    )
    samples: int = option(0, "N", "write this many posterior draws for each call", Need.MARGINAL)

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            value, words = getattr(self, name), spec.form.split("|")
            if spec.form.islower() and value not in (*words, getattr(type(self), name)):
                raise InputError(f"must be one of {', '.join(words)}, not {value!r}.", option=name)
            if (spec.repeats or spec.form == "A,B,...") and not isinstance(value, Mapping):
                is_list = isinstance(value, Sequence) and not isinstance(value, str)
                object.__setattr__(self, name, tuple(value) if is_list else (value,))
        if isinstance(self.df, tuple) and not self.df:
            object.__setattr__(self, "df", None)
        check_fdr(self.fdr)
        is_automatic, penalty = is_word(self.prior, "auto"), self.null_penalty
        has_matrix, has_signals = self.ld_matrix is not None, self.joint_model == "signals"
        for name, is_valid, rule in (
            ("null_penalty", penalty is None or 1 <= penalty < 1e300, "must be at least 1"),
            ("null_penalty", penalty is None or not self.fixed_weights, "needs learned weights"),
            ("joint_model", is_automatic or not has_signals, "signals takes no other prior"),
            ("locus_r2", 0 < self.locus_r2 <= 1, "must lie between 0 and 1"),
            ("locus_distance", self.locus_distance >= 0, "must not be negative"),
            ("ld_matrix", self.ld is None or not has_matrix, "cannot go with a panel. Give one"),
            ("ld_size", has_matrix or self.ld_size is None, "is the size behind an LD matrix"),
            ("samples", self.samples >= 0, "must not be negative"),
            ("difference", len(self.difference) in (0, 2), "takes two traits, as in LDL,HDL"),
            ("patterns", is_automatic or self.patterns is None, "go with the automatic prior"),
        ):
            if not is_valid:
                raise InputError(f"{rule}.", option=name)
        if is_automatic and self.fixed_weights:
            raise InputError(
                "The automatic prior has no weights of its own to keep.",
                Remedy("choose the lecture's prior or one of your own", "prior"),
                Remedy("let the weights be learned"),
            )
        if self.effect_scale == "z" and self.reference is not None:
            raise InputError("Contrasts compare effects, so they cannot be on the z scale.")

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {item.name: item.metadata[Spec] for item in fields(cls)}

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((item, getattr(self, item.name)) for item in fields(self))
        return {
            item.name: value
            for item, value in values
            if hasattr(value, "shape") or value not in (item.default, (), [], {})
        }

    def setting(
        self, *, genotypes: bool, saved_model: bool = False, sites: bool = True
    ) -> AnalysisKind:
        """The kind of analysis that these options make of some input, once they all suit it."""
        method = self.method or ("joint" if genotypes else "marginal")
        if method == "joint" and not genotypes and (self.ld or self.ld_matrix is not None):
            method = "marginal"  # With LD it is fine-mapped jointly as well.
        if method != "marginal" and not genotypes:
            raise InputError(f"{method} {Need.GENOTYPES.value}", option="method")
        setting, specs = AnalysisKind(genotypes, method, saved_model, sites), self.specs()
        for name in self.changed():
            if need := setting.unmet(specs[name]):
                raise InputError(need.value, Remedy("leave it out"), option=name)
        return setting


@dataclass(frozen=True)
class AnalysisKind:
    """The kind of analysis, which decides the options that apply."""

    genotypes: bool
    method: str
    saved_model: bool = False
    sites: bool = True

    def unmet(self, spec: Spec) -> Need | None:
        met = {
            Need.GENOTYPES: self.genotypes,
            Need.TABLES: not self.genotypes,
            Need.SITES: self.sites,
            Need.LEARNING: not self.saved_model,
            Need.MARGINAL: self.method == "marginal",
            Need.JOINT: self.method == "joint",
        }
        return next((need for need in spec.needs if not met[need]), None)


def check_joint_size(n_traits: int) -> None:
    if n_traits > MOST_JOINT_TRAITS:
        raise TooLargeError(
            f"The joint method takes at most {MOST_JOINT_TRAITS} traits, and there are {n_traits}.",
            Remedy("choose some", "traits"),
            Remedy("test one variant at a time", "method", "marginal"),
        )


def check_fdr(fdr: float) -> float:
    if not 0 < fdr < 1:
        raise InputError(f"must lie between 0 and 1, not {fdr}.", option="fdr")
    return fdr


def is_word(value: Any, word: str) -> bool:
    """Comparing an array with a word would compare each of its cells."""
    return isinstance(value, str) and value == word
