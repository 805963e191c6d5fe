"""The performance of a study's model, on unseen rows if the partition provides any."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..core.progress import get_progress
from ..core.threads import map_in_parallel
from ..messages import Message
from ..models.encoding import Cases
from ..models.model import Model
from ..tables.stratification import assign_folds
from .metrics import Performance
from .partition import Split
from .regression_performance import RegressionPerformance
from .settings import Partition


class Outcomes(NamedTuple):
    """An entry per row."""

    actual: np.ndarray  # a class index, or a value
    predicted: np.ndarray  # likewise, without a cut-off
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class Assessment[Measured: (Performance, RegressionPerformance)]:
    """The model's `Performance`, or for a numeric target its `RegressionPerformance`, on each set of rows."""

    basis: Literal["holdout", "folds", "training"]  # the rows on which `judged` is measured
    judged: Measured
    training: Measured  # the model on its own training rows
    judged_rows: Indices  # the prepared rows behind `judged`
    judged_scores: Floats  # for each of those: the probability of the class of interest, or the predicted value
    training_scores: Floats  # the same for each training row
    folds: tuple[Measured, ...] = ()


class AssessedStudy(Protocol):
    @property
    def assessment(self) -> Assessment[Any]: ...


def assess(study: AssessedStudy) -> Assessment[Any]:
    """Return the model's performance on the holdout or the folds, and on its training rows.

    Args:
        study: A `Study`, which caches the result.
    """
    return study.assessment


class TrainedStudy(Protocol):
    """The steps of a `Study` that an assessment reads."""

    @property
    def is_regression(self) -> bool: ...
    @property
    def labels(self) -> np.ndarray: ...
    @property
    def positive(self) -> int: ...
    @property
    def split(self) -> Split: ...
    @property
    def training(self) -> Cases: ...
    @property
    def holdout(self) -> Cases: ...
    @property
    def model(self) -> Model: ...
    def refit_without_rows(self, rows: Indices) -> tuple[Model, Cases]: ...


def _measure_classes(study: TrainedStudy, rows: Indices, outcomes: Outcomes, fold_numbers: Codes | None) -> Performance:
    totals = np.bincount(study.training.labels, minlength=study.training.class_count)
    return Performance.from_predictions(*outcomes, totals, study.positive, study.split.get_groups(rows))


def _measure_values(
    study: TrainedStudy, rows: Indices, outcomes: Outcomes, fold_numbers: Codes | None
) -> RegressionPerformance:
    """With `fold_numbers`, a row's baseline is the mean of the other folds, which trained its model."""
    values = study.training.labels
    baseline = values.mean()
    if fold_numbers is not None:
        row_folds = fold_numbers[rows]
        other_sums = values.sum() - np.bincount(fold_numbers, values)[row_folds]
        baseline = other_sums / (len(values) - np.bincount(fold_numbers)[row_folds])
    return RegressionPerformance.from_predictions(
        outcomes.actual, outcomes.predicted, baseline, study.split.get_groups(rows)
    )


def compute_assessment(study: TrainedStudy, partition: Partition) -> Assessment[Any]:
    """Measure the model on the holdout, else on the folds that `partition` sets, else on the training rows."""
    measure = _measure_values if study.is_regression else _measure_classes

    def predict_outcomes(model: Model, cases: Cases) -> Outcomes:
        labels, probabilities, _ = replace(model, cutoff=None).predict(cases.inputs)
        return Outcomes(cases.labels, labels, probabilities)

    def measure_performance(rows: Indices, *parts: Outcomes, fold_numbers: Codes | None = None) -> Any:
        return measure(study, rows, Outcomes(*map(np.concatenate, zip(*parts, strict=True))), fold_numbers)

    def build_assessment(basis: Any, judged: Any, rows: Indices, *parts: Outcomes) -> Assessment[Any]:
        scores = np.concatenate([part.probabilities[:, study.positive] for part in parts])
        return Assessment(
            basis, judged, training, rows, scores, training_outcomes.probabilities[:, study.positive].copy()
        )

    split, training_outcomes = study.split, predict_outcomes(study.model, study.training)
    training = measure_performance(split.train, training_outcomes)
    if len(split.holdout):
        outcomes = predict_outcomes(study.model, study.holdout)
        return build_assessment("holdout", measure_performance(split.holdout, outcomes), split.holdout, outcomes)
    if partition.scheme != "folds":
        return build_assessment("training", training, split.train, training_outcomes)

    fold_numbers = assign_folds(study.labels, partition.folds, partition.seed, study.split.groups)
    folds, start_counter = [np.flatnonzero(fold_numbers == number) for number in np.unique(fold_numbers)], count()

    def predict_fold(rows: Indices) -> Outcomes:
        get_progress().report(Message("Screening and training on each fold"), next(start_counter) / len(folds))
        return predict_outcomes(*study.refit_without_rows(rows))

    parts = map_in_parallel(predict_fold, folds)
    measure_folds = partial(measure_performance, fold_numbers=fold_numbers)
    rows = np.concatenate(folds)
    pooled = build_assessment("folds", measure_folds(rows, *parts), rows, *parts)
    return replace(pooled, folds=tuple(map(measure_folds, folds, parts, strict=True)))
