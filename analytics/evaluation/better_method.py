"""Whether another method is clearly better than the current one, by a paired test on the same folds."""

from collections.abc import Mapping
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..core.arrays import Floats, Mask
from ..core.progress import get_progress
from ..errors import DataError
from ..learners.settings import ModelSettings
from ..learners.training import train_model
from ..models.encoding import Cases
from ..models.model import Model
from ..stats.variables import sample_rows
from .comparison import MethodVariant
from .folds import Measure, select_folds
from .preset_search import MIN_ROWS, get_leaf_limit
from .regression_metrics import estimate_uncertainty
from .training_sample import scale_min_cases

MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS, MAX_SAMPLE_VALUES = 5_000, 30_000, 600_000
MIN_GAIN = 0.01  # in AUC, accuracy or R²; a smaller one is not worth a change of method
SIGNIFICANCE = 0.05  # one-sided, for all the rivals together


class PairedScore(NamedTuple):
    """One method's results on the shared folds."""

    size: float  # the mean over the folds
    qualities: Floats  # per fold
    influences: Floats  # per test row, with a mean of 0: its contribution to the sampling error of its fold's quality
    groups: np.ndarray | None  # per test row: its customer


class BetterMethod(NamedTuple):
    variant: MethodVariant
    measure: Measure
    quality: float
    current_quality: float
    size: float


def _compute_shares_below(scores: Floats, others: Floats) -> Floats:
    """Return the share of `others` below each of `scores`. A tie counts half."""
    others = np.sort(others)
    return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / (2 * len(others))


def _measure_auc(scores: Floats, is_positive: Mask) -> tuple[float, Floats]:
    """Return the AUC and DeLong's influence of each row."""
    positives, negatives, influences = scores[is_positive], scores[~is_positive], np.empty(len(scores))
    placements = _compute_shares_below(positives, negatives)
    auc = float(placements.mean())
    influences[is_positive] = (placements - auc) / is_positive.mean()
    influences[~is_positive] = (1 - _compute_shares_below(negatives, positives) - auc) / (1 - is_positive.mean())
    return auc, influences


def _measure_rows(model: Model, test: Cases, positive: int, measure: Measure, variance: float) -> tuple[float, Floats]:
    """Return `measure` on `test`, and each row's influence on it. R² is relative to the target's `variance`."""
    labels, probabilities, _ = model.predict(test.inputs)
    if measure == "auc":
        return _measure_auc(probabilities[:, positive], test.labels == positive)
    merits = 1 - (labels - test.labels) ** 2 / variance if measure == "r2" else 1.0 * (labels == test.labels)
    return float(merits.mean()), merits - merits.mean()


def _cross_validate(cases: Cases, settings: ModelSettings, positive: int, measure: Measure) -> PairedScore | None:
    """Score `settings` on folds of a seeded sample of `cases`. Return None if they cannot be cross-validated."""
    row_count = int(np.clip(MAX_SAMPLE_VALUES // len(cases.fields), MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))
    sample = cases.take(sample_rows(len(cases), row_count))
    if len(sample) < MIN_ROWS or not (variance := float(sample.labels.var())):
        return None
    settings = scale_min_cases(settings, len(sample) / len(cases))
    sizes, results, test_rows = [], [], []
    try:
        for fold in select_folds(sample, positive):
            get_progress().check_cancelled()
            test = sample.take(fold.test)
            if len(test) and (measure != "auc" or 0 < (test.labels == positive).sum() < len(test)):
                model = train_model(sample.take(fold.train), settings).model
                sizes.append(model.size)
                results.append(_measure_rows(model, test, positive, measure, variance))
                test_rows.append(fold.test)
    except DataError:  # Compare reports why a method cannot train on a table
        return None
    if not results:
        return None
    qualities, influences = zip(*results, strict=True)
    groups = None if sample.groups is None else sample.groups[np.concatenate(test_rows)]
    return PairedScore(float(np.mean(sizes)), np.array(qualities), np.concatenate(influences), groups)


def score_rivals(
    cases: Cases, rival_settings: Mapping[MethodVariant, ModelSettings], positive: int, measure: Measure
) -> dict[MethodVariant, PairedScore]:
    """Return the score of each rival that can be cross-validated on `cases`."""
    return {
        variant: score
        for variant, settings in rival_settings.items()
        if (score := _cross_validate(cases, settings, positive, measure))
    }


def _is_clearly_better(rival: PairedScore, current: PairedScore, rival_count: int) -> bool:
    """Return whether the gain exceeds `MIN_GAIN` and chance. The error is the larger of the rows' and the folds'."""
    gains = rival.qualities - current.qualities
    row_error = estimate_uncertainty(rival.influences - current.influences, current.groups).standard_error
    fold_error = gains.std(ddof=1) / sqrt(len(gains)) if len(gains) > 1 else 0.0
    return bool(gains.mean() >= max(MIN_GAIN, ndtri(1 - SIGNIFICANCE / rival_count) * max(row_error, fold_error)))


def find_better_method(
    cases: Cases, settings: ModelSettings, rivals: Mapping[MethodVariant, PairedScore], positive: int, measure: Measure
) -> BetterMethod | None:
    """Return the best of `rivals` that is clearly better than `settings`, with a tree small enough to read."""
    if not rivals or (current := _cross_validate(cases, settings, positive, measure)) is None:
        return None
    better = [
        BetterMethod(variant, measure, float(rival.qualities.mean()), float(current.qualities.mean()), rival.size)
        for variant, rival in rivals.items()
        if rival.size <= max(get_leaf_limit(cases), current.size) and _is_clearly_better(rival, current, len(rivals))
    ]
    return max(better, key=lambda method: method.quality, default=None)
