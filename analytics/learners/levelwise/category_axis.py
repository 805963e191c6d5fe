"""Numeric scores for unordered categories, so that they can be split at a threshold."""

import numpy as np

from ...core.arrays import Floats, Indices
from ...jit.decorators import jit_inner
from .count_tables import SUM, WEIGHT

MAX_ITERATIONS = 60


@jit_inner
def compute_category_scores(counts: Floats, class_factors: Floats, smoothing: float) -> Floats:
    """Return each entry's score on the first canonical variate of `counts` [entries, classes], by power iteration.

    With two classes the score is linear in the entry's class rate. `class_factors` weights the classes. `smoothing` is
    a pseudo-count that shrinks the score of a small entry toward the mean.
    """
    entry_count, class_count = counts.shape
    scores, class_scores = np.zeros(entry_count), np.zeros(class_count)
    class_totals, next_scores = np.zeros(class_count), np.zeros(class_count)
    total_weight = 0.0
    for entry in range(entry_count):
        for label in range(class_count):
            class_totals[label] += counts[entry, label] * class_factors[label]
            total_weight += counts[entry, label] * class_factors[label]
    for label in range(class_count):
        # An asymmetric start vector, so that no symmetry of the table cancels it.
        next_scores[label] = class_totals[label] * np.log(label + 1.0)
    for _iteration in range(MAX_ITERATIONS if class_count > 2 else 1):
        mean, variance, change = 0.0, 0.0, 0.0
        for label in range(class_count):
            mean += next_scores[label] / total_weight
        for label in range(class_count):
            next_scores[label] = next_scores[label] / class_totals[label] - mean if class_totals[label] > 0 else 0.0
            variance += class_totals[label] * next_scores[label] ** 2 / total_weight
        if not variance > 1e-24:
            break
        for label in range(class_count):
            change += abs(next_scores[label] / np.sqrt(variance) - class_scores[label])
            class_scores[label], next_scores[label] = next_scores[label] / np.sqrt(variance), 0.0
        if change < 1e-7:
            break
        for entry in range(entry_count):
            weighted_sum, size = 0.0, smoothing
            for label in range(class_count):
                weighted_sum += counts[entry, label] * class_factors[label] * class_scores[label]
                size += counts[entry, label] * class_factors[label]
            scores[entry] = np.rint(weighted_sum / size * 1e12) / 1e12  # equal rates must tie exactly
            for label in range(class_count):
                next_scores[label] += counts[entry, label] * class_factors[label] * scores[entry]
    return scores


@jit_inner
def compute_category_means(sums: Floats, smoothing: float) -> Floats:
    """Return each entry's mean in a numeric target's table, shrunk toward 0 by the pseudo-count `smoothing`."""
    means = np.empty(len(sums))
    for entry in range(len(sums)):
        means[entry] = np.rint(sums[entry, SUM] / (sums[entry, WEIGHT] + smoothing) * 1e12) / 1e12  # as above
    return means


@jit_inner
def sort_indices(scores: Floats, order: Indices) -> None:
    """Fill `order` with the stable argsort of `scores`. It is a Shell sort: NumPy's takes seconds to compile."""
    for position in range(len(scores)):
        order[position] = position
    gap = len(scores)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for position in range(gap, len(scores)):
            item, insert_at = order[position], position
            while insert_at >= gap:
                other = order[insert_at - gap]
                if scores[other] < scores[item] or (scores[other] == scores[item] and other < item):
                    break
                order[insert_at] = other
                insert_at -= gap
            order[insert_at] = item
