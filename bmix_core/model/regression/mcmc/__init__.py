"""The sampler for linked variants."""
