"""One limit on the memory that several caches hold together."""

import gc
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np
lazy import pyarrow as pa

_MAX_MEASURED_OBJECTS = 100_000  # the search is breadth first, and large arrays are near the top


def measure_bytes(root: object) -> int:
    """Estimate the memory that `root` refers to. An array that several objects share is counted once."""
    total, seen, pending = 0, set[int](), deque([root])
    while pending and len(seen) < _MAX_MEASURED_OBJECTS:
        if id(item := pending.popleft()) in seen or isinstance(item, type | ModuleType | BuiltinFunctionType):
            continue
        seen.add(id(item))
        if isinstance(item, np.ndarray):
            if isinstance(item.base, np.ndarray):
                pending.append(item.base)
            else:
                total += item.nbytes
        elif isinstance(item, pa.Array | pa.ChunkedArray | pa.Table):
            total += item.get_total_buffer_size()
        elif isinstance(item, FunctionType):
            pending.extend(item.__closure__ or ())  # and not its module's globals
        else:
            total += sys.getsizeof(item) if isinstance(item, str | bytes | list | dict) else type(item).__basicsize__
            pending.extend(gc.get_referents(item))
    return total


def _return_free_memory() -> None:
    """Collect reference cycles, and make the allocators return their free pages to the operating system."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()  # malloc, which NumPy uses


class Cache(Protocol):
    @property
    def is_computing(self) -> bool:
        """Whether a result is being computed, as by a job that outlives a `use_cache` block."""

    def measure_bytes(self) -> int:
        """Return the estimated bytes of the cached results. It is quick if they have not changed."""

    def clear(self) -> None:
        """Drop the cached results. It is called from another thread."""


@dataclass
class _Usage:
    user_count: int = 0
    start_time: float = 0  # of the latest use
    byte_count: int = 0


class MemoryBudget:
    """Clears the least recently used caches that are idle, while all of them exceed `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._usages: WeakKeyDictionary[Cache, _Usage] = WeakKeyDictionary()  # least recently used first
        self._lock = threading.Lock()

    @contextmanager
    def use_cache(self, cache: Cache) -> Iterator[None]:
        """Protect `cache` within the block. Afterwards, enforce the budget on the others."""
        with self._lock:
            usage = self._usages[cache] = self._usages.pop(cache, _Usage())
            usage.user_count, usage.start_time = usage.user_count + 1, time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                has_cleared = self._clear_excess(cache)
                usage.user_count -= 1
            if has_cleared:
                _return_free_memory()

    def expire_cache(self, cache: Cache, delay_seconds: float) -> None:
        """Wait `delay_seconds`, and until `cache` is idle. Then clear it, unless a new use has started."""
        start_time = time.monotonic()
        while True:
            time.sleep(delay_seconds)
            with self._lock:
                if (usage := self._usages.get(cache)) is None or usage.start_time > start_time:
                    return
                if self._clear_if_idle(cache):
                    break
        _return_free_memory()

    def _clear_if_idle(self, cache: Cache) -> bool:
        if self._usages[cache].user_count or cache.is_computing:
            return False
        del self._usages[cache]
        cache.clear()
        return True

    def _clear_excess(self, current: Cache) -> bool:
        """Return whether any cache was cleared. One in use elsewhere counts with its last measured size."""
        if len(usages := list(self._usages.items())) < 2:
            return False
        for cache, usage in usages:
            if cache is current or not usage.user_count:
                usage.byte_count = cache.measure_bytes()
        excess, has_cleared = sum(usage.byte_count for _cache, usage in usages) - self.max_bytes, False
        for cache, usage in usages:
            if excess > 0 and self._clear_if_idle(cache):
                excess, has_cleared = excess - usage.byte_count, True
        return has_cleared
