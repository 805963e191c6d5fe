"""The performance of a model of a numeric target: its metrics, its ranking and its residuals. Rows are unweighted."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Codes, Floats, Indices
from ..core.threads import call_in_parallel
from .curves import group_scores
from .metrics import Estimate
from .ranking import RankedTotals
from .regression_metrics import PopulationLosses, RegressionMetrics, estimate_uncertainty
from .settings import EvaluationSettings

MAX_NEGATIVE_SHARE = 0.1  # of the sum of the positive values; above it, a share of the total is meaningless
TAIL_SHARE = 0.01  # of the rows: the extreme ones
MAX_PREDICTION_GROUPS = 20
MAX_HISTOGRAM_BINS = 30


class Histogram(NamedTuple):
    edges: Floats
    shares: Floats  # of all rows, per bin
    outside_count: int  # the rows beyond `edges`


@dataclass(frozen=True, eq=False)
class RegressionPerformance:
    metrics: RegressionMetrics
    ranking: RankedTotals  # by predicted value
    # Per row, highest prediction first.
    actual: Floats
    predicted: Floats
    groups: Codes | None

    @classmethod
    def from_predictions(
        cls, actual: Floats, predicted: Floats, training_mean: Floats | float, groups: Codes | None = None
    ) -> RegressionPerformance:
        """The arguments are those of `RegressionMetrics.from_predictions`."""
        metrics, order = call_in_parallel(
            lambda: RegressionMetrics.from_predictions(actual, predicted, training_mean, groups),
            lambda: np.argsort(-predicted, kind="stable"),
        )
        actual, predicted = actual[order], predicted[order]
        flagged: Indices = np.concatenate([[0], np.flatnonzero(np.diff(predicted)) + 1, [len(order)]])
        ranking = RankedTotals(predicted[flagged[:-1]], flagged, np.append(0, actual.cumsum())[flagged])
        return cls(metrics, ranking, actual, predicted, None if groups is None else groups[order])

    @cached_property
    def is_rankable(self) -> bool:
        """Whether the target varies among the rows, so that a ranking can be measured."""
        return bool(np.ptp(self.actual))

    @cached_property
    def has_shares(self) -> bool:
        """Whether a share of the target's total is meaningful: negative values must not offset much of it."""
        return bool(-self._negative_sum < MAX_NEGATIVE_SHARE * (self.ranking.totals[-1] - self._negative_sum))

    @property
    def _negative_sum(self) -> float:
        return float(np.minimum(self.actual, 0).sum())

    @property
    def row_performance(self) -> RegressionPerformance:
        """The performance on the rows whose residuals are known one by one."""
        return self

    @property
    def residuals(self) -> Floats:
        return self.actual - self.predicted

    def _estimate_interval(self, value: float, influences: Floats) -> Estimate:
        margin = estimate_uncertainty(influences - influences.mean(), self.groups).margin
        return Estimate(value, value - margin, value + margin)

    @cached_property
    def mean_residual(self) -> Estimate:
        return self._estimate_interval(float(self.residuals.mean()), self.residuals)

    @cached_property
    def extreme_error_share(self) -> float:
        """The share of the squared error that is due to the `TAIL_SHARE` of rows with the largest errors."""
        squares, count = self.residuals**2, ceil(TAIL_SHARE * len(self.actual))
        return float(np.partition(squares, -count)[-count:].sum()) / (float(squares.sum()) or nan)

    def _compute_top_influences(self, depth: float) -> Floats:
        """Return each row's influence on the mean of the top share `depth`, whose boundary is itself estimated."""
        ranking, sizes = self.ranking, np.diff(self.ranking.flagged)
        boundary = depth * ranking.rows
        memberships = np.clip((boundary - ranking.flagged[:-1]) / sizes, 0, 1).repeat(sizes)
        window = np.clip(boundary + TAIL_SHARE * ranking.rows * np.array([-1, 1]), 0, ranking.rows)
        boundary_mean = np.diff(ranking.sum_top_rows(window))[0] / np.diff(window)[0]
        return memberships * (self.actual - boundary_mean) / depth

    def estimate_top_excess(self, depth: float) -> Estimate:
        """Return the mean of the top share `depth` of the rows, less the mean of all rows."""
        if len(self.ranking.scores) == 1 or not self.is_rankable:
            return Estimate(0, 0, 0)
        excess = self.ranking.compute_top_mean(depth) - self.ranking.mean
        return self._estimate_interval(excess, self._compute_top_influences(depth) - self.actual)

    def estimate_capture(self, depth: float) -> Estimate:
        """Return the share of the target's total within the top share `depth` of the rows; NaN without `has_shares`."""
        if not self.has_shares:
            return Estimate()
        capture = self.ranking.compute_capture(depth)
        influences = (depth * self._compute_top_influences(depth) - capture * self.actual) / self.ranking.mean
        _, low, high = self._estimate_interval(capture, influences)
        return Estimate(capture, *map(float, np.clip([low, high], min(capture, 0), max(capture, 1))))

    def estimate_goal_metric(self, settings: EvaluationSettings) -> Estimate:
        """Return the metric that `settings.goal` names, or NaN if it names none for a numeric target."""
        if settings.goal == "capture":
            return self.estimate_capture(settings.goal_depth)
        metrics = {"r2": self.metrics.r2, "mae": self.metrics.mae, "rmse": self.metrics.rmse}
        return metrics.get(str(settings.goal), Estimate())

    @cached_property
    def prediction_groups(self) -> pd.DataFrame:
        """A row per group of similar predictions, highest first. Equal predictions share a group.

        The columns are rows, predicted and actual (means), and low and high: the 10th and 90th percentile of the
        residuals.
        """
        starts = self.ranking.flagged[1:-1][np.diff(group_scores(self.ranking, MAX_PREDICTION_GROUPS)) > 0]
        parts = zip(np.split(self.predicted, starts), np.split(self.actual, starts), strict=True)
        rows = [
            (len(actual), predicted.mean(), actual.mean(), *np.quantile(actual - predicted, [0.1, 0.9]))
            for predicted, actual in parts
        ]
        return pd.DataFrame(rows, columns=["rows", "predicted", "actual", "low", "high"])

    @cached_property
    def residual_histogram(self) -> Histogram:
        """The residuals in bins of a round width, without tails that would flatten the chart."""
        residuals = self.residuals
        low, high = np.quantile(residuals, [TAIL_SHARE, 1 - TAIL_SHARE], method="nearest")
        min_width = (high - low) / min(MAX_HISTOGRAM_BINS, ceil(2 * len(residuals) ** 0.5)) or abs(high) or 1.0
        widths = 10 ** np.floor(np.log10(min_width)) * np.array([1, 2, 5, 10])
        width = widths[np.searchsorted(widths[:-1], min_width)]
        # Bins are centred on multiples of the width, so that a residual of 0 is in the middle of one.
        edges = (np.arange(round(low / width), round(high / width) + 2) - 0.5) * width
        counts = np.histogram(residuals, edges)[0]
        return Histogram(edges, counts / len(residuals), len(residuals) - int(counts.sum()))


