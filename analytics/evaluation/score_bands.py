"""Bands of a scorecard's points, with the outcome in each and up to each."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats, Indices
from ..models.encoding import Cases
from ..models.scorecard import Scorecard
from ..stats.binning import choose_round_edges
from ..stats.bins.automatic import BinTarget
from ..stats.bins.tally import BinTally


def accumulate_tally(tally: BinTally) -> BinTally:
    """Return the tally of each band together with those before it."""
    return replace(tally, rows=tally.rows.cumsum(), sums=tally.sums.cumsum())


def compute_ks(tally: BinTally) -> Floats:
    """Return, after each band, the gap between the cumulative shares of the events and of the other rows."""
    events, others = tally.sums.cumsum(), (tally.rows - tally.sums).cumsum()
    return np.abs(events / (events[-1] or np.nan) - others / (others[-1] or np.nan))


@dataclass(frozen=True, eq=False)
class ScoreBands:
    """About ten bands of equal size in training, with round limits. The highest points come first."""

    floors: Indices  # the lowest points of each band but the last
    predicted: Floats  # the mean prediction of each band's training rows
    training: BinTally
    holdout: BinTally | None


def compute_score_bands(scorecard: Scorecard, training: Cases, holdout: Cases) -> ScoreBands:
    """Choose the bands of `scorecard` on `training`, and tally the rows of `training` and `holdout` in them."""
    points = scorecard.compute_points(training.inputs)
    # An edge is the inclusive upper end of its band, so negated points give inclusive floors.
    values, counts = np.unique(-points, return_counts=True)
    edges = np.unique(np.floor(choose_round_edges(values.astype(np.float64), counts))).astype(np.int64)

    def tally_bands(indices: Indices, cases: Cases) -> BinTally:
        values = cases.labels if cases.is_regression else (cases.labels == scorecard.event).astype(np.float64)
        return BinTarget(values, not cases.is_regression).tally_bins(indices, len(edges) + 1)

    indices = np.searchsorted(edges, -points)
    tally = tally_bands(indices, training)
    predict = scorecard.to_amounts if scorecard.is_regression else scorecard.scaling.compute_probability
    predicted = replace(tally, sums=np.bincount(indices, predict(points), len(edges) + 1)).values
    holdout_indices = np.searchsorted(edges, -scorecard.compute_points(holdout.inputs))
    return ScoreBands(-edges, predicted, tally, tally_bands(holdout_indices, holdout) if len(holdout) else None)
