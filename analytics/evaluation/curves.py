"""Tables and curves derived from a ranking. Their size is independent of the row count."""

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices
from ..models.prediction import TIE_TOLERANCE
from ..stats.intervals import compute_rate
from .ranking import RankedTotals, Ranking

MAX_STEPS = 200
GROUP_COUNT = 10


def select_plot_steps(ranking: Ranking, *marked: int) -> Indices:
    """Return the steps to plot: all, or an even sample with `marked` and both ends of each large tied group."""
    if len(ranking.scores) <= MAX_STEPS:
        return np.arange(len(ranking.flagged))
    length = ranking.true_positive_rates + ranking.false_positive_rates
    after = np.searchsorted(length, np.linspace(0, 2, MAX_STEPS // 2)[1:-1])
    return np.unique(np.concatenate([[0, len(ranking.scores), *marked], after - 1, after]))


def compute_gains_curve(ranking: RankedTotals) -> tuple[Floats, Floats]:
    """Return the depths from 1% to 100%, and the sum of the target down to each."""
    depths = np.arange(1, 101) / 100
    return depths, ranking.sum_top_rows(depths * ranking.rows)


def compute_deciles(ranking: RankedTotals, has_shares: bool = True) -> pd.DataFrame:
    """Return a row per decile, highest scores first. A tied group that spans a boundary is divided proportionally.

    `rate` is the target's mean. Without `has_shares`, the columns relative to the target's total are NaN.
    """
    edges = np.unique(np.arange(GROUP_COUNT + 1) * ranking.rows // GROUP_COUNT)
    totals, rows = ranking.sum_top_rows(edges), np.diff(edges)
    score_sums = np.interp(edges, ranking.flagged, np.append(0, (ranking.scores * np.diff(ranking.flagged)).cumsum()))
    rates, overall_mean = np.diff(totals) / rows, ranking.mean if has_shares else np.nan
    captured = totals[1:] / (totals[-1] if has_shares else np.nan)
    columns = {
        "rows": rows,
        "score": np.diff(score_sums) / rows,
        "rate": rates,
        "total": np.diff(totals),
        "lift": rates / overall_mean,
        "captured": captured,
        "cumulative_lift": totals[1:] / edges[1:] / overall_mean,
    }
    if isinstance(ranking, Ranking):
        columns["positives"] = np.diff(np.round(totals))  # integers that sum to the total
        # No rounding residue or -0.
        columns["ks"] = (captured - (edges - totals)[1:] / ranking.negatives).round(12) + 0.0
    return pd.DataFrame(columns, np.arange(1, len(edges)))


def group_scores(ranking: RankedTotals, group_count: int = GROUP_COUNT) -> Indices:
    """Return the group of each score: its own, or one of at most `group_count` groups of similar size."""
    rows = np.diff(ranking.flagged)
    if len(rows) <= group_count:
        return np.arange(len(rows))
    return np.unique((ranking.flagged[1:] - rows / 2) * group_count // ranking.rows, return_inverse=True)[1]


def compute_calibration(ranking: Ranking) -> pd.DataFrame:
    """Return the mean score and the positives of up to ten groups of similar size. Equal scores share a group."""
    rows, group = np.diff(ranking.flagged), group_scores(ranking)
    sizes = np.bincount(group, rows)
    columns = {
        "rows": sizes,
        "score": np.bincount(group, rows * ranking.scores) / sizes,
        "positives": np.bincount(group, np.diff(ranking.true_positives)),
    }
    return pd.DataFrame(columns)


def compute_cutoff_curve(ranking: Ranking) -> pd.DataFrame:
    """Return precision and recall at and just above each score, or at each whole percent if scores are many."""
    cutoffs = np.arange(101) / 100
    if len(ranking.scores) <= MAX_STEPS:
        cutoffs = np.unique(np.concatenate([[0, 1], ranking.scores, np.minimum(ranking.scores + 2 * TIE_TOLERANCE, 1)]))
    steps = ranking.find_steps(cutoffs)
    precision = compute_rate(ranking.true_positives[steps], ranking.flagged[steps])
    return pd.DataFrame({"cutoff": cutoffs, "precision": precision, "recall": ranking.true_positive_rates[steps]})
