"""Answering the pages' requests, cached in stages: a new prior does not simulate again."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.api import fit
from bmix_core.common import Progress, no_progress
from bmix_core.simulation.comparison import Comparison, compare_replicates
from bmix_core.simulation.pair import Pair, PairSettings, simulate_pair
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.simulation.study import Study, fit_study, simulate
from bmix_core.simulation.traits import trait_names
from bmix_core.ui.links import requests, state
from bmix_core.ui.links.requests import StudyRequest, Work
from bmix_core.ui.links.settings import DEFAULTS
from bmix_core.ui.server import cache, visitor

_QUICK_VARIANTS = 2_000
_QUICK_GENOTYPES = 25_000_000


def study(request: StudyRequest) -> Study:
    settings = request.work.settings
    return _shared(
        "Simulating",
        request,
        Work(settings),
        lambda progress: simulate(settings, progress=progress),
        heavy=_is_large(settings),
    )


def fitted(request: StudyRequest) -> tuple[Study, Analysis]:
    simulated, options = study(request), request.work.keywords()
    settings, method = simulated.settings, options["method"]
    return simulated, _shared(
        f"Fitting the {method} model",
        request,
        request.work,
        lambda progress: fit_study(simulated, progress=progress, **options),
        heavy=_is_large(settings) or (method == "joint" and settings.has_ld),
    )


def comparison(request: StudyRequest) -> Comparison:
    settings, options = request.work.settings, request.work.keywords()
    return _shared(
        "Fitting every method",
        request,
        request.work,
        lambda progress: compare_replicates(settings, progress=progress, **options),
        heavy=_is_large(settings, options["n_replicates"]) or settings.has_ld,
    )


def fitted_pair(settings: PairSettings) -> tuple[Pair, Analysis]:
    label = "Fine-mapping"

    def through_cache(progress: Progress) -> Analysis:
        return cache.simulations.get_or_compute(settings, lambda: fit_pair(pair, progress))

    pair = simulate_pair(settings)
    if (result := cache.simulations.get(settings)) is not None:
        visitor.cancel(label)
        return pair, result
    return pair, visitor.compute(label, settings, through_cache, label=label, heavy=False)


def fit_pair(pair: Pair, progress: Progress = no_progress) -> Analysis:
    """Marginally and jointly, as one region. Its noise is stated, as one region cannot show it."""
    result = fit(
        pair.z,
        traits=trait_names(2),
        variants=pair.variants["variant"].to_list(),
        null_correlation=0,
        ld_matrix=pair.ld.units @ pair.ld.units.T,
        ld_size=pair.ld.size,
        progress=progress,
    )
    return replace(result, identity=pair.variants)


def compute[Answer](
    label: str,
    request: StudyRequest,
    key: Work,
    work: Callable[[Progress], Answer],
    *,
    heavy: bool,
    while_waiting: Callable[[], None] = lambda: None,
) -> Answer:
    """A job that ends when the request's settings change, and offers its command if too slow."""
    return visitor.compute(
        label,
        key,
        work,
        label=label,
        heavy=heavy,
        while_waiting=while_waiting,
        settings={name: state.values()[name] for name in request.reads},
        command=request.command,
        files=request.files,
    )


def warm_up() -> None:
    """Analyse the default study before the first visitor asks for it."""
    import_module("pandas")  # Streamlit would load it when the first table is drawn.
    work, keep = requests.fit(DEFAULTS).work, cache.simulations.get_or_compute
    simulated = keep(Work(work.settings), lambda: simulate(work.settings))
    keep(work, lambda: fit_study(simulated, **work.keywords()))


def _is_large(settings: SimulationSettings, n_studies: int = 1) -> bool:
    genotypes = n_studies * settings.n_variants * settings.n_individuals
    return settings.n_variants > _QUICK_VARIANTS or genotypes > _QUICK_GENOTYPES


def _shared[Answer](
    label: str, request: StudyRequest, key: Work, work: Callable[[Progress], Answer], *, heavy: bool
) -> Answer:
    def through_cache(progress: Progress) -> Answer:
        return cache.simulations.get_or_compute(key, lambda: work(progress))

    if (known := cache.simulations.get(key)) is None:
        return compute(label, request, key, through_cache, heavy=heavy)
    visitor.cancel(label)
    return known
