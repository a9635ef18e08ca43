"""From one region's z-scores and LD, however untidy, to what the sampler reads."""
