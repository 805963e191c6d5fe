"""The rows on which terms are searched for."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices

MAX_SEARCH_ROWS = 16_000  # more rows cost time and barely change the choice of terms


class RowSample(NamedTuple):
    rows: Indices
    weights: Floats  # each class has the same share of them as of all rows
    scale: float  # their total, divided by that of all rows


def sample_search_rows(class_codes: Codes, weights: Floats) -> RowSample:
    """Return at most `MAX_SEARCH_ROWS` rows, which stand for all.

    A row's chance is proportional to its share of its class's weight, so a rare class keeps all its rows. The class
    that is thinned least keeps the total weight of its sampled rows, so that gains are not overstated.
    """
    if len(weights) <= MAX_SEARCH_ROWS:
        return RowSample(np.arange(len(weights)), weights, 1.0)
    # Priority sampling (Duffield, Lund and Thorup): take the largest ratios of share to a uniform number.
    totals = np.bincount(class_codes, weights)
    shares = weights / totals[class_codes]
    priorities = shares / (1 - np.random.default_rng(0).random(len(weights)))
    threshold = np.partition(priorities, -MAX_SEARCH_ROWS - 1)[-MAX_SEARCH_ROWS - 1]
    rows = np.flatnonzero(priorities > threshold)
    codes, estimates = class_codes[rows], np.maximum(shares[rows], threshold)
    scale = float((np.bincount(codes, weights[rows])[codes] / totals[codes]).max())
    return RowSample(rows, scale * estimates / np.bincount(codes, estimates)[codes] * totals[codes], scale)
