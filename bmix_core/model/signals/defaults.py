"""Every constant that shapes the prior on signals. docs/loci.md has its formula."""

from typing import NamedTuple


class SignalDefaults(NamedTuple):
    """Sizes are in standard errors. A `_count` is the signals that a default counts as."""

    sizes: tuple[float, ...] = (
        3, 3.5, 4, 4.5, 5.2, 6, 7, 8.5, 10, 12.5, 16, 22, 32, 50, 100, 300, 1e3, 1e5,
    )  # fmt: skip
    """The intervals of a signal's largest effect."""
    size_tail: float = 1.5
    """The chance of exceeding a size s falls as (s + the smallest size) to minus this power."""
    size_count: float = 10
    trait_size_count: float = 40
    """How firmly one trait's sizes lean on those of all."""
    floor: float = 2.0
    """The smallest of its other effects. The data could not say how often tinier ones occur."""
    ratio_bins: int = 6
    ratio_count: float = 12

    shared: float = 0.2
    """The share of signals with several traits; k further ones are 1/k as likely as one."""
    shared_count: float = 5
    lead_count: float = 20
    """How firmly the traits that lead wide signals lean on those that lead any."""
    even_count: float = 2
    """For each lead trait, each sign, and for and against each further trait."""

    further: float = 0.5
    """The chance that a region holds yet another signal."""
    number_count: float = 4
    largest_odds: float = 3.0
    """That a region holds any."""

    link_r2: tuple[float, float] = (0.15, 0.8)
    """From these on, two variants are loosely and tightly linked."""
    linked: float = 1.5
    """How much likelier than by chance separate signals are linked, loosely and tightly alike."""
    link_count: float = 1
    tight_share: float = 0.2
    """The least weight of tight links, of that of loose ones: untidy input blurs the two."""
    layout_count: float = 3
    """How firmly regions with one number of signals lean on the links of all regions."""
    further_pair: float = 0.3
    """The share of its log weight that a linked pair keeps beside another."""
    untyped: float = 0.4
    """The share of causal variants that are taken to be untyped where no LD can vouch for a tag."""
    same_tag: float = 0.3
    """Times u²/(1 - u), the odds that a lone tag is of two causes, if a share u is unusable."""


DEFAULTS = SignalDefaults()
