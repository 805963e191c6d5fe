"""A scorecard as a predictor: base points, plus the points of each line that a row matches.

Each field has a `Characteristic` whose lines are its bins, so a row matches exactly one of them. A two-field term is a
characteristic with one bonus line. Lines are numbered from 1 across the characteristics, and are the model's rules.

- Points are integers, and predictions are computed from their sum, never from the unrounded weights. For two classes,
  `Scaling.compute_probability` gives the event's probability. For a numeric target, a point is `10 ** -decimals` of
  the target's unit, and `to_amounts` gives the prediction.
- A row has one outcome per characteristic: its line, or a bonus line unmet, which is worth 0. Outcome n is line n, and
  outcome `len(lines) + n` is the nth characteristic unmet.
- An outcome's impact is the distance from its characteristic's baseline, the rounded mean points in training, to its
  points, in the direction of the event or of a higher target.
- A row's reasons are its `REASON_COUNT` outcomes with the largest positive impacts. Of equal impacts, that of the
  earlier characteristic comes first.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import ceil, floor, log, log2, nan
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import expit

from ..core.arrays import Codes, Floats, Indices
from ..tables.schema import Field
from .conditions import Condition, Rule, match_conditions
from .coverage import RuleMatchMasks
from .encoding import Cases, EncodedInputs
from .formatting import RuleFormatter, negate_conditions
from .importance import FieldMeasures
from .prediction import TIE_TOLERANCE, Prediction, choose_classes, smooth_rates
from .predictor import Coverage, FieldConverter, Vote

REASON_COUNT = 3
MAX_REASON_CATEGORIES = 5  # the most categories that a reason's text lists


class Term(NamedTuple):
    """A learner's output: `weight` is added for a row that passes all `conditions`."""

    conditions: tuple[Condition, ...]  # one or two
    weight: float  # in log-odds of the class at index 1, or in the units of a numeric target


class Scaling(NamedTuple):
    """At `base_score` points, the odds against the event are `base_odds` to 1. `points_to_double` more double them."""

    base_score: float = 600
    base_odds: float = 50
    points_to_double: float = 20

    def compute_probability(self, points: np.ndarray) -> Floats:
        """Return the event's probability, 1 / (1 + base_odds * 2 ** ((points - base_score) / points_to_double))."""
        return expit((self.base_score - points) * (log(2) / self.points_to_double) - log(self.base_odds))

    def compute_points(self, probability: float) -> float:
        """Return the unrounded points at which the event has this `probability`, which is in (0, 1)."""
        return self.base_score + self.points_to_double * log2((1 - probability) / probability / self.base_odds)

    def find_max_points(self, cutoff: float) -> int:
        """Return the most points whose probability reaches `cutoff`, which is in (0, 1), as `apply_cutoff` decides."""
        return floor(self.compute_points(max(cutoff - TIE_TOLERANCE, cutoff / 2)))

    def choose_cutoff(self, max_points: int) -> float:
        """Return the cut-off with the fewest decimals whose `find_max_points` is `max_points`."""
        high, low = self.compute_probability(np.array([max_points, max_points + 1])).tolist()
        cutoffs = (ceil((low + 2 * TIE_TOLERANCE) * 10**decimals) / 10**decimals for decimals in range(2, 10))
        return next((cutoff for cutoff in cutoffs if cutoff <= high), high)


DEFAULT_SCALING = Scaling()


@dataclass(frozen=True, eq=False)
class Line:
    """A bin, with one condition, or a bonus line, with two."""

    conditions: tuple[Condition, ...]
    weight: float  # unrounded, in the units of `Term.weight`
    counts: Floats  # the training weight per class; one entry for a numeric target
    mean: float = nan  # of a numeric target in those rows; the overall mean if there are none


@dataclass(frozen=True, eq=False)
class Characteristic:
    """One bonus line, or a field's bins: ascending ranges or disjoint category sets, and last the missing value."""

    lines: tuple[Line, ...]

    @property
    def fields(self) -> tuple[int, ...]:
        return tuple(condition.field for condition in self.lines[0].conditions)

    @property
    def is_bonus(self) -> bool:
        return len(self.fields) > 1

    def compute_variance(self, total_weight: float) -> float:
        """Return the variance of the line's weight over training rows that weigh `total_weight` in all."""
        shares = np.array([line.counts.sum() for line in self.lines]) / total_weight
        weights = np.array([line.weight for line in self.lines])
        return max(float(shares @ weights**2 - (shares @ weights) ** 2), 0)

    def find_lines(self, inputs: EncodedInputs) -> np.ndarray:
        """Return the index in `lines` of each row's line; 1 for a row that does not match a bonus line."""
        if self.is_bonus:
            return (~match_conditions(self.lines[0].conditions, inputs)).view(np.uint8)
        return find_bins([line.conditions[0] for line in self.lines], inputs)


