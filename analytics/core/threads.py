"""Parallel execution. Kernels release the GIL, so threads are enough; numba's own pool is unsafe with several users."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import cast

_is_nested: ContextVar[bool] = ContextVar("nested", default=False)


def get_thread_count() -> int:
    """Return `PONKAN_THREADS` or the number of usable cores; 1 inside `map_in_parallel`, which already uses them."""
    return 1 if _is_nested.get() else max(1, int(os.environ.get("PONKAN_THREADS") or os.process_cpu_count() or 1))


def map_in_parallel[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function(item)` for each of `items`, in order. The workers inherit the caller's context variables."""
    items = list(items)
    worker_count = min(get_thread_count(), len(items))
    if worker_count <= 1:
        return [function(item) for item in items]
    context = copy_context()
    context.run(_is_nested.set, True)
    with ThreadPoolExecutor(worker_count) as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), items))


def call_in_parallel[First, Second](first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """Return the results of both functions, which run as in `map_in_parallel`."""
    return cast(tuple[First, Second], tuple(map_in_parallel(lambda function: function(), (first, second))))


def prefetch_items[Item](items: Generator[Item]) -> Generator[Item]:
    """Yield `items`, computing the next on another thread, with the caller's context variables, while one is in use."""
    if get_thread_count() == 1:
        yield from items
        return
    context = copy_context()
    try:
        with ThreadPoolExecutor(1) as pool, suppress(StopIteration):
            pending = pool.submit(context.run, next, items)
            while True:
                item, pending = pending.result(), pool.submit(context.run, next, items)
                yield item
    finally:
        context.run(items.close)
