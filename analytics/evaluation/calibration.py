"""The outcome that a score stands for, measured on rows that did not train the model."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..models.annotations import Calibration, OutcomeGroup

MIN_BIN_ROWS = 30
MAX_BINS = 200


class UnseenRows(NamedTuple):
    """An entry per row."""

    scores: Floats
    outcomes: np.ndarray  # whether the row is in the class of interest, or its float value of a numeric target
    weights: Floats | None = None
    customers: Codes | None = None

    def measure_outcomes(self, rows: Indices) -> OutcomeGroup:
        outcomes = self.outcomes[rows].astype(np.float64)
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows] / self.weights[rows].max()
        row_count = float(weights.sum() ** 2 / (weights @ weights))
        if self.customers is not None:  # conservative: a customer's rows count as one
            row_count = min(row_count, len(np.unique(self.customers[rows])))
        mean = float(np.average(outcomes, weights=weights))
        if self.outcomes.dtype == np.bool_:  # Agresti and Coull: a rate of 0 or 1 is uncertain too
            adjusted_rate = (mean * row_count + 2) / (row_count + 4)
            variance = adjusted_rate * (1 - adjusted_rate)
        else:
            variance = float(np.average((outcomes - mean) ** 2, weights=weights))
        return OutcomeGroup(mean=mean, variance=variance, row_count=row_count)


def calibrate_scores(
    unseen: UnseenRows, basis: Literal["holdout", "folds"], rule_rows: Iterable[tuple[int, Indices]] = ()
) -> Calibration:
    """Measure the outcomes of `unseen` in bins of adjacent scores. Equal scores share a bin.

    The bins do not depend on the outcomes, so their means are unbiased. `rule_rows` gives the rows of each rule that
    is measured alone, so that a bin's other rules cannot flatter it.
    """
    order = np.argsort(-unseen.scores, kind="stable")
    descending = unseen.scores[order]
    min_rows = max(MIN_BIN_ROWS, len(order) // MAX_BINS)
    starts = [0]
    for start in (np.flatnonzero(np.diff(descending)) + 1).tolist():
        if min(start - starts[-1], len(order) - start) >= min_rows:
            starts.append(start)
    edges = [float(descending[start] + (descending[start - 1] - descending[start]) / 2) for start in starts[1:]]
    bins = [unseen.measure_outcomes(order[start:end]) for start, end in pairwise([*starts, len(order)])]
    return Calibration(
        basis=basis,
        edges=tuple(reversed(edges)),
        bins=tuple(reversed(bins)),
        rules=tuple((number, unseen.measure_outcomes(rows)) for number, rows in rule_rows if len(rows)),
    )


class Expectation(NamedTuple):
    """An expected total, and the 95% range of the actual one. The bounds are NaN without a calibration."""

    value: float
    low: float = np.nan
    high: float = np.nan


def estimate_total(
    calibration: Calibration | None, scores: Floats, rules: Codes, weights: Floats, is_rate: bool
) -> Expectation:
    """Return the expected sum of outcome times `weights`, over rows with these `scores` and `rules` numbers.

    The range covers the calibration's sampling error and the outcomes' own. With `is_rate`, outcomes are 0 or 1.
    """
    if calibration is None:
        return Expectation(float(scores @ weights))
    indices = np.searchsorted(calibration.edges, scores)
    for index, (number, _) in enumerate(calibration.rules, len(calibration.bins)):
        indices[rules == number] = index
    groups = [*calibration.bins, *(group for _, group in calibration.rules)]
    means, variances, row_counts = np.array([(group.mean, group.variance, group.row_count) for group in groups]).T
    sums, squares = (np.bincount(indices, values, len(groups)) for values in (weights, weights**2))
    total, margin = float(sums @ means), 1.96 * float(np.sqrt(variances @ (sums**2 / row_counts + squares)))
    bounds = np.clip([total - margin, total + margin], *((0, weights.sum()) if is_rate else (-np.inf, np.inf)))
    return Expectation(total, *bounds.tolist())
