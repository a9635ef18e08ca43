"""Simulated studies, and scoring a fit against their known truth."""
