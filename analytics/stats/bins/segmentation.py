"""The best division of a sequence of fine bins into a few adjacent segments, from their counts and sums."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ...core.arrays import Floats
from .settings import Trend

MAX_AUTOMATIC_BINS = 8
MIN_BIN_SHARE = 0.05  # of the rows outside the largest fine bin, so that a rare flag keeps its two bins
MIN_BIN_ROWS = 30  # fewer in a small table
MIN_CHI_SQUARE = 4.0  # the gain that each further bin must bring
SIGNIFICANCE = 0.05

_DIRECTIONS = frozendict(auto=(1, -1), rising=(1,), falling=(-1,), free=(0,))


class Criterion(NamedTuple):
    """How a segment is scored, on the scale of a chi-square statistic."""

    is_rate: bool  # the likelihood ratio of 0/1 outcomes; otherwise the sum of squares between the segments
    dispersion: float  # the design effect, times the variance for a numeric target

    def score_segments(self, rows: Floats, sums: Floats, overall_mean: float) -> Floats:
        if not self.is_rate:
            return (sums - rows * overall_mean) ** 2 / rows / self.dispersion
        events = special.rel_entr(sums, rows * overall_mean)
        return 2 * (events + special.rel_entr(rows - sums, rows * (1 - overall_mean))) / self.dispersion

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def are_groups_different(self, rows: Floats, sums: Floats) -> bool:
        """Return whether the rates or means of nonempty groups differ, at the level `SIGNIFICANCE`."""
        if len(rows) < 2:
            return False
        statistic = self.score_segments(rows, sums, sums.sum() / rows.sum()).sum()
        return bool(special.chdtrc(len(rows) - 1, statistic) < SIGNIFICANCE)


def _search_segments(gains: Floats, means: Floats, direction: int) -> tuple[float, list[int]]:
    """Return the best total of `gains` [start, end] and its inner boundaries, by dynamic programming.

    With a nonzero `direction`, the `means` of successive segments must strictly move that way.
    """
    size = len(gains)
    totals = np.full((MAX_AUTOMATIC_BINS, size, size), -np.inf)  # [earlier segments, start, end] of the last segment
    previous_starts = np.zeros(totals.shape, np.intp)
    totals[0, 0] = gains[0]
    for start in range(1, size - 1):
        is_allowed = direction * (means[start] - means[:start, start, None]) > 0 if direction else np.True_
        candidates = np.where(is_allowed, totals[:-1, :start, start, None], -np.inf)
        previous_starts[1:, start] = candidates.argmax(axis=1)
        totals[1:, start] = candidates.max(axis=1) + gains[start]
    final_totals = totals[:, :, -1]
    level, start = map(int, np.unravel_index(final_totals.argmax(), final_totals.shape))
    boundaries, end = [], size - 1
    for earlier_count in range(level, 0, -1):
        boundaries.append(start)
        start, end = int(previous_starts[earlier_count, start, end]), start
    return float(final_totals.max()), boundaries[::-1]


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def find_boundaries(rows: Floats, sums: Floats, criterion: Criterion, trend: Trend) -> list[int]:
    """Return the index of the first fine bin of each segment but the first.

    Args:
        rows: The row count of each fine bin, in order.
        sums: Its event count, or its sum of a numeric target.
        criterion: The score of a segment.
        trend: The constraint on the segments' rates or means.
    """
    if len(rows) < 2 or not (total_rows := rows.sum()):
        return []
    cumulative_rows, cumulative_sums = (np.append(0.0, values.cumsum()) for values in (rows, sums))
    segment_rows, segment_sums = (values - values[:, None] for values in (cumulative_rows, cumulative_sums))
    min_rows = max(MIN_BIN_SHARE * (total_rows - rows.max()), min(MIN_BIN_ROWS, total_rows // 10), 1)
    gains = criterion.score_segments(segment_rows, segment_sums, sums.sum() / total_rows) - MIN_CHI_SQUARE
    gains = np.where((segment_rows >= min_rows) & np.isfinite(gains), gains, -np.inf)
    results = [_search_segments(gains, segment_sums / segment_rows, direction) for direction in _DIRECTIONS[trend]]
    return max(results, key=lambda result: result[0])[1]
