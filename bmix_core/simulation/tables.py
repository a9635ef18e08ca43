"""Fits of simulated studies beside their truth, as the commands write them and pages offer them."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from bmix_core.model.result import Result
from bmix_core.model.summaries.ties import twins
from bmix_core.simulation.scoring import Score
from bmix_core.simulation.study import Study


def variant_table(study: Study, result: Result) -> pl.DataFrame:
    """The columns of `variants.tsv`, then the truth. Tied patterns are written as `M3|M4`."""
    code = dict(zip(result.pattern_names, result.pattern_codes, strict=True))
    codes = np.array(["|".join(map(code.__getitem__, names)) for names in twins(result)])
    return pl.DataFrame(
        {
            "variant": study.variants,
            **result.columns(best_pattern=codes[result.best_pattern_index]),
            "true_pattern": [f"M{pattern}" for pattern in study.pattern],
            **{f"true_{trait}": study.effects[:, i] for i, trait in enumerate(study.traits)},
        }
    )


def score_table(scores: Mapping[str, Score]) -> pl.DataFrame:
    """One row per method."""
    return pl.DataFrame(
        {
            "method": method,
            "calls": score.discovered.n_called,
            "true_calls": score.discovered.true_positive,
            "pleiotropic": score.discovered.n_pleiotropic,
            "false_share": score.discovered.false_discovery_proportion,
            "misclassified": score.classified.misclassified,
            "effect_rmse": score.effect_rmse,
            "weight_error": score.weight_error,
        }
        for method, score in scores.items()
    )
