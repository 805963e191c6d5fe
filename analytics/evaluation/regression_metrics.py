"""Metrics of a model's predictions of a numeric target. Rows are unweighted."""

from dataclasses import dataclass
from functools import partial
from math import exp, nan, sqrt
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from ..core.arrays import Codes, Floats
from .metrics import Estimate

_RELATIVE_TOLERANCE = 1e-12  # a smaller relative difference is a rounding residue


class Uncertainty(NamedTuple):
    standard_error: float = nan
    margin: float = nan  # half the width of the 95% interval


def estimate_uncertainty(influences: Floats, groups: Codes | None) -> Uncertainty:
    """Return the uncertainty of the mean of zero-mean `influences`; NaN for a single row or customer.

    With `groups`, each row's customer, the variance is cluster-robust, and at least that of independent rows.
    The margin uses Student's t with Satterthwaite's degrees of freedom, which few customers or extreme values lower.
    """
    candidates = [influences]
    if groups is not None:
        candidates.append(np.bincount(groups, influences)[np.bincount(groups) > 0])
    if len(candidates[-1]) < 2:
        return Uncertainty()
    squares = max((values * values for values in candidates), key=np.sum)
    total, count = float(squares.sum()), len(squares)
    if not total:
        return Uncertainty(0.0, 0.0)
    shares = squares / total
    degrees_of_freedom = 2 / max(float(shares @ shares) - 1 / count, 2 / (count - 1))
    standard_error = sqrt(total * count / (count - 1)) / len(influences)
    return Uncertainty(standard_error, standard_error * float(stdtrit(degrees_of_freedom, 0.975)))


class MeanLosses(NamedTuple):
    absolute: float
    squared: float
    baseline_absolute: float
    baseline_squared: float
    variance: float  # of the target


class PopulationLosses(NamedTuple):
    """The exact losses of all the rows that a sample was drawn from."""

    rows: int
    means: MeanLosses
    error_ratio: float  # of a standard error in these rows to that in the sample


class _Loss(NamedTuple):
    values: Floats | float  # per row
    mean: float


def _estimate_loss_ratio(
    loss: _Loss, reference: _Loss, groups: Codes | None, error_ratio: float
) -> tuple[Estimate, float]:
    """Return the ratio of the two means, with an interval on the log scale, and its standard error."""
    if not reference.mean:
        return Estimate(), nan
    if not loss.mean:
        return Estimate(0.0, 0.0, 0.0), 0.0
    influences = np.subtract(loss.values / loss.mean, reference.values / reference.mean)
    error, margin = (value * error_ratio for value in estimate_uncertainty(influences - influences.mean(), groups))
    ratio = loss.mean / reference.mean
    return Estimate(ratio, ratio * exp(-margin), ratio * exp(margin)), ratio * error


def _complement_estimate(ratio: Estimate) -> Estimate:
    return Estimate(1 - ratio.value, 1 - ratio.high, 1 - ratio.low)


@dataclass(frozen=True)
class RegressionMetrics:
    """R², MAE and RMSE, beside those of the baseline, which predicts the training mean for every row."""

    rows: int
    r2: Estimate  # relative to the variance of these rows, as in scikit-learn; NaN if their target is constant
    mae: Estimate
    rmse: Estimate
    r2_error: float  # standard errors
    mae_error: float
    rmse_error: float
    baseline_r2: float  # 0 or less
    baseline_mae: float
    baseline_rmse: float
    mae_reduction: Estimate  # 1 - mae / baseline_mae, with a paired interval
    rmse_reduction: Estimate

    @classmethod
    def from_predictions(
        cls,
        actual: Floats,
        predicted: Floats,
        training_mean: Floats | float,
        groups: Codes | None = None,
        population: PopulationLosses | None = None,
    ) -> RegressionMetrics:
        """Measure `predicted` against `actual`, which are finite and not empty.

        `training_mean` is one number, or one per row where folds are pooled. `groups` gives each row's customer, if
        customers repeat. With `population`, the metrics are its own, and these rows only give their uncertainty.
        """
        actual = np.asarray(actual, np.float64)
        errors, baseline_errors = np.abs(actual - predicted), np.abs(actual - training_mean)
        deviations = (actual - actual.mean()) ** 2 if np.ptp(actual) else np.zeros(len(actual))
        losses = errors, errors**2, baseline_errors, baseline_errors**2, deviations
        rows, means, error_ratio = population or (len(actual), MeanLosses(*(float(x.mean()) for x in losses)), 1.0)
        absolute, squared, baseline_absolute, baseline_squared, variance = map(_Loss, losses, means, strict=True)
        estimate_ratio, one = partial(_estimate_loss_ratio, groups=groups, error_ratio=error_ratio), _Loss(1.0, 1.0)
        unexplained, r2_error = estimate_ratio(squared, variance)
        mae, mae_error = estimate_ratio(absolute, one)
        mse, mse_error = estimate_ratio(squared, one)
        mse_ratio = estimate_ratio(squared, baseline_squared)[0]
        return cls(
            rows=rows,
            r2=_complement_estimate(unexplained),
            mae=mae,
            rmse=Estimate(*map(sqrt, mse)),
            r2_error=r2_error,
            mae_error=mae_error,
            rmse_error=mse_error / (2 * sqrt(mse.value)) if mse.value else 0.0,
            baseline_r2=1 - baseline_squared.mean / (variance.mean or nan),
            baseline_mae=baseline_absolute.mean,
            baseline_rmse=sqrt(baseline_squared.mean),
            mae_reduction=_complement_estimate(estimate_ratio(absolute, baseline_absolute)[0]),
            rmse_reduction=_complement_estimate(Estimate(*map(sqrt, mse_ratio))),
        )

    @property
    def beats_baseline(self) -> bool:
        """Whether the RMSE is significantly below the baseline's."""
        return self.rmse_reduction.low > _RELATIVE_TOLERANCE
