"""A model's evaluation and score bands, from its counts on all rows. The sample supplies the variances per row."""

from dataclasses import replace
from math import sqrt
from typing import Any

import numpy as np

from ..evaluation.assessment import Assessment
from ..evaluation.metrics import Performance
from ..evaluation.ranking import RankedTotals
from ..evaluation.regression_metrics import MeanLosses, PopulationLosses, RegressionMetrics
from ..evaluation.regression_performance import PopulationPerformance, RegressionPerformance
from ..evaluation.score_bands import ScoreBands
from ..stats.bins.tally import BinTally
from .cells import require_consistent
from .model_evidence import CountedModel


def _measure_classes(counted: CountedModel, part: int, sample: Performance) -> Performance:
    stored, totals = counted.counts.scores[part], counted.class_totals
    keys, sums = stored.cells.to_columns((len(stored.scores), *[len(totals)] * 3, 1))
    require_consistent(sums.sum())
    indices, actual, predicted, unflagged = keys.T
    scores, rows, extend = np.take(stored.scores, indices), sums[:, 0], counted.clustering.extend_design_effect
    result = Performance.from_counts(actual, predicted, unflagged, scores, rows, totals, sample.own.positive)
    return replace(
        result,
        own=replace(result.own, design_effect=extend(sample.own.design_effect)),
        ranking=replace(result.ranking, design_effect=extend(sample.ranking.design_effect)),
    )


def _measure_values(counted: CountedModel, part: int, sample: RegressionPerformance) -> RegressionPerformance:
    stored, design_effect = counted.counts.scores[part], counted.sample_design_effects[part]
    keys, sums = stored.cells.to_columns((len(stored.scores), 2))
    require_consistent(sums[:, 0].sum())
    ranking = RankedTotals.from_counts(np.take(stored.scores, keys[:, 0]), *sums.T)
    clustering_ratio = counted.clustering.extend_design_effect(design_effect) / design_effect
    error_ratio = sqrt(sample.ranking.rows / ranking.rows * clustering_ratio)
    population = PopulationLosses(ranking.rows, MeanLosses(*stored.losses), error_ratio)
    metrics = RegressionMetrics.from_predictions(
        sample.actual, sample.predicted, counted.training_mean, sample.groups, population
    )
    return PopulationPerformance(
        metrics, ranking, sample.actual, sample.predicted, sample.groups, sample, population, stored.negative_sum
    )


def extend_assessment(counted: CountedModel, sample: Assessment[Any]) -> Assessment[Any]:
    """Return `sample`, which has no folds, with the performance on all rows. Its row scores remain the sample's."""
    measure: Any = _measure_values if counted.sampled.model.is_regression else _measure_classes
    training = measure(counted, 0, sample.training)
    judged = measure(counted, 1, sample.judged) if sample.basis == "holdout" else training
    return replace(sample, judged=judged, training=training)


def extend_score_bands(counted: CountedModel, sample: ScoreBands) -> ScoreBands:
    """Return the bands of `sample` with the tallies of all rows."""
    is_rate, tallies = sample.training.is_rate, []
    for stored in counted.counts.scores:
        rows, outcomes, scores = stored.bands.to_array((len(sample.floors) + 1, 3)).T
        total_squares = np.nan if is_rate else MeanLosses(*stored.losses).variance * rows.sum()
        tallies.append((BinTally(rows, outcomes, is_rate, total_squares), BinTally(rows, scores, False).values))
    (training, predicted), (holdout, _) = tallies
    return ScoreBands(sample.floors, predicted, training, sample.holdout and holdout)
