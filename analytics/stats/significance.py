"""Significance levels, multiple-testing adjustments, and the bias correction of effect sizes."""

from math import sqrt

import numpy as np

from ..core.arrays import Floats
from .settings import PairTestSettings


def validate_significance(significance: float) -> float:
    """Return `significance`. Raises `DataError` unless it is in (0, 1)."""
    return PairTestSettings.from_values(significance=significance).significance


def compute_corrected_effect(explained: float, row_count: float, group_count: int) -> float:
    """Return the square root of `explained`, adjusted as R² is for `group_count` groups of `row_count` rows."""
    if row_count <= group_count:
        return 0.0
    return sqrt(min(1.0, max(0.0, 1 - (1 - explained) * (row_count - 1) / (row_count - group_count))))


def adjust_benjamini_hochberg(p_values: Floats) -> Floats:
    """Return `p_values` adjusted for the false discovery rate. NaN stays NaN, and is not counted as a test.

    Importing `scipy.stats` for `false_discovery_control` would double the time of a first screening.
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def adjust_holm(p_values: Floats) -> Floats:
    """Return `p_values` with Holm's adjustment. NaN stays NaN, and is not counted as a test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted
