"""Pearson's chi-square test of a count table, for kernels, which cannot call SciPy."""

import numpy as np

from ...core.arrays import Floats
from ...jit.decorators import jit_inner

MIN_P_VALUE = 1e-300


def to_p_values(log_p_values: Floats) -> Floats:
    """Return `exp(log_p_values)` for display, clipped to [MIN_P_VALUE, 1]."""
    return np.maximum(np.exp(np.minimum(log_p_values, 0)), MIN_P_VALUE)


@jit_inner
def sum_entry(counts: Floats, entry: int) -> float:
    weight = 0.0
    for label in range(counts.shape[1]):
        weight += counts[entry, label]
    return weight


@jit_inner
def compute_chi_square(counts: Floats, class_totals: Floats) -> tuple[float, float]:
    """Return the statistic and degrees of freedom of `counts`, ignoring empty entries and classes.

    `class_totals` is a scratch buffer with one element per class.
    """
    total_weight, class_count, entry_count, statistic = 0.0, 0, 0, 0.0
    for label in range(counts.shape[1]):
        class_totals[label] = 0
        for entry in range(len(counts)):
            class_totals[label] += counts[entry, label]
        total_weight += class_totals[label]
        class_count += class_totals[label] > 0
    for entry in range(len(counts)):
        weight = sum_entry(counts, entry)
        entry_count += weight > 0
        for label in range(counts.shape[1]):
            expected = weight * class_totals[label] / total_weight
            if expected > 0:
                statistic += (counts[entry, label] - expected) ** 2 / expected
    return statistic, (entry_count - 1.0) * (class_count - 1.0)
