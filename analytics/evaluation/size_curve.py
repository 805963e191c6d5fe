"""Cross-validated quality at each stop of a method's size control."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import pandas as pd

from ..core.progress import get_progress
from ..core.threads import map_in_parallel
from ..learners.base import Learner
from ..learners.training import create_learner
from ..messages import Message
from ..models.model import Model
from .folds import (
    MEASURE_NAMES,
    Fold,
    FoldScore,
    Measure,
    aggregate_scores,
    choose_measure,
    score_fold,
    select_folds,
    select_within_one_standard_error,
)


@dataclass(frozen=True, eq=False)
class SizeCurve:
    table: pd.DataFrame  # a row per stop: size, leaves (`Model.size` on all the rows), quality, standard_error
    measure: Measure  # the metric in the column quality
    pick: float  # the stop with the smallest tree within one standard error of the best

    @property
    def measure_name(self) -> Message:
        return MEASURE_NAMES[self.measure]


def compute_size_curve(learner: Learner, stops: Sequence[float], positive: int) -> SizeCurve:
    """Cross-validate each size in `stops`, for the class of interest `positive`.

    One tree is grown per fold. Each stop prunes it, and then builds any rule set or further boosting trials.
    """
    cases, settings = learner.cases, learner.settings
    folds = select_folds(cases, positive)
    start_counter, total = count(), (len(folds) + 1) * len(stops)

    def fit_model(learner: Learner, stop: float) -> Model:
        get_progress().report(Message("Cross-validating each size"), next(start_counter) / total)
        return learner.fit(stop).model

    def score_stops(fold: Fold) -> list[FoldScore]:
        fold_learner, test = create_learner(cases.take(fold.train), settings), cases.take(fold.test)

        def score_stop(stop: float) -> FoldScore:
            return score_fold(fit_model(fold_learner, stop), test, positive)

        # The first stop grows the tree, with the threads that the other folds leave.
        return [score_stop(stops[0]), *map_in_parallel(score_stop, stops[1:])]

    results = pd.DataFrame(
        [aggregate_scores(at_stop) for at_stop in zip(*map_in_parallel(score_stops, folds), strict=True)]
    )
    measure = choose_measure(cases, [settings], has_auc=bool(results.notna().all(axis=None)))
    leaves = map_in_parallel(lambda stop: fit_model(learner, stop).size, stops)
    qualities, errors = results[measure].tolist(), results[f"{measure}_error"].tolist()
    return SizeCurve(
        pd.DataFrame({"size": stops, "leaves": leaves, "quality": qualities, "standard_error": errors}),
        measure,
        stops[select_within_one_standard_error(leaves, qualities, errors)],
    )
