"""Reading and fitting a visitor's files in the server's queue, within the server's limits."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from bmix_core.analysis import workflow
from bmix_core.analysis.findings import Analysis
from bmix_core.analysis.inputs import Inputs, load
from bmix_core.analysis.request import Request
from bmix_core.common import Progress
from bmix_core.errors import InputError
from bmix_core.io.genes import read_genes
from bmix_core.io.sources import Source
from bmix_core.model.questions.answers import answer_questions
from bmix_core.ui.links import state
from bmix_core.ui.server import visitor
from bmix_core.ui.your_data import costs, requests
from bmix_core.ui.your_data.form.table import QUESTIONS
from bmix_core.ui.your_data.workspace import FITTING, GENES, READING, Workspace

_QUICK_BYTES = 2**20
_QUICK_CELLS = 10_000
_QUICK_TRAITS = 5
_SLOW = ("bfile", "background", "ld", "ld_matrix", "ld_scores")


def read(workspace: Workspace) -> Inputs:
    """What the files hold. Their traits are found first, since other choices refer to them."""
    survey = requests.reading(workspace, without=("traits", "background"))
    if workspace.surveyed != survey:
        workspace.all_traits, workspace.surveyed = (), None
        # Chosen traits may be readable where all are not. If not, the error comes again below.
        with suppress(InputError):
            workspace.all_traits = _read(survey).traits
        workspace.surveyed = survey
    return _read(requests.reading(workspace))


def analyse(workspace: Workspace, inputs: Inputs) -> Analysis:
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
    asked = workspace.remember("asked", questions, lambda: _with_questions(fitted, questions))
    named = workspace.remember("named", (asked, genes), lambda: _with_genes(asked, file, genes))
    if fdr == request.fdr:
        return named
    return workspace.remember("analysis", (named, fdr), lambda: workflow.with_fdr(named, fdr))


def _genes(file: Source | None, inputs: Inputs) -> workflow.CheckedGenes | None:
    if file is None:
        visitor.cancel(GENES)
        return None
    return visitor.compute(
        GENES,
        (file, inputs),
        lambda _: workflow.checked_genes(read_genes(file), inputs),
        label="Reading the genes",
    )


def _with_genes(
    analysis: Analysis, file: Source | None, genes: workflow.CheckedGenes | None
) -> Analysis:
    if genes is None:
        return analysis
    request = replace(analysis.request, genes=file)
    return workflow.named_by(replace(analysis, request=request), genes)


def _read(request: Request) -> Inputs:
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


def _load(request: Request, progress: Progress) -> Inputs:
    inputs = load(request, limits=costs.reader_limits(request.inputs), progress=progress)
    costs.check_inputs(inputs)
    return inputs


def _fit(request: Request, inputs: Inputs, progress: Progress) -> Analysis:
    costs.check_fit(request, inputs)
    return workflow.run(request, inputs, progress=progress)


def _with_questions(analysis: Analysis, questions: tuple[str, ...]) -> Analysis:
    result = analysis.result
    if not questions or result.answers is None:
        return analysis
    unasked = replace(result, notes=tuple(n for n in result.notes if n not in result.answers.notes))
    return replace(
        analysis,
        request=replace(analysis.request, question=questions),
        result=unasked.with_answers(answer_questions(unasked, questions)),
    )
