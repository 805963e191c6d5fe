"""Proposing the missing codes of a related table's numbers, which would otherwise enter its sums and means."""

import re

import numpy as np

from ...core.arrays import Floats
from ..schema import format_label

_NEGATIVE_CODE = re.compile(r"-9{2,}[5-9]?")  # -99, -999, and series such as -9998
_POSITIVE_CODE = re.compile(r"9{3,}")
_MAX_NEGATIVE_CODES = 5
_MIN_GAP_RATIO = 10  # of a positive code to the largest other value
_MIN_OTHER_VALUES = 10  # fewer may be a price list, which can end in 999


def propose_missing_codes(values: Floats) -> tuple[str, ...]:
    """Return the nines among `values` that are its only negative numbers, or that repeat far above all others."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    negatives = distinct[distinct < 0]
    codes = []
    if len(negatives) <= min(_MAX_NEGATIVE_CODES, len(distinct) - 1):
        labels = list(map(format_label, negatives))
        codes += labels if all(map(_NEGATIVE_CODE.fullmatch, labels)) else []
    if len(distinct) > _MIN_OTHER_VALUES and counts[-1] > 1 and distinct[-1] > _MIN_GAP_RATIO * abs(distinct[-2]):
        codes += filter(_POSITIVE_CODE.fullmatch, [format_label(distinct[-1])])
    return tuple(codes)
