"""What a reader of the results should know, in plain sentences."""

import numpy as np
from scipy.special import ndtr

from bmix_core.common import Bools, Floats
from bmix_core.model.data.noise import to_correlation
from bmix_core.model.data.observations import Observations
from bmix_core.model.fitted import Model


def about_input(observations: Observations) -> list[str]:
    notes = []
    if observations.n_invalid:
        notes.append(
            f"{observations.n_invalid:,} cells were treated as missing: their standard error is "
            "zero, negative or not finite, their effect is infinite, or they only mark a gap."
        )
    if observations.set_aside is not None:
        counts = zip(observations.traits, observations.set_aside.sum(axis=0), strict=True)
        listed = ", ".join(f"{count:,} for {trait}" for trait, count in counts if count)
        notes.append(
            "The statistics of rare variants have the tails of small counts, so their standard "
            "errors were widened to give the P of a saddlepoint test. "
            f"Results with too few carriers even for that were set aside: {listed or 'none'}."
        )
    return notes


def threshold(z: float) -> str:
    return f"|z| = {z:.2f} (P = {2 * ndtr(-z):.1g})"


def about_cuts(traits: tuple[str, ...], cuts: Floats) -> str:
    pairs = zip(traits, cuts, strict=True)
    listed = ", ".join(f"{trait} at {threshold(cut)}" for trait, cut in pairs if cut)
    return f"The input was cut by significance, and the weights allow for it: {listed}."


def about_crowding(weights: Floats) -> str:
    return (
        f"{(weights < 1).sum():,} variants lie in regions crowded with strong signals, as long "
        "LD produces. They count less in learning the model, and are all still scored."
    )


def about_model(model: Model, gain_over_null: float = np.nan) -> list[str]:
    notes = []
    if model.method == "joint":
        notes.append(
            "The model comes from a joint fit. Here its prior is applied to one variant at a time, "
            "so the results are weaker than that fit's, and mean association only."
        )
    if model.hits_only:
        notes.append(
            "The model was fitted to variants selected for significance, so its weights describe "
            "these variants only, not the genome, and error rates for the weakest are optimistic."
        )
    notes += _about_noise(model)
    # Each trait's own patterns gain a little by chance. Estimated inflation may be signal itself.
    may_hide_signal = model.noise.inflation_origin == "estimated" and (model.inflation > 1).any()
    if gain_over_null < 4 + 0.5 * len(model.traits) and not may_hide_signal:
        notes.append(
            "The data hold no detectable signal: the mixture fits about as well as no effects at "
            f"all (it gains {max(gain_over_null, 0):.1f} log-likelihood units)."
        )
    if model.contrast is not None and model.contrast.against_mean:
        notes.append(
            "Deviations from the mean sum to zero, so any effect shows in at least two of them: "
            "read each one's lfsr rather than the pleiotropy columns."
        )
    return notes


def _about_noise(model: Model) -> list[str]:
    noise, notes = model.noise, []

    def listed(values: Floats, which: Bools) -> str:
        return ", ".join(f"{model.traits[r]} {values[r]:.2f}" for r in np.flatnonzero(which))

    if (inflated := noise.inflation > 1).any():
        notes.append(
            "The statistics are inflated, and the model allows for it: "
            f"{listed(noise.inflation, inflated)}."
        )
        if noise.unbounded is not None:
            notes[-1] += (
                " That is the most that confounding plausibly gives, and the data ask for more "
                f"({listed(noise.unbounded, noise.unbounded > noise.inflation + 0.005)}). The rest "
                "is read as many small effects; an LD panel or LD scores settle which it is."
            )
        elif noise.inflation_origin == "estimated":
            notes[-1] += (
                " Many small effects look the same; an LD panel or LD scores tell the two apart."
            )
    # An intercept a little below 1 is chance.
    if (deflated := noise.inflation < 0.95).any():
        notes.append(
            "The standard errors are too large, and the model allows for it. The variance of a "
            f"null z-score is {listed(noise.inflation, deflated)}."
        )
    if noise.strata is not None:
        covariances = noise.strata.covariances
        spans = {"inflation": covariances.diagonal(axis1=1, axis2=2)}
        if len(model.traits) > 1:
            pairs = np.triu_indices(len(model.traits), 1)
            spans["null correlation"] = np.array([to_correlation(c)[pairs] for c in covariances])
        widest = {name: x[:, np.ptp(x, axis=0).argmax()] for name, x in spans.items()}
        ranges = ", ".join(f"{name} {x.min():.2f} to {x.max():.2f}" for name, x in widest.items())
        notes.append(
            f"The noise varies with sample size or precision, so each of {len(covariances)} groups "
            f"of variants has its own: {ranges}."
        )
    return notes
