"""Turning posteriors into calls with a controlled false discovery rate."""

import numpy as np

from bmix_core.common import Floats


def q_values(local_errors: Floats) -> Floats:
    """The running mean of the sorted errors. Tied variants are called together."""
    order = np.argsort(local_errors)
    ranked = local_errors[order]
    running = np.cumsum(ranked)
    running /= np.arange(1, len(ranked) + 1)
    running[:-1][ranked[:-1] == ranked[1:]] = np.inf
    np.minimum.accumulate(running[::-1], out=running[::-1])
    ranked[order] = np.clip(running, 0, 1, out=running)
    return ranked


def two_sign_error(lfsr: Floats) -> Floats:
    """A bound on the chance that either of a variant's two surest signs is wrong."""
    if lfsr.shape[1] < 2:
        return np.ones(len(lfsr))
    smallest = lfsr if lfsr.shape[1] == 2 else np.partition(lfsr, 1, axis=1)
    return np.minimum(smallest[:, 0] + smallest[:, 1], 1)
