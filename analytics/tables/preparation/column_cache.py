"""Reuse of prepared columns and formula results from one preparation of a table to the next."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any


class ColumnCache:
    """Holds the results that the latest successful preparation used, so its size is that of one prepared table."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._used: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Return the result for `key`, from `compute` on a miss. Call it within `evict_unused`."""
        if key not in self._used:
            self._used[key] = self._results[key] if key in self._results else compute()
        return self._used[key]

    @contextmanager
    def evict_unused(self) -> Iterator[None]:
        """After the block, unless it raises, keep only the results that it requested."""
        with self._lock:
            try:
                yield
                self._results = self._used
            finally:
                self._used = {}
