"""The predictions and outcomes of a scored file, accumulated over its batches in bounded memory."""

from dataclasses import dataclass, field, replace
from math import nan

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices
from ..models.encoding import Cases, EncodedInputs
from ..models.model import Model
from ..models.prediction import Prediction
from ..stats.intervals import compute_rate
from ..tables.values.encoding import encode_categories, encode_numbers
from .drift import Drift, compute_class_drift, compute_mean_drift, compute_psi, count_rule_arrivals, get_training_mean
from .field_checks import UnseenValues
from .regression_metrics import RegressionMetrics

MAX_METRIC_ROWS = 1_000_000  # of more rows with a numeric outcome, a seeded sample is measured


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreTotals:
    """An attribute that belongs to the other type of target has its default."""

    rows: int
    drift: Drift
    outcome_rows: int  # rows whose actual class or value is in the file
    rule_outcomes: Floats  # per rule: the rate of the class of interest, or the mean, in those rows
    band_rows: Indices | None = None  # per bin of a scorecard's `Model.score_distribution`
    predicted: dict[str, int] = field(default_factory=dict)  # rows per predicted class, or per action of a policy
    correct: int = 0  # correctly predicted rows among `outcome_rows`
    mean_prediction: float = nan
    metrics: RegressionMetrics | None = None  # None without outcomes


class ClassTally:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.unseen_outcomes = UnseenValues()
        self._rule_counts: Floats | float = 0.0
        self._confusion = np.zeros((len(model.classes) + 1, len(model.classes)), np.int64)  # last row: no outcome

    def add_batch(self, column: pd.Series | None, inputs: EncodedInputs, prediction: Prediction) -> None:
        """Count a batch. `column` is its target, if the file has one."""
        outcomes = np.full(inputs.row_count, -1, np.int32)
        if column is not None:
            outcomes = encode_categories(column, self._model.target)
            self.unseen_outcomes.add_batch(column, outcomes, self._model.target)
        self._rule_counts += count_rule_arrivals(self._model, inputs, outcomes, prediction.rules)
        np.add.at(self._confusion, (outcomes, prediction.labels), 1)

    def compute_totals(self) -> ScoreTotals:
        confusion, labelled_counts = self._confusion, np.asarray(self._rule_counts)[:-1, :-1]
        return ScoreTotals(
            rows=int(confusion.sum()),
            drift=compute_class_drift(self._model, np.asarray(self._rule_counts), confusion.sum(axis=1)),
            outcome_rows=int(confusion[:-1].sum()),
            rule_outcomes=compute_rate(labelled_counts[:, self._model.positive], labelled_counts.sum(axis=1)),
            predicted=dict(zip(self._model.classes, confusion.sum(axis=0).tolist(), strict=True)),
            correct=int(confusion.trace()),
        )


class NumberTally:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.unseen_outcomes = UnseenValues()  # a number is never unseen
        self._training_mean = get_training_mean(model)
        self._row_count = self._outcome_count = 0
        self._prediction_sum = 0.0
        # Per rule: the rows, then the outcomes' differences from the training mean to the powers 0, 1 and 2.
        self._sums = np.zeros((4, len(model.rule_labels)))
        self._samples: list[Floats] = []  # each [3, rows]: a random key, the outcome and the prediction
        self._sample_rate = 1.0
        self._generator = np.random.default_rng(0)

    def _sum_by_rule(self, inputs: EncodedInputs, prediction: Prediction, values: Floats) -> Floats:
        """A scorecard's row matches several lines. Any other row has the one rule of its prediction."""
        model = self._model
        if model.scorecard:
            return model.scorecard.sum_by_line(Cases(model.fields, model.target, inputs, values), values)[:, 0]
        return np.bincount(prediction.rules - 1, values, len(model.rule_labels))

    def add_batch(self, column: pd.Series | None, inputs: EncodedInputs, prediction: Prediction) -> None:
        """Count a batch. `column` is its target, if the file has one."""
        self._row_count += inputs.row_count
        self._prediction_sum += float(prediction.labels.sum())
        self._sums[0] += self._sum_by_rule(inputs, prediction, np.ones(inputs.row_count))
        if column is None:
            return
        outcomes = encode_numbers(column, self._model.target)
        is_known = ~np.isnan(outcomes)
        for power, sums in enumerate(self._sums[1:]):
            sums += self._sum_by_rule(
                inputs, prediction, np.where(is_known, (outcomes - self._training_mean) ** power, 0)
            )
        actual, predicted = outcomes[is_known], prediction.labels[is_known]
        self._outcome_count += len(actual)
        sample = np.array([self._generator.random(len(actual)), actual, predicted])
        self._samples.append(sample[:, sample[0] < self._sample_rate])
        while sum(part.shape[1] for part in self._samples) > MAX_METRIC_ROWS:
            self._sample_rate /= 2
            self._samples = [part[:, part[0] < self._sample_rate] for part in self._samples]

    def compute_totals(self) -> ScoreTotals:
        model, metrics = self._model, None
        if self._outcome_count:
            _, actual, predicted = np.hstack(self._samples)
            metrics = RegressionMetrics.from_predictions(actual, predicted, self._training_mean)
        (row_counts, counts, sums, squares), offsets = self._sums, model.rule_labels - self._training_mean
        residual_sums = np.array([counts, sums - counts * offsets, squares - 2 * sums * offsets + counts * offsets**2])
        return ScoreTotals(
            rows=self._row_count,
            drift=compute_mean_drift(model, row_counts, residual_sums),
            outcome_rows=self._outcome_count,
            rule_outcomes=self._training_mean + compute_rate(sums, counts),
            mean_prediction=self._prediction_sum / self._row_count,
            metrics=metrics,
        )


class ScoreTally:
    """The tally for the type of target, with what a scorecard or a policy adds or replaces."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._tally = NumberTally(model) if model.is_regression else ClassTally(model)
        self.unseen_outcomes = self._tally.unseen_outcomes
        self._edges = model.score_distribution.edges if model.score_distribution else ()
        self._band_counts = np.zeros(len(self._edges) + 1, np.int64)

    def add_batch(self, column: pd.Series | None, inputs: EncodedInputs, prediction: Prediction) -> None:
        """Count a batch. `column` is its target, if the file has one."""
        self._tally.add_batch(column, inputs, prediction)
        if scorecard := self._model.scorecard:
            bands = np.searchsorted(self._edges, scorecard.compute_points(inputs))
            self._band_counts += np.bincount(bands, minlength=len(self._band_counts))

    def compute_totals(self) -> ScoreTotals:
        model, totals = self._model, self._tally.compute_totals()
        table = totals.drift.table
        if policy := model.policy:
            counts = dict.fromkeys(policy.actions, 0)
            for segment, row_count in zip(table.index, table["rows"], strict=True):
                counts[policy.actions[segment - 1]] += round(row_count)
            return replace(totals, predicted=counts, correct=0, mean_prediction=nan, metrics=None)
        if not model.scorecard:
            return totals
        drift = replace(totals.drift, table=table.assign(share=table["rows"] / totals.rows))
        if not (training := model.score_distribution):
            return replace(totals, drift=drift)
        drift = replace(
            drift,
            psi=compute_psi(np.array(training.counts), self._band_counts),
            degrees_of_freedom=max(len(self._edges), 1),
            psi_scale=1 / training.row_count + 1 / totals.rows,
        )
        return replace(totals, drift=drift, band_rows=self._band_counts)
