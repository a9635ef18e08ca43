"""The one cache that visitors share. It holds simulations only, never anything uploaded."""

import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakValueDictionary

from bmix_core.ui.server import limits


def size_in_bytes(value: object) -> int:
    """The memory behind `value`. Arrays are counted where they lie, not copied."""
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


class BoundedCache:
    """Drops the least recently used values to stay within a budget of bytes.

    Keys are compared in full and values are shared, not copied. Streamlit's own caches offer
    either a byte budget or shared values, but not both.
    """

    def __init__(self, budget: Callable[[], int]) -> None:
        self._budget = budget
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self.bytes_held = 0

    def get(self, key: Hashable) -> Any | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Callers who want the same value at once wait for one computation."""
        with self._lock:
            turn = self._turns.setdefault(key, threading.Lock())
        with turn:
            if (value := self.get(key)) is None:
                value = compute()
                self._keep(key, value, size_in_bytes(value))
        return value

    def _keep(self, key: Hashable, value: object, size: int) -> None:
        with self._lock:
            if key in self._entries or size > self._budget():
                return
            self._entries[key] = (value, size)
            self.bytes_held += size
            while self.bytes_held > self._budget():
                _, (_, freed) = self._entries.popitem(last=False)
                self.bytes_held -= freed


simulations = BoundedCache(lambda: limits.current().cache_mib * limits.MIB)
