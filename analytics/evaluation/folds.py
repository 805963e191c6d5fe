"""Cross-validation on encoded rows, shared by the size curve and the comparison of methods."""

from collections.abc import Iterable, Sequence
from math import nan, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..errors import DataError
from ..learners.settings import ModelSettings
from ..messages import Message
from ..models.encoding import Cases
from ..models.model import Model
from ..stats.clustering import compute_design_effect
from ..tables.stratification import assign_folds
from .ranking import Ranking
from .regression_metrics import RegressionMetrics

FOLD_COUNT = 5
SEED = 1
# A large table is evaluated on only some of its folds. Each model still trains on four fifths of the rows,
# so its size is representative, and one large fold gives a smaller error than five small ones.
MIN_TEST_ROWS = 12_000
MIN_TEST_POSITIVES = 500
MAX_TEST_VALUES = 1_500_000  # rows times fields, above which another fold costs too much, even with few positives
CAPTURE_DEPTH = 0.2  # the depth at which capture is measured

type Measure = Literal["auc", "accuracy", "r2"]  # the metric that ranks models; higher is better
MEASURE_NAMES: frozendict[Measure, Message] = frozendict(
    {
        "auc": Message("Cross-validated AUC"),
        "accuracy": Message("Cross-validated accuracy"),
        "r2": Message("Cross-validated R²"),
    }
)


class Fold(NamedTuple):
    train: Indices
    test: Indices


def select_folds(cases: Cases, positive: int, seed: int = SEED) -> list[Fold]:
    """Return the first stratified folds of `cases` whose test rows together reach the limits above, or all folds."""
    fold_numbers = np.full(len(cases), -1)
    tested = slice(None) if cases.is_extra is None else ~cases.is_extra
    groups = None if cases.groups is None else cases.groups[tested]
    fold_numbers[tested] = assign_folds(cases.labels[tested], FOLD_COUNT, seed, groups)
    if groups is not None and not fold_numbers.max():
        raise DataError("The training rows are all of one customer, so they cannot be cross-validated.")
    folds, rows, positives = [], 0, 0
    for number in range(fold_numbers.max() + 1):
        test = np.flatnonzero(fold_numbers == number)
        folds.append(Fold(np.flatnonzero(fold_numbers != number), test))
        rows += len(test)
        positives += len(test) if cases.is_regression else int((cases.labels[test] == positive).sum())
        if (rows >= MIN_TEST_ROWS and positives >= MIN_TEST_POSITIVES) or rows * len(cases.fields) >= MAX_TEST_VALUES:
            break
    return folds


class ClassFoldScore(NamedTuple):
    """The metrics of one classifier on its test fold."""

    size: int
    rows: int
    correct: int
    auc: float  # NaN if the rows are all in, or all out of, the class of interest
    auc_variance: float
    capture: float  # the share of the positives within `CAPTURE_DEPTH`
    design_effect: float  # of the accuracy

    @classmethod
    def from_model(cls, model: Model, test: Cases, positive: int) -> ClassFoldScore:
        labels, probabilities, _ = model.predict(test.inputs)
        ranking = Ranking.from_scores(probabilities[:, positive], test.labels == positive, test.groups)
        is_correct = labels == test.labels
        return cls(
            model.size,
            len(test),
            int(is_correct.sum()),
            ranking.auc,
            ranking.auc_variance,
            ranking.compute_capture(CAPTURE_DEPTH),
            compute_design_effect(is_correct - is_correct.mean(), test.groups),
        )

    @staticmethod
    def aggregate_metrics(scores: Sequence[ClassFoldScore]) -> dict[str, float]:
        rows = sum(score.rows for score in scores)
        accuracy = sum(score.correct for score in scores) / rows
        design_effect = sum(score.design_effect * score.rows for score in scores) / rows
        ranked = [score for score in scores if not np.isnan(score.auc)]
        count = len(ranked) or nan
        return {
            "accuracy": accuracy,
            "accuracy_error": sqrt(accuracy * (1 - accuracy) * design_effect / rows),
            "auc": sum(score.auc for score in ranked) / count,
            "auc_error": sqrt(sum(score.auc_variance for score in ranked)) / count,
            "capture": sum(score.capture for score in ranked) / count,
        }


class RegressionFoldScore(NamedTuple):
    """The predictions of one regression model on its test fold. They are pooled: a small fold's R² is unstable."""

    size: int
    actual: Floats
    predicted: Floats
    groups: Codes | None

    @classmethod
    def from_model(cls, model: Model, test: Cases, positive: int) -> RegressionFoldScore:
        return cls(model.size, test.labels, model.predict(test.inputs).labels, test.groups)

    @staticmethod
    def aggregate_metrics(scores: Sequence[RegressionFoldScore]) -> dict[str, float]:
        actual = np.concatenate([score.actual for score in scores])
        predicted = np.concatenate([score.predicted for score in scores])
        groups = [score.groups for score in scores if score.groups is not None]
        metrics = RegressionMetrics.from_predictions(
            actual, predicted, float(actual.mean()), np.concatenate(groups) if groups else None
        )
        r2, r2_error = np.nan_to_num([metrics.r2.value, metrics.r2_error]).tolist()  # NaN if `actual` is constant
        return {"r2": r2, "r2_error": r2_error, "mae": metrics.mae.value, "rmse": metrics.rmse.value}


type FoldScore = ClassFoldScore | RegressionFoldScore


def score_fold(model: Model, test: Cases, positive: int) -> FoldScore:
    return (RegressionFoldScore if test.is_regression else ClassFoldScore).from_model(model, test, positive)


def aggregate_scores(scores: Sequence[Any]) -> dict[str, float]:
    """Return the mean size and the metrics over the `FoldScore`s of one kind in `scores`.

    Standard errors come from the rows, since a few folds estimate a variance poorly.
    """
    return {"size": sum(score.size for score in scores) / len(scores), **scores[0].aggregate_metrics(scores)}


def choose_measure(cases: Cases, compared: Iterable[ModelSettings], has_auc: bool = True) -> Measure:
    """Return the metric that ranks models with the `compared` settings. `has_auc` is False if no fold gave an AUC.

    Several classes are ranked by accuracy, unless weights or costs deliberately lower it.
    """
    if cases.is_regression:
        return "r2"
    is_weighted = any(settings.class_weight or settings.costs for settings in compared)
    return "auc" if has_auc and (cases.class_count == 2 or is_weighted) else "accuracy"


def select_within_one_standard_error(
    sizes: Sequence[float], qualities: Sequence[float], errors: Sequence[float]
) -> int:
    """Return the index of the smallest entry within one standard error of the best; on a tie, the better or later."""
    best = int(np.argmax(qualities))
    near = [index for index, value in enumerate(qualities) if value >= qualities[best] - errors[best]]
    return min(near, key=lambda index: (sizes[index], -qualities[index], -index))
