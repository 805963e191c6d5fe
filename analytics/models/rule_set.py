"""A set of overlapping rules as a predictor.

A class's votes are the summed `confidence` of its matching rules, and the predicted class is
`decide(votes, get_voting_loss(loss), default)`. A row's rates are the mean of the matching rules' `rates`, weighted by
their `confidence`; with no match they are the last row of `rates`. The deciding rule is the first, in the order of
`sort_by_precedence`, that matches and predicts the class. In an ensemble, the weight of the rule set's vote is the
deciding rule's `confidence`, or `UNMATCHED_VOTE`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..tables.schema import Field
from .conditions import Rule, create_row_finder, merge_conditions
from .coverage import RuleMatchMasks
from .encoding import Cases, EncodedInputs
from .importance import FieldMeasures, compute_information
from .prediction import Prediction, choose_classes, compute_vote_probabilities, smooth_rates
from .predictor import Coverage, FieldConverter, Vote

UNMATCHED_VOTE = 0.5


def get_voting_loss(loss: Floats | None) -> Floats | None:
    """Return the loss to apply to votes. Rules for two classes are built on cost-weighted rows, and need none."""
    return None if loss is None or len(loss) == 2 else loss


@dataclass(frozen=True, eq=False)
class RuleSet:
    """A `BasePredictor` whose rules may overlap, and vote."""

    kind: ClassVar[str] = "rule_set"
    rules_overlap: ClassVar[bool] = True
    tree: ClassVar[None] = None

    rules: tuple[Rule, ...]
    default: int  # the class when no rule matches, or the vote is tied
    uncovered: Floats  # training rows per class that no rule matches
    totals: Floats  # training rows per class

    @property
    def members(self) -> tuple[Self]:
        return (self,)

    @property
    def size(self) -> int:
        return len(self.rules)

    @property
    def tested_fields(self) -> set[int]:
        return {condition.field for rule in self.rules for condition in rule.conditions}

    @property
    def tie_break_class(self) -> int:
        return self.default

    @property
    def class_totals(self) -> Floats:
        return self.totals

    @property
    def rule_counts(self) -> Floats:
        return np.array([rule.counts for rule in self.rules]).reshape(-1, len(self.totals))

    @property
    def unmatched_weight(self) -> float:
        return float(self.uncovered.sum())

    @property
    def rates(self) -> Floats:
        """[rules + 1, classes]: the smoothed class rates under each rule, and last under none."""
        return smooth_rates(np.vstack([self.rule_counts, self.uncovered]), self.totals)

    def sort_by_precedence(self, boosted: bool) -> Indices:
        """Return the rules' indices by descending confidence, or if `boosted` by ascending training weight."""
        keys = [rule.counts.sum() if boosted else -rule.confidence for rule in self.rules]
        return np.argsort(keys, kind="stable")

    def predict(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Prediction:
        labels, rates, rule_numbers = self._count_votes(inputs, loss, boosted=False)
        return Prediction(labels, compute_vote_probabilities(labels, rates, loss), rule_numbers)

    def cast_votes(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Vote:
        labels, rates, rule_numbers = self._count_votes(inputs, loss, boosted=True)
        return Vote(labels, np.array([UNMATCHED_VOTE, *(rule.confidence for rule in self.rules)])[rule_numbers], rates)

    def _count_votes(self, inputs: EncodedInputs, loss: Floats | None, boosted: bool) -> tuple[Codes, Floats, Codes]:
        """Return each row's class, its rates, and the deciding rule's number."""
        rates = self.rates
        shape = rates.shape[1], inputs.row_count
        votes, rate_sums, rule_numbers = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int32)
        find_rows = create_row_finder(inputs)
        for index in self.sort_by_precedence(boosted)[::-1]:
            rule = self.rules[index]
            rows = find_rows(rule.conditions)
            votes[rule.label][rows] += rule.confidence
            rule_numbers[rule.label][rows] = index + 1
            for sums, rate in zip(rate_sums, rates[index], strict=True):
                sums[rows] += rule.confidence * rate
        labels, vote_totals = choose_classes(votes.T, get_voting_loss(loss), self.default), votes.sum(axis=0)
        means = np.repeat(rates[-1][:, None], inputs.row_count, axis=1)
        np.divide(rate_sums, vote_totals, out=means, where=vote_totals > 0)
        return labels, means.T, rule_numbers[labels, np.arange(len(labels))]

    def predict_rules(self, loss: Floats | None, smoothing: float) -> tuple[Codes, Floats]:
        labels = np.array([rule.label for rule in self.rules], np.int32)
        return labels, compute_vote_probabilities(labels, self.rates[:-1], loss)

    def create_rule_getter(
        self, fields: Sequence[Field], labels: Codes, probabilities: Floats
    ) -> Callable[[int], Rule]:
        """A rule whose class the cut-off has changed takes the new class's rate as its confidence."""
        rates = self.rates
        return [
            rule if label == rule.label else replace(rule, label=label, confidence=float(rates[index, label]))
            for index, (rule, label) in enumerate(zip(self.rules, labels.tolist(), strict=True))
        ].__getitem__

    def count_coverage(self, cases: Cases) -> Coverage:
        matches = RuleMatchMasks([rule.conditions for rule in self.rules], cases)
        return Coverage(matches.count_matched(), matches.count_unmatched(), matches.count_cumulative)

    def count_arrivals(self, cases: Cases, rule_numbers: Codes) -> Floats:
        coverage = self.count_coverage(cases)
        return np.vstack([coverage.counts, coverage.unmatched]).astype(np.float64)

    def has_consistent_counts(self, cases: Cases, weights: Floats, tolerance: float) -> bool:
        find_rows = create_row_finder(cases.inputs)
        for rule in self.rules:
            rows = find_rows(rule.conditions)
            if abs(np.bincount(cases.labels[rows], weights[rows], cases.class_count) - rule.counts).max() > tolerance:
                return False
        return True

    def measure_fields(self, field_count: int) -> FieldMeasures:
        """The model does not record how its rules overlap, so usage treats them as independent."""
        unused, splits, gains = np.ones(field_count), np.zeros(field_count), np.zeros(field_count)
        totals = self.totals
        for rule in self.rules:
            fields = [condition.field for condition in rule.conditions]
            branch_counts = np.array([rule.counts, np.maximum(totals - rule.counts, 0)])
            gain = compute_information(totals) - compute_information(branch_counts).sum()
            unused[fields] *= 1 - rule.counts.sum() / totals.sum()
            splits[fields] += 1
            gains[fields] += max(float(gain), 0) / max(len(fields), 1)
        return FieldMeasures(np.minimum(1 - unused, 1 - self.unmatched_weight / totals.sum()), splits, gains)

    def convert_fields(self, converter: FieldConverter) -> Self:
        rules = (
            replace(rule, conditions=merge_conditions(map(converter.convert_condition, rule.conditions)))
            for rule in self.rules
        )
        return replace(self, rules=tuple(rules))
