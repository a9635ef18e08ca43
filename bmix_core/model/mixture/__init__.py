"""The mixture, one variant at a time."""
