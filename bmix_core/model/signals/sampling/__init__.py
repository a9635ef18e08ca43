"""The Markov chains over one region's signals. Importing them loads Numba."""
