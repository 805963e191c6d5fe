"""Targets with less noise than the observed ones, from the boosted trees that segments use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...messages import Message
from ..levelwise.folds import InnerFold, map_folds
from ..levelwise.levels import FieldLevels
from ..levelwise.smoother import estimate_soft_labels, estimate_values
from .regression import Objective

MIN_RESIDUAL_SHARE = 0.2


class SmoothedTargets(NamedTuple):
    overall: Floats
    by_fold: Sequence[Floats]  # each is independent of its fold's validation rows, but for the residual share
    noise_share: float  # of the observed variance: what the estimates leave unexplained on validation rows


def _match_mean(targets: Floats, observed: Objective) -> Floats:
    """Return `targets` with the weighted mean of the observed ones, which the fitted predictions then have too."""
    mean, expected = (np.average(values, weights=observed.weights) for values in (targets, observed.targets))
    if observed.is_numeric:
        return targets + (expected - mean)
    return targets * (expected / mean) if mean > expected else 1 - (1 - targets) * ((1 - expected) / (1 - mean))


def smooth_targets(levels: FieldLevels, observed: Objective, folds: Sequence[InnerFold]) -> SmoothedTargets:
    """Return each row's estimate plus a share of its residual.

    That share is the variance that the estimates explain on validation rows. Where it is high, the residuals hold
    more signal that the estimates missed than noise.
    """
    targets, weights, is_numeric = observed

    def estimate_targets(index: int) -> Floats:
        if is_numeric:
            return estimate_values(levels, targets, folds[index], seed=index)
        return estimate_soft_labels(levels, targets.astype(np.int32), 2, folds[index], seed=index)[:, 1]

    stage = Message("Estimating each row's value") if is_numeric else Message("Estimating each row's chances")
    estimates = map_folds(stage, estimate_targets, len(folds))
    errors = sum(
        (fold.validation_weights * (targets - values)[fold.rows] ** 2).sum()
        for fold, values in zip(folds, estimates, strict=True)
    )
    squares = (weights * (targets - np.average(targets, weights=weights)) ** 2).sum()
    noise_share = min(float(errors / squares), 1.0)
    share = max(1 - noise_share, MIN_RESIDUAL_SHARE)
    by_fold = [values + share * (targets - values) for values in estimates]
    return SmoothedTargets(_match_mean(np.mean(by_fold, axis=0), observed), by_fold, noise_share)
