"""The target as small integers, so that every sum in the search is exact."""

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats

type Levels = NDArray[np.uint8]

MAX_LEVEL = 255
_TAIL_SHARE = 0.01


def _clip_tails(values: Floats) -> Floats:
    """Clip the tails of `values`. The quantiles omit the median's ties, so that a mostly zero target still varies."""
    median = np.quantile(values, 0.5, method="lower")
    others = values[values != median]
    if not len(others):
        return values
    low, high = np.quantile(others, [_TAIL_SHARE, 1 - _TAIL_SHARE], method="nearest")
    return np.clip(values, min(low, median), max(high, median))


def compute_levels(values: Floats) -> Levels:
    """Return `values`, winsorized and mapped linearly to integers from 0 to at most `MAX_LEVEL`.

    Whole numbers within a range of `MAX_LEVEL`, and any two values, are not rounded.
    """
    offsets = _clip_tails(values) / 2  # halved, so that the range cannot overflow
    offsets -= offsets.min()
    if (span := offsets.max()) > MAX_LEVEL / 2 or (2 * offsets % 1).any():
        offsets = offsets / span * (MAX_LEVEL / 2)
    levels = np.rint(2 * offsets).astype(np.uint8)
    return levels // np.uint8(max(1, np.gcd.reduce(np.flatnonzero(np.bincount(levels)))))
