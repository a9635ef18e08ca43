"""Patterns that no data can tell apart, as when the per-trait method drops their correlations."""

from bmix_core.model.result import Result


def twins(result: Result) -> list[tuple[str, ...]]:
    """For each of `pattern_names`, all the patterns with its covariance, itself included."""
    # Adding zero turns -0.0 into 0.0, whose bytes differ.
    shapes = {name: (u + 0.0).tobytes() for name, u in result.model.prior.patterns.items()}
    keys = {name: shapes.get(name, name) for name in result.pattern_names}
    return [tuple(name for name in keys if keys[name] == key) for key in keys.values()]
