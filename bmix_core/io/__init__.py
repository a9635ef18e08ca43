"""Files in and out: association formats, allele alignment, genotypes and results."""
