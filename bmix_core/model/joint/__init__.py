"""The joint method: all variants in one regression."""
