"""A policy as a predictor: a row is decided by the first rule that hits it.

Each rule is a formula of the model, whose result is 1 for a hit, 0 for none, and missing if it is unknown. The rows
of rule i form segment i + 1, and the rows that no rule hits the last segment. `Prediction.rules` holds the segments,
and `Prediction.probabilities` their outcomes in training, by which lists are ranked and drift is measured.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import nan
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..tables.formulas.derivation import Derivation
from ..tables.schema import Field
from .conditions import Condition, Rule
from .encoding import Cases, EncodedInputs
from .importance import FieldMeasures
from .prediction import Prediction, smooth_rates
from .predictor import Coverage, FieldConverter, Vote

POLICY_METHOD = "policy"  # the `Model.method` of a policy


class DeployedRule(NamedTuple):
    number: int  # from 1, counting the policy's disabled rules too
    name: str
    action: str
    field: int  # the index of its formula in `Model.fields`

    @property
    def hit_condition(self) -> Condition:
        return Condition(self.field, low=0.0)


@dataclass(frozen=True, eq=False)
class DecisionList:
    """A `BasePredictor` of a policy's enabled rules, in order."""

    kind: ClassVar[str] = "policy"
    rules_overlap: ClassVar[bool] = False
    tree: ClassVar[None] = None
    unmatched_weight: ClassVar[float] = 0.0

    name: str
    rules: tuple[DeployedRule, ...]
    default_action: str
    rule_counts: Floats  # [segments, classes]: the training rows
    means: Floats | None = None  # per segment, of a numeric target

    @property
    def actions(self) -> tuple[str, ...]:
        """The action of each segment."""
        return *(rule.action for rule in self.rules), self.default_action

    def get_rule(self, segment: int) -> DeployedRule | None:
        """Return the rule of `segment`, which counts from 1; None for the rows that no rule hits."""
        return self.rules[segment - 1] if segment <= len(self.rules) else None

    def list_conditions(self, fields: Sequence[Field], derivation: Derivation) -> list[str]:
        """Return the text of each segment's rule, from the model's `fields` and `derivation`; the last is empty."""
        expressions = {formula.name: formula.expression for formula in derivation.formulas}
        return [*(expressions[fields[rule.field].name] for rule in self.rules), ""]

    def find_segments(self, inputs: EncodedInputs) -> Codes:
        """Return each row's segment, from 1."""
        segments = np.full(inputs.row_count, len(self.actions), np.int32)
        for index, rule in reversed(list(enumerate(self.rules))):
            segments[rule.hit_condition.match_rows(inputs)] = index + 1
        return segments

    def predict_rules(self, loss: Floats | None, smoothing: float) -> tuple[np.ndarray, Floats]:
        """A segment's class is the one with the highest lift in it."""
        if self.means is not None:
            return self.means, self.means[:, None]
        rates, totals = smooth_rates(self.rule_counts, self.class_totals), self.class_totals
        return (rates / np.where(totals > 0, totals, np.inf)).argmax(axis=1).astype(np.int32), rates

    def predict(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Prediction:
        segments, (labels, probabilities) = self.find_segments(inputs), self.predict_rules(loss, smoothing)
        return Prediction(labels[segments - 1], probabilities[segments - 1], segments)

    def cast_votes(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Vote:
        labels, probabilities, _segments = self.predict(inputs, loss, smoothing)
        return Vote(labels, probabilities[np.arange(len(labels)), labels], probabilities)

    # The segments as rules

    @property
    def members(self) -> tuple[Self]:
        return (self,)

    @property
    def size(self) -> int:
        return len(self.rules)

    @property
    def tested_fields(self) -> set[int]:
        return {rule.field for rule in self.rules}

    @property
    def class_totals(self) -> Floats:
        return self.rule_counts.sum(axis=0)

    @property
    def tie_break_class(self) -> int:
        return int(self.class_totals.argmax())

    def create_rule_getter(
        self, fields: Sequence[Field], labels: np.ndarray, probabilities: Floats
    ) -> Callable[[int], Rule]:
        def get_rule(index: int) -> Rule:
            misses = (Condition(rule.field, high=0.0, or_missing=True) for rule in self.rules[:index])
            conditions = (*misses, *(rule.hit_condition for rule in self.rules[index : index + 1]))
            if self.means is not None:
                return Rule(conditions, 0, self.rule_counts[index], nan, float(self.means[index]))
            label = int(labels[index])
            return Rule(conditions, label, self.rule_counts[index], float(probabilities[index, label]))

        return get_rule

    def count_arrivals(self, cases: Cases, rule_numbers: Codes, weights: Floats | None = None) -> Floats:
        cells, shape = (rule_numbers - 1) * cases.class_count + cases.class_codes, (-1, cases.class_count)
        return np.bincount(cells, weights, (len(self.actions) + 1) * cases.class_count).reshape(shape).astype(float)

    def count_coverage(self, cases: Cases) -> Coverage:
        counts: Indices = self.count_arrivals(cases, self.find_segments(cases.inputs)).astype(np.int64)
        return Coverage(counts[:-1], counts[-1], lambda order: counts[order].cumsum(axis=0))

    def has_consistent_counts(self, cases: Cases, weights: Floats, tolerance: float) -> bool:
        counts = self.count_arrivals(cases, self.find_segments(cases.inputs), weights)[:-1]
        return bool(np.abs(counts - self.rule_counts).max() <= tolerance)

    def measure_fields(self, field_count: int) -> FieldMeasures:
        """A rule's gain is the number of training rows that it decides."""
        measures, sizes = np.zeros((3, field_count)), self.rule_counts.sum(axis=1)
        for index, rule in enumerate(self.rules):
            measures[:, rule.field] = sizes[index:].sum() / sizes.sum(), 1, sizes[index]
        return FieldMeasures(*measures)

    def convert_fields(self, converter: FieldConverter) -> Self:
        """A policy tests only its own formulas, which no converter rewrites."""
        return self
