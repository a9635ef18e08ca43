# Runs mashr on the matrices in a folder and writes its answers there. See mashr_peer.py.
suppressMessages(library(mashr))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
n_traits <- as.integer(arguments[2])

read_values <- function(name) readBin(name, "double", file.size(name) / 8)
read_matrix <- function(name) matrix(read_values(name), ncol = n_traits, byrow = TRUE)
write_values <- function(values, name) writeBin(as.vector(t(values)), name)

beta <- read_matrix("beta")
se <- read_matrix("se")
beta[is.nan(beta)] <- NA
se[is.nan(se)] <- NA

given_prior <- function() {
  stacked <- read_matrix("patterns")
  patterns <- lapply(seq(1, nrow(stacked), n_traits), function(i) stacked[i:(i + n_traits - 1), ])
  names(patterns) <- paste0("pattern", seq_along(patterns))
  data <- mash_set_data(beta, se, V = read_matrix("null_correlation"))
  mash(data, patterns, grid = read_values("scales"), normalizeU = FALSE, verbose = FALSE)
}

documented_workflow <- function() {
  data <- mash_set_data(beta, se)
  data <- mash_update_data(data, V = estimate_null_correlation_simple(data))
  patterns <- cov_canonical(data)
  strong <- get_significant_results(mash_1by1(data), 0.05)
  if (length(strong) > n_traits) {
    components <- cov_pca(data, min(5, n_traits), strong)
    patterns <- c(patterns, cov_ed(data, components, strong))
  }
  mash(data, patterns, verbose = FALSE)
}

run <- if (file.exists("patterns")) given_prior else documented_workflow
seconds <- system.time(result <- run())[["elapsed"]]
write_values(get_pm(result), "mean")
write_values(get_lfsr(result), "lfsr")
write_values(c(seconds, get_loglik(result), get_fitted_g(result)$pi[1]), "summary")
