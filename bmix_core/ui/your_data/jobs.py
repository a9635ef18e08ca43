"""Reading and fitting a visitor's files in the server's queue, within the server's limits."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from bmix_core.analysis import api
from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.dataset import Dataset, load
from bmix_core.analysis.genes import CheckedGenes, checked_genes
from bmix_core.analysis.request import Request
from bmix_core.common import Progress
from bmix_core.errors import InputError
from bmix_core.io.genes import read_genes
from bmix_core.io.sources import Source
from bmix_core.ui.links import state
from bmix_core.ui.server import visitor
from bmix_core.ui.your_data import costs, requests
from bmix_core.ui.your_data.form.table import QUESTIONS
from bmix_core.ui.your_data.workspace import FITTING, GENES, READING, Workspace

_QUICK_BYTES = 2**20
_QUICK_CELLS = 10_000
_QUICK_TRAITS = 5
_SLOW = ("bfile", "background", "ld", "ld_matrix", "ld_scores")


def read(workspace: Workspace) -> Dataset:
    """What the files hold. Their traits are found first, since other choices refer to them."""
    survey = requests.reading(workspace, without=("traits", "background"))
    if workspace.surveyed != survey:
        workspace.all_traits, workspace.surveyed = (), None
        # Chosen traits may be readable where all are not. If not, the error comes again below.
        with suppress(InputError):
            workspace.all_traits = _read(survey).traits
        workspace.surveyed = survey
    return _read(requests.reading(workspace))


def analyse(workspace: Workspace, inputs: Dataset) -> Analysis:
    """Options fit again without reading again, and new genes, questions or rates do neither."""
    request, fitted = requests.fitting(workspace), workspace.fitted
    file, request = request.genes, replace(request, genes=None)
    genes = _genes(file, inputs)
    if fitted is None or fitted.request != request:
        workspace.keep(None)
        n_traits = len(inputs.traits)
        is_small = n_traits <= _QUICK_TRAITS and inputs.variants.height * n_traits <= _QUICK_CELLS
        fitted = visitor.compute(
            FITTING,
            request,
            partial(_fit, request, inputs),
            label="Fitting",
            heavy=not is_small or any(getattr(request, name) for name in _SLOW),
        )
        workspace.keep(fitted)
    questions, fdr = QUESTIONS.value(workspace), state.values()["fdr"]
    asked = workspace.remember("asked", questions, lambda: fitted.asking(question=questions))
    named = workspace.remember("named", (asked, genes), lambda: _with_genes(asked, file, genes))
    if fdr == request.fdr:
        return named
    return workspace.remember("analysis", (named, fdr), lambda: named.asking(fdr=fdr))


def _genes(file: Source | None, inputs: Dataset) -> CheckedGenes | None:
    if file is None:
        visitor.cancel(GENES)
        return None
    return visitor.compute(
        GENES,
        (file, inputs),
        lambda _: checked_genes(read_genes(file), inputs.variants, inputs.build),
        label="Reading the genes",
    )


def _with_genes(analysis: Analysis, file: Source | None, genes: CheckedGenes | None) -> Analysis:
    return analysis if genes is None else analysis.asking(genes=file).named_by(genes)


def _read(request: Request) -> Dataset:
    files = (*request.inputs, *request.background)
    is_small = bool(files) and all(file.data is not None for file in files)
    is_small = is_small and sum(len(file.data or b"") for file in files) <= _QUICK_BYTES
    return visitor.compute(
        READING,
        request,
        lambda progress: _load(request, progress),
        label="Reading",
        heavy=not is_small,
    )


def _load(request: Request, progress: Progress) -> Dataset:
    inputs = load(request, limits=costs.reader_limits(request.inputs), progress=progress)
    costs.check_inputs(inputs)
    return inputs


def _fit(request: Request, inputs: Dataset, progress: Progress) -> Analysis:
    costs.check_fit(request, inputs)
    analysis = api.run(request, inputs, progress=progress)
    progress("Finding intervals for the weights", 0.0)
    _ = analysis.groups  # Here, within the queue and its time limit.
    return analysis
