"""What each figure and table means. Plain text, for the report and the dashboard alike."""

EVIDENCE = (
    "z is each trait's own evidence, before any borrowing. The lfsr (local false sign rate) "
    "is the chance, given all traits, that the effect is zero or has the other sign. A trait whose "
    "lfsr is small while its z is weak owes its call to the other traits."
)
LOCI = (
    "Loci that affect two or more traits, through whichever variants; q locus counts errors over "
    "loci. Those surest to have a shared signal come first, and q shared is that signal's."
)
ONE_TRAIT_LOCI = "Loci that affect the trait; q locus counts errors over loci."
ONE_SIGNAL = "Where one signal per trait is assumed, a second may have been missed."
REGIONAL = (
    "Each trait's P values, with a ring on the variants of each credible set that affects it. "
    "With LD, colour shows r² with the lead variant."
)
Z_AGAINST_Z = "One shared variant draws the points along one line. Separate ones draw two arms."
MOLECULAR_TRAITS = (
    "One line for each gene or other molecular trait. Its q-value allows for the number of "
    "variants tested."
)
COLOCALISED = "q shared is for having the same causal variant as that trait."
EACH_TRAIT = (
    "The calls for each trait, each column at the false discovery rate. “Only” also needs the "
    "other traits to show that they have no effect large enough to tell, so “not called for "
    "another” is not enough."
)
GENETIC_CORRELATION = (
    "How the traits' effects move together over all variants, with the standard error in "
    "brackets. A pair is blank if either heritability is too uncertain."
)
HERITABILITY = (
    "The share of each trait's variance that the input's chromosomes explain. For a disease it is "
    "on the observed scale."
)
SHARING = (
    "Of the variants with an estimate in both traits and an established sign in either, the share "
    "expected to affect both in the same direction. An effect that is probably zero counts as not "
    "shared. By size also asks that the effects lie within a factor of two, which needs comparable "
    "units. Hover for counts and 95% intervals."
)
AFFECTED = "Variants by the number of traits in which the sign of their effect is established."
GROUPS = (
    "The share of variants that the model puts in each group. Intervals are at 95% and allow for "
    "LD where the variants have positions."
)
PATTERNS = (
    "The heaviest patterns that span several traits, as covariances scaled to a largest value of "
    "1. Blue effects move together and orange ones oppose each other; a pale row is a trait that "
    "the pattern hardly affects."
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
    "Inflation is the variance that the model gives to the z-score of a null variant, on average. "
    "Genomic control λ comes from the median statistic, so real effects raise it too; it is not "
    "used."
)
NULL_CORRELATION = (
    "How the traits' errors move together at variants without effect, as overlapping samples "
    "cause. The model allows for it, so it is not mistaken for pleiotropy. Where it varies by "
    "variant, this is the average."
)
SIGNALS = "A signal is one causal variant. Its credible set aims to hold it with 95% probability."
SHARED_SIGNALS = (
    "Shared is the chance that it affects two or more traits, and q shared the smallest false "
    "discovery rate at which it is called so. Separate is the chance that a linked variant "
    "affects the other trait instead."
)