@dataclass(frozen=True, eq=False)
class PopulationPerformance(RegressionPerformance):
    """Its metrics and ranking are of all rows. Its rows, and so the distribution of its residuals, are of `sample`."""

    sample: RegressionPerformance
    population: PopulationLosses
    negative_sum: float

    @property
    def _negative_sum(self) -> float:
        return self.negative_sum

    @property
    def row_performance(self) -> RegressionPerformance:
        return self.sample

    @cached_property
    def is_rankable(self) -> bool:
        return self.population.means.variance > 0

    def _estimate_interval(self, value: float, influences: Floats) -> Estimate:
        margin = (super()._estimate_interval(0, influences).high) * self.population.error_ratio
        return Estimate(value, value - margin, value + margin)

    def _compute_top_influences(self, depth: float) -> Floats:
        return self.sample._compute_top_influences(depth)

    @cached_property
    def mean_residual(self) -> Estimate:
        ranking = self.ranking
        mean_prediction = float(ranking.scores @ np.diff(ranking.flagged)) / ranking.rows
        return self._estimate_interval(ranking.mean - mean_prediction, self.residuals)

    @cached_property
    def prediction_groups(self) -> pd.DataFrame:
        """The residuals' percentiles are NaN."""
        ranking, groups = self.ranking, group_scores(self.ranking, MAX_PREDICTION_GROUPS)
        sizes = np.diff(ranking.flagged)
        rows, predicted, actual = (
            np.bincount(groups, values) for values in (sizes, sizes * ranking.scores, np.diff(ranking.totals))
        )
        columns = {"rows": rows.astype(np.int64), "predicted": predicted / rows, "actual": actual / rows}
        return pd.DataFrame(columns).assign(low=nan, high=nan)
