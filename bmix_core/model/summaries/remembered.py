"""Several figures and tables need the same sums over all of a result's variants."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

from bmix_core.model.result import Result


def once[Value](compute: Callable[[Result], Value]) -> Callable[[Result], Value]:
    """The answer is kept for as long as the result."""
    known: WeakKeyDictionary[Result, Value] = WeakKeyDictionary()

    @wraps(compute)
    def remembered(result: Result) -> Value:
        if result not in known:
            known[result] = compute(result)
        return known[result]

    return remembered
