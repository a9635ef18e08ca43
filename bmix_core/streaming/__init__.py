"""Scoring more variants than fit in memory, on one machine or a cluster."""
