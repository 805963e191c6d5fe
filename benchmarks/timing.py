"""The timer that the benchmarks share."""

import os
import time
from collections.abc import Callable
from math import inf
from typing import NamedTuple


class Duration(NamedTuple):
    wall_seconds: float
    cpu_seconds: float


def _get_cpu_seconds() -> float:
    """Return the CPU time of this process and of its finished subprocesses."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure_duration(function: Callable[[], object], repeats: int = 3, budget_seconds: float = inf) -> Duration:
    """Return the fastest of up to `repeats` calls of `function`. No call starts after `budget_seconds`."""
    durations: list[Duration] = []
    while len(durations) < repeats and sum(duration.wall_seconds for duration in durations) < budget_seconds:
        wall_start, cpu_start = time.perf_counter(), _get_cpu_seconds()
        function()
        durations.append(Duration(time.perf_counter() - wall_start, _get_cpu_seconds() - cpu_start))
    return min(durations)
