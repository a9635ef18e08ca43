"""Fine-mapping: a few causal variants in each region, from z-scores and LD."""
