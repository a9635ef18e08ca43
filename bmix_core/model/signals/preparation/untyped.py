"""Causal variants that cannot be used. Two of them may have one best tag, which then looks shared.

The z-scores cannot tell that from sharing, so it is taken out of what looks shared afterwards.
"""

import numpy as np

from bmix_core.common import Bools, Floats
from bmix_core.model.signals.defaults import DEFAULTS
from bmix_core.model.signals.draws import Draws

_MOST_LACKING = 0.9


def same_tag_odds(r: np.ndarray, z: Floats, is_usable: Bools, untyped: float) -> Floats:
    """Per candidate, of tagging two causes against one. Close proxies would tell them apart.

    Args:
        r: (candidates, usable variants)
        z: Of all variants. The strong ones show what share is usable here.
        untyped: The share of common variants that no study has.
    """
    strength = np.nan_to_num(z**2).max(axis=1)
    usable = (1 - untyped) * np.average(is_usable, weights=strength + 1e-9)
    lacking = min(1 - usable, _MOST_LACKING)
    return DEFAULTS.same_tag * lacking**2 / (1 - lacking) / np.maximum((r**4).sum(axis=1), 0.5)


def parted(draws: Draws, odds: Floats, rng: np.random.Generator) -> Draws:
    """With some shared signals as two: that of the lead trait, and that of the rest."""
    chance = (odds / (1 + odds))[draws.variant]
    chosen = np.flatnonzero(draws.is_shared & (rng.random(len(chance)) < chance))
    rest, lead = draws.effects.copy(), np.abs(draws.effects[chosen]).argmax(axis=1)
    alone = rest[chosen] * (np.arange(rest.shape[1]) == lead[:, None])
    rest[chosen] -= alone
    both = np.append(np.arange(len(rest)), chosen)
    return Draws(draws.n_draws, draws.draw[both], draws.variant[both], np.vstack([rest, alone]))
