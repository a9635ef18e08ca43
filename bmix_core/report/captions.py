"""What each figure and table means. Plain text, for the report and the dashboard alike."""

ASSOCIATION = (
    "A call means “associated with”, not “causes”: two linked variants that affect one trait each "
    "look the same here as one variant that affects both."
)
EVIDENCE = (
    "z is each trait's own evidence, before any borrowing. The lfsr (local false sign rate) "
    "is the chance, given all traits, that the effect is zero or has the other sign. A trait whose "
    "lfsr is small while its z is weak owes its call to the other traits."
)
MANHATTAN = "The Bayes factor weighs any effect, on one trait or several, against none."
SHARING = (
    "For each pair of traits, take the variants with lfsr below 0.05 in either. By sign is the "
    "share whose posterior effects point the same way. By size also asks that they lie within a "
    "factor of two, which means something only if the traits have comparable units. "
    "A blank pair has no such variants."
)
AFFECTED = "Variants by the number of traits in which the sign of their effect is established."
GROUPS = (
    "The share of variants that the model puts in each group. Intervals are at 95% and treat "
    "variants as independent, so LD makes them too narrow."
)
PATTERNS = (
    "The heaviest patterns that span several traits, as covariances scaled to a largest value of "
    "1. Blue effects move together and orange ones oppose each other; a pale row is a trait that "
    "the pattern hardly touches."
)
QQ = (
    "Each trait's P values against those of chance alone. Real effects lift the right-hand end; "
    "a curve that leaves the line from the start points to inflation or to very many small effects."
)
FIT_CHECK = (
    "Each trait's statistics against those that the fitted model predicts. A good fit follows the "
    "line; the last few points scatter by chance."
)
JOINT_FIT_CHECK = (
    "These are one-at-a-time statistics. LD spreads each effect over its neighbours, so they can "
    "lie above the line even when the joint fit is right."
)
NOISE = (
    "Inflation is the variance that the model gives to the z-score of a variant without effect. "
    "Genomic control λ comes from the median statistic, so real effects raise it too; it is not "
    "used."
)
NULL_CORRELATION = (
    "How the traits' errors move together at variants without effect, as overlapping samples "
    "cause. The model allows for it, so it is not mistaken for pleiotropy."
)
CREDIBLE_SETS = (
    "A credible set holds a variant with an effect, with 95% probability. Shared is the chance "
    "that a single variant there affects several traits; separate, that neighbours affect one each."
)