def find_bins(bins: Sequence[Condition], inputs: EncodedInputs) -> np.ndarray:
    """Return the index in `bins` of each row's bin. `bins` are in the order that `Characteristic` describes."""
    field, missing_index = bins[0].field, len(bins) - 1
    values, dtype = inputs.get_column(field), np.min_scalar_type(missing_index)
    if bins[0].categories is not None:
        lookup = np.full(inputs.category_counts[field] + 1, missing_index, dtype)
        for index, condition in enumerate(bins):
            lookup[list(condition.categories or ())] = index
        return lookup[values]
    indices = np.isnan(values) * dtype.type(missing_index)
    for condition in bins[1:-1]:
        indices += values > condition.low
    return indices


@dataclass(frozen=True, eq=False)
class Scorecard:
    """A `BasePredictor` for two classes or a numeric target. `build_scorecard` creates it from terms."""

    kind: ClassVar[str] = "scorecard"
    rules_overlap: ClassVar[bool] = True
    tree: ClassVar[None] = None

    characteristics: tuple[Characteristic, ...]  # the fields, then the bonus lines
    intercept: float  # unrounded, in the units of `Term.weight`
    totals: Floats  # the training weight per class; one entry for a numeric target
    size: int  # the number of terms
    event: int = 1  # the index of the class that more points make less likely
    scaling: Scaling = DEFAULT_SCALING
    decimals: int = 0  # of a numeric target's amounts; -2 rounds them to hundreds

    @property
    def mean(self) -> float:
        """A numeric target's mean in training: over a field's bins, or with no field that of the predictions."""
        if self.characteristics and not (first := self.characteristics[0]).is_bonus:
            weights = self.rule_counts[self.line_slices[0], 0]
            return float(np.average([line.mean for line in first.lines], weights=weights))
        return self.intercept + sum(line.weight * float(line.counts[0] / self.totals[0]) for line in self.lines)

    # Points

    @property
    def is_regression(self) -> bool:
        return len(self.totals) == 1

    def rescale(self, scaling: Scaling, event: int) -> Self:
        """Return the same fit with other points. A numeric target's amounts depend on neither argument."""
        return self if self.is_regression else replace(self, scaling=scaling, event=event % 2)

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        """Line n is at index n - 1, here and in every array by line."""
        return tuple(line for characteristic in self.characteristics for line in characteristic.lines)

    @cached_property
    def line_slices(self) -> tuple[slice, ...]:
        """Per characteristic: its part of an array by line."""
        sizes = [len(characteristic.lines) for characteristic in self.characteristics]
        return tuple(slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True))

    @property
    def _points_per_weight(self) -> float:
        if self.is_regression:
            return 10.0**self.decimals
        return self.scaling.points_to_double / log(2) * (-1 if self.event else 1)

    @property
    def base_points(self) -> int:
        offset = 0 if self.is_regression else self.scaling.compute_points(0.5)
        return round(offset + self.intercept * self._points_per_weight)

    @cached_property
    def line_points(self) -> Indices:
        """The points of each line. A missing-value bin without training rows has its field's baseline."""
        points = np.rint([line.weight * self._points_per_weight for line in self.lines]).astype(np.int64)
        for characteristic, part in zip(self.characteristics, self.line_slices, strict=True):
            if not characteristic.is_bonus and not characteristic.lines[-1].counts.any():
                points[part.stop - 1] = self._compute_mean_points(points, part)
        return points

    def _compute_mean_points(self, points: Indices, part: slice) -> int:
        return round(float(points[part] @ self.rule_counts[part].sum(axis=1) / self.totals.sum()))

    @cached_property
    def baselines(self) -> tuple[int, ...]:
        """Per characteristic: the points from which impacts are measured."""
        return tuple(self._compute_mean_points(self.line_points, part) for part in self.line_slices)

    @cached_property
    def outcome_characteristics(self) -> Indices:
        """Per outcome: the index of its characteristic."""
        indices = np.arange(len(self.characteristics))
        return np.append(indices.repeat([len(item.lines) for item in self.characteristics]), indices)

    @cached_property
    def outcome_impacts(self) -> Indices:
        """Per outcome: its points below the baseline, or for a numeric target above it. A field is never unmet."""
        baselines = np.array(self.baselines, np.int64)
        unmet_points = np.where([item.is_bonus for item in self.characteristics], 0, baselines)
        differences = np.append(self.line_points, unmet_points) - baselines[self.outcome_characteristics]
        return differences if self.is_regression else -differences

    @cached_property
    def reason_order(self) -> Indices:
        """The indices of the outcomes that can be a reason, strongest first."""
        order = np.lexsort((self.outcome_characteristics, -self.outcome_impacts))
        return order[: np.count_nonzero(self.outcome_impacts > 0)]

    def to_amounts(self, points: np.ndarray) -> Floats:
        """Return `points` in the units of a numeric target. The division gives the double nearest to the decimal."""
        return points / 10.0**self.decimals if self.decimals > 0 else points * 10.0**-self.decimals

    def to_units(self, points: ArrayLike) -> np.ndarray:
        """Return `points` as a reader sees them: amounts for a numeric target, and otherwise unchanged."""
        return self.to_amounts(np.asarray(points)) if self.is_regression else np.asarray(points)

    def format_points(self, points: int, sign: str = "") -> str:
        """Return `to_units(points)` with all its digits. With `sign` "+", a positive value has a plus."""
        return f"{self.to_units(points):{sign if points else ''},.{max(self.decimals, 0)}f}"

    # Rows

    def _look_up(self, outcome_values: np.ndarray, inputs: EncodedInputs) -> Iterator[np.ndarray]:
        """Yield, per characteristic, the entry of `outcome_values` for each row's outcome."""
        for index, characteristic in enumerate(self.characteristics):
            yield outcome_values[self.outcome_characteristics == index].take(characteristic.find_lines(inputs))

    def match_lines(self, inputs: EncodedInputs) -> Codes:
        """Return [characteristics, rows]: the number of each row's line; 0 if it does not match a bonus line."""
        line_numbers = np.pad(np.arange(1, len(self.lines) + 1, dtype=np.int32), (0, len(self.characteristics)))
        numbers = np.array(list(self._look_up(line_numbers, inputs)), np.int32)
        return numbers.reshape(len(self.characteristics), inputs.row_count)

    def compute_points(self, inputs: EncodedInputs) -> Indices:
        """Return each row's total points."""
        total = np.full(inputs.row_count, self.base_points, np.int64)
        for points in self._look_up(np.pad(self.line_points, (0, len(self.characteristics))), inputs):
            total += points
        return total

    def find_reasons(self, inputs: EncodedInputs) -> Codes:
        """Return [REASON_COUNT, rows]: the outcome numbers of each row's reasons, strongest first, then 0 for none."""
        no_rank = len(self.reason_order)
        outcome_ranks = np.full(len(self.outcome_impacts), no_rank, np.min_scalar_type(no_rank))
        outcome_ranks[self.reason_order] = np.arange(no_rank)
        best_ranks = np.full((REASON_COUNT, inputs.row_count), no_rank, outcome_ranks.dtype)
        for ranks in self._look_up(outcome_ranks, inputs):
            for best in best_ranks:  # an insertion sort of all rows at once
                best[:], ranks[:] = np.minimum(best, ranks), np.maximum(best, ranks)
        return np.append(self.reason_order + 1, 0).astype(np.int32)[best_ranks]

    def format_reasons(self, fields: Sequence[Field], target: Field) -> list[str]:
        """Return each outcome's text as a reason in scored rows and exports: column names, in the current language."""
        formatter = RuleFormatter(fields, target, max_listed=MAX_REASON_CATEGORIES, has_bins=True)
        texts = [formatter.format_conditions(line.conditions) for line in self.lines]
        return [*texts, *(negate_conditions(texts[part.start]) for part in self.line_slices)]

    def predict_points(self, points: np.ndarray, loss: Floats | None) -> tuple[np.ndarray, Floats]:
        """Return the labels and probabilities of rows with these total `points`, before any cut-off."""
        if self.is_regression:
            amounts = self.to_amounts(points)
            return amounts, amounts[:, None]
        probabilities = np.empty((len(points), 2))
        probabilities[:, self.event] = self.scaling.compute_probability(points)
        probabilities[:, 1 - self.event] = 1 - probabilities[:, self.event]
        return choose_classes(probabilities, loss, self.tie_break_class), probabilities

    def predict(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Prediction:
        """No single line decides, so every rule number is 0."""
        labels, probabilities = self.predict_points(self.compute_points(inputs), loss)
        return Prediction(labels, probabilities, np.zeros(inputs.row_count, np.int32))

    def cast_votes(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Vote:
        labels, probabilities = self.predict_points(self.compute_points(inputs), loss)
        return Vote(labels, probabilities[np.arange(len(labels)), labels], probabilities)

    # The lines as rules

    @property
    def members(self) -> tuple[Self]:
        return (self,)

    @property
    def tested_fields(self) -> set[int]:
        return {field for characteristic in self.characteristics for field in characteristic.fields}

    @property
    def tie_break_class(self) -> int:
        return int(self.totals.argmax())

    @property
    def class_totals(self) -> Floats:
        return self.totals

    @cached_property
    def rule_counts(self) -> Floats:
        return np.array([line.counts for line in self.lines]).reshape(-1, len(self.totals))

    @property
    def unmatched_weight(self) -> float:
        return 0.0

    def predict_rules(self, loss: Floats | None, smoothing: float) -> tuple[np.ndarray, Floats]:
        """A line predicts nothing alone, so these are the class rates or the mean of its training rows."""
        if self.is_regression:
            means = np.array([line.mean for line in self.lines])
            return means, means[:, None]
        rates = smooth_rates(self.rule_counts, self.totals)
        return choose_classes(rates, loss, self.tie_break_class), rates

    def create_rule_getter(
        self, fields: Sequence[Field], labels: np.ndarray, probabilities: Floats
    ) -> Callable[[int], Rule]:
        def get_rule(index: int) -> Rule:
            line = self.lines[index]
            if self.is_regression:
                return Rule(line.conditions, 0, line.counts, nan, line.mean)
            return Rule(line.conditions, int(labels[index]), line.counts, float(probabilities[index, labels[index]]))

        return get_rule

    def sum_by_line(self, cases: Cases, values: Floats | None = None) -> Floats:
        """Return [lines, classes]: the sum of `values`, by default 1, over the rows of `cases` that match each line."""
        sums, class_count, codes = np.zeros((len(self.lines), cases.class_count)), cases.class_count, cases.class_codes
        for characteristic, part in zip(self.characteristics, self.line_slices, strict=True):
            cells = characteristic.find_lines(cases.inputs) * np.int64(class_count) + codes
            sums[part] = np.bincount(cells, values, sums[part].size)[: sums[part].size].reshape(-1, class_count)
        return sums

    def count_coverage(self, cases: Cases) -> Coverage:
        matches = RuleMatchMasks([line.conditions for line in self.lines], cases)
        return Coverage(matches.count_matched(), matches.count_unmatched(), matches.count_cumulative)

    def count_arrivals(self, cases: Cases, rule_numbers: Codes) -> Floats:
        return np.vstack([self.sum_by_line(cases), np.zeros(cases.class_count)])

    def has_consistent_counts(self, cases: Cases, weights: Floats, tolerance: float) -> bool:
        """A numeric target's means are compared too."""
        errors = np.abs(self.sum_by_line(cases, weights) - self.rule_counts)
        if self.is_regression:
            sums = self.predict_rules(None, 0)[1] * self.rule_counts
            scale = np.abs(cases.labels).max() or 1
            errors = np.maximum(errors, np.abs(self.sum_by_line(cases, weights * cases.labels) - sums) / scale)
        return bool(errors.max(initial=0) <= tolerance)

    def measure_fields(self, field_count: int) -> FieldMeasures:
        """The gain is the variance of a characteristic's weights in training. A bonus line's fields share it."""
        usage, splits, gains = np.zeros((3, field_count))
        for characteristic in self.characteristics:
            fields = list(characteristic.fields)
            usage[fields] = 1
            splits[fields] += max(sum(line.counts.any() for line in characteristic.lines) - 1, 1)
            gains[fields] += characteristic.compute_variance(self.totals.sum()) / len(fields)
        return FieldMeasures(usage, splits, gains)

    def convert_fields(self, converter: FieldConverter) -> Self:
        """`converter` must keep each field's bins a partition."""

        def convert_line(line: Line) -> Line:
            return replace(line, conditions=tuple(map(converter.convert_condition, line.conditions)))

        converted = (Characteristic(tuple(map(convert_line, item.lines))) for item in self.characteristics)
        return replace(self, characteristics=tuple(converted))
