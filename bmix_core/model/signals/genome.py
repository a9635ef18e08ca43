"""Fine-mapping every region of a genome under a prior that is learned from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bmix_core.cluster import Mapper
from bmix_core.common import Floats, Ints, Progress, no_progress
from bmix_core.model.fine_mapping import FineMapping
from bmix_core.model.ld.correlations import Ld, MatrixLd
from bmix_core.model.signals.learning import learn_prior
from bmix_core.model.signals.preparation.polygenic import Background
from bmix_core.model.signals.preparation.region import Region, prepare
from bmix_core.model.signals.preparation.untyped import parted
from bmix_core.model.signals.prior import SignalPrior
from bmix_core.model.signals.sampling.sampler import sample
from bmix_core.model.signals.summary import summarise
from bmix_core.parallel import blocks, parallel_map

# These bound the memory: the regions that the prior is learned from, and those held at a time.
_LEARNING = 500  # of each kind
_SUGGESTIVE_Z = 4.0
_LEARNING_BYTES = 3 * 2**27
_BATCH = 48
# The Monte Carlo error that is aimed at: few regions leave time for a smaller one.
_TOLERANCES = (0.008, 0.025)
_TOLERANCE_OF_ONE = 0.003


@dataclass(frozen=True, eq=False)
class ZScores:
    """`z` and `n` are (variants, traits), NaN where missing. `noise` is a null z's covariance."""

    z: Floats
    n: np.ndarray | None
    noise: Floats
    ld: Ld | None
    noise_of: Callable[[Ints], Floats] | None = None
    background: Background | None = None
    frequency: np.ndarray | None = None
    pos: np.ndarray | None = None
    untyped: float = 0.0

    def peaks(self, regions: Sequence[Ints]) -> Floats:
        """The largest |z| of each region and trait; 0 if it has none."""
        return np.array([np.fmax.reduce(np.abs(self.z[rows]), initial=0) for rows in regions])

    def region(self, rows: Ints) -> Region:
        n, frequency, pos = (
            x if x is None else x[rows] for x in (self.n, self.frequency, self.pos)
        )
        noise = self.noise
        if self.noise_of:  # where it varies, that of the variants which decide the answer
            strength = np.nan_to_num(self.z[rows] ** 2).sum(axis=1)
            noise = self.noise_of(rows[strength >= strength.max() / 2])
        return prepare(
            rows,
            self.z[rows],
            n,
            noise,
            self.ld and self.ld.take(rows),
            self.background,
            frequency,
            pos,
            self.untyped,
        )


def fit_regions(
    study: ZScores,
    regions: Sequence[Ints],
    peaks: Floats,
    *,
    n_loci: float | None = None,
    progress: Progress = no_progress,
    mapper: Mapper = parallel_map,
) -> tuple[list[FineMapping], SignalPrior]:
    """Learn the prior, then fine-map each region. `peaks` is from `ZScores.peaks`.

    `n_loci` is how many places of the genome they stand for, if several genes can have one.
    """
    ready, weights = _to_learn_from(study, regions, peaks, progress)
    prior, others = learn_prior(
        list(ready.values()),
        weights,
        len(study.z),
        (n_loci or len(regions)) / len(regions),
        progress,
    )
    own = dict(zip(ready, others, strict=True))
    tolerance = float(np.clip(_TOLERANCE_OF_ONE * np.sqrt(len(regions)), *_TOLERANCES))

    def task(index: int) -> tuple[Region, SignalPrior, float]:
        region = ready.pop(index, None) or study.region(regions[index])
        return region, own.get(index, prior), tolerance

    answers: list[FineMapping] = []
    for batch in blocks(len(regions), _BATCH):
        progress("Fine-mapping regions", batch.start / len(regions))
        tasks = parallel_map(task, range(batch.start, batch.stop))
        answers += mapper(_map_region, tasks)
    return answers, prior


def _to_learn_from(
    study: ZScores, regions: Sequence[Ints], peaks: Floats, progress: Progress
) -> tuple[dict[int, Region], Floats]:
    """Some regions by their places, in order, and how many each stands for.

    Those that can tell of sharing are favoured: among the genes of a QTL study they are few.
    """
    kind = (np.count_nonzero(peaks > _SUGGESTIVE_Z, axis=1) >= 2).astype(int)
    order = np.random.default_rng(0).permutation(len(regions))
    rank = np.where(kind[order], kind[order].cumsum(), (1 - kind[order]).cumsum())
    # The two kinds take turns, in case the memory runs out first.
    chosen = order[np.argsort(rank, kind="stable")[: (rank <= _LEARNING).sum()]].tolist()
    n_bytes = 0
    ready: dict[int, Region] = {}
    for batch in blocks(len(chosen), _BATCH):
        progress("Preparing regions", batch.start / len(chosen))
        prepared = parallel_map(lambda index: study.region(regions[index]), chosen[batch])
        ready |= zip(chosen[batch], prepared, strict=True)
        n_bytes += sum(region.n_bytes for region in prepared)
        if n_bytes > _LEARNING_BYTES:
            break
    own = kind[sorted(ready)]
    return dict(sorted(ready.items())), np.bincount(kind)[own] / np.bincount(own)[own]


def _map_region(task: tuple[Region, SignalPrior, float]) -> FineMapping:
    region = task[0]
    draws, error = sample(*task)
    ld = None if region.ld is None else MatrixLd(region.ld, np.inf)
    rows, places = region.rows, None
    rng = np.random.default_rng(int(rows[0]))
    draws = replace(draws, effects=(draws.effects * region.units).astype(np.float32))
    draws = parted(draws, region.same_tag, rng)
    if region.absent:
        rows, places = np.append(rows, region.absent.rows), region.absent.places(draws, rng)
    found = summarise(draws, rows, ld, region.one_signal, places)
    return replace(found, set_aside=region.set_aside, error=error)
