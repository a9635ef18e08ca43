"""The mixture for all genotypes at once, by message passing or Gibbs sampling."""
