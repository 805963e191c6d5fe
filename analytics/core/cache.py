"""A cache of a few results per step."""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Protocol
from weakref import WeakSet

from .memory_budget import measure_bytes

_MISSING = sentinel("_MISSING")


class ResultHolder(Protocol):
    def get_results(self) -> dict[str, object]:
        """Return the attributes that hold results and are computed again if deleted, by name."""


class StepCache:
    """Keys are compared by equality. Two threads that request the same result compute it once."""

    def __init__(self) -> None:
        self._entries: dict[str, list[tuple[object, Any]]] = {}  # per step: (key, result), newest first
        self._locks: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)
        self._byte_count: int | None = None  # None: not measured since the last change
        self._running_steps: list[str] = []
        self.holders: WeakSet[ResultHolder] = WeakSet()  # the objects that also keep results, as attributes

    @property
    def is_computing(self) -> bool:
        return bool(self._running_steps)

    def measure_bytes(self) -> int:
        if self._byte_count is None:
            self._byte_count = measure_bytes([self._entries, *(holder.get_results() for holder in self.holders)])
        return self._byte_count

    def clear(self) -> None:
        self._entries, self._byte_count = {}, None
        for holder in self.holders:
            for name in holder.get_results():
                vars(holder).pop(name, None)

    def _find_result(self, step: str, key: object) -> Any:
        return next((result for entry_key, result in self._entries.get(step, ()) if entry_key == key), _MISSING)

    def contains(self, step: str, key: object) -> bool:
        return self._find_result(step, key) is not _MISSING

    def get[Result](self, step: str, key: object, compute: Callable[[], Result], capacity: int = 1) -> Result:
        """Return the result of `step` for `key`, from `compute` on a miss. `step` keeps `capacity` results."""
        result = self._find_result(step, key)
        return self.handle_miss(step, key, compute, capacity) if result is _MISSING else result

    def handle_miss[Result](self, step: str, key: object, compute: Callable[[], Result], capacity: int, /) -> Result:
        """Handle a cache miss. The dashboard overrides this to show progress."""
        with self._locks[step]:
            result = self._find_result(step, key)
            if result is _MISSING:
                # Evict first, so that two large results are never in memory at once.
                self._entries[step] = self._entries.get(step, [])[: capacity - 1]
                self._running_steps.append(step)
                try:
                    result = compute()
                finally:
                    self._running_steps.remove(step)
                self._entries[step], self._byte_count = [(key, result), *self._entries.get(step, ())], None
            return result
