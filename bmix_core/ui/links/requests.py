"""What a page asks for. The analysis and the command offered for it both come from one of these."""

import json
from dataclasses import dataclass, fields
from typing import Any

from bmix_core.flags import as_flag
from bmix_core.simulation.comparison import replicates_needed
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.ui.links import recipes
from bmix_core.ui.links.recipes import PriorRecipe
from bmix_core.ui.links.settings import ANALYSIS, DEFAULTS, FIELDS, STUDY, Values
from bmix_core.ui.server import limits

TRIED = {"individuals": "sample-sizes", "heritability": "heritabilities"}
"""For each choice of what a plan varies, the setting that lists the values."""

_PRIOR_FILE = "prior.json"
_FIT = (*STUDY, *ANALYSIS)


@dataclass(frozen=True)
class Work:
    """Everything that an answer depends on, which makes it an exact cache key."""

    settings: SimulationSettings
    prior: PriorRecipe | None = None
    options: tuple[tuple[str, Any], ...] = ()

    def keywords(self) -> dict[str, Any]:
        """For the function that does the work."""
        return dict(self.options) | ({"prior": self.prior.build()} if self.prior else {})


@dataclass(frozen=True)
class StudyRequest:
    verb: str
    work: Work
    reads: tuple[str, ...]
    """The link settings that `work` is made from."""
    reporting: tuple[tuple[str, Any], ...] = ()
    """Options that change what is reported, and need no new work."""

    @property
    def files(self) -> dict[str, bytes]:
        """The prior, unless it is the one that the command takes by default."""
        prior = self.work.prior
        if prior is None or prior == PriorRecipe.of_lecture(self.work.settings):
            return {}
        return {_PRIOR_FILE: json.dumps(prior.arguments()).encode() + b"\n"}

    @property
    def command(self) -> str:
        settings = self.work.settings
        options: dict[str, Any] = {"seed": settings.seed} | {
            field.name: value
            for field in fields(settings)
            if (value := getattr(settings, field.name)) != field.default
        }
        options |= dict(self.work.options + self.reporting)
        if "vary" in options:
            options["vary"] = options["vary"].removeprefix("n_")
        if self.files:
            options["prior"] = _PRIOR_FILE
        options["out"] = "study" if self.verb == "simulate" else "results"
        flags = (as_flag(k, v) for k, v in options.items() if v is not False)
        return " ".join(["bmix", self.verb, *flags])

    def require(self, amount: int, limit: int, what: str) -> None:
        limits.require(amount, limit, what, command=self.command, files=self.files)

    def within_limits(self, most_individuals: int | None = None) -> StudyRequest:
        """Itself, unless its prior is impossible or its study too large for this server."""
        self.work.keywords()
        settings, most = self.work.settings, limits.current()
        variants, people = settings.n_variants, most_individuals or settings.n_individuals
        self.require(variants, most.simulated_variants, "variants")
        self.require(people, most.simulated_individuals, "individuals")
        self.require(variants * people, most.genotypes, "genotypes (variants × individuals)")
        return self


def simulation(values: Values) -> StudyRequest:
    return StudyRequest("simulate", Work(recipes.simulation(values)), (*STUDY,)).within_limits()


def fit(values: Values) -> StudyRequest:
    work = _fitting(values, method=values["method"])
    return StudyRequest("evaluate", work, _FIT, (("fdr", values["fdr"]),)).within_limits()


def comparison(values: Values) -> StudyRequest:
    work = _fitting(values, n_replicates=replicates_needed(recipes.simulation(values)))
    reads = tuple(name for name in _FIT if name != "method")
    return StudyRequest("compare", work, reads, (("fdr", values["fdr"]),)).within_limits()


def plan(values: Values) -> StudyRequest:
    varied, replicates = values["vary"], values["replicates"]
    tried, by_size = tuple(sorted(set(values[TRIED[varied]]))), varied == "individuals"
    work = _fitting(
        # The Simulation page's own sample size must not limit a plan that replaces it.
        values | {"individuals": DEFAULTS["individuals"]} if by_size else values,
        vary=FIELDS[varied],
        values=tried,
        n_replicates=replicates,
        method=values["method"],
        fdr=values["fdr"],
    )
    reads = (*_FIT, "fdr", "vary", "replicates", TRIED[varied])
    request = StudyRequest("power", work, reads, (("target_power", values["target-power"]),))
    sizes, most = tried if by_size else [values["individuals"]] * len(tried), limits.current()
    request.within_limits(max(sizes))
    request.require(replicates * len(tried), most.power_studies, "studies")
    genotypes = replicates * values["variants"] * sum(sizes)
    request.require(genotypes, most.power_genotypes, "genotypes over all studies")
    return request


def _fitting(values: Values, /, **options: Any) -> Work:
    options["fixed_weights"] = values["prior-weights"] == "fixed"
    return Work(recipes.simulation(values), recipes.prior(values), tuple(options.items()))
