"""Boosted members as a predictor.

Each member votes for one class, and the ensemble's rates are the mean of the members' rates. No single rule decides.
A tie goes to the first member's `tie_break_class`. `decision` says how the loss matrix applies:

- "vote": the members apply it, the class with the most votes wins, and `compute_vote_probabilities` gives the
  probabilities.
- "costs_after_vote": the members vote without it, and `enforce_vote_margin` gives the probabilities.
- "costs_on_rates": there is no vote, and the probabilities are the rates.

Training with costs uses one of the last two. There the class is the one with the lowest expected loss under the
probabilities, so that raising a class's cost can only add rows to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from ..core.arrays import Floats
from .encoding import EncodedInputs
from .importance import FieldMeasures
from .prediction import Prediction, choose_classes, compute_vote_probabilities, enforce_vote_margin
from .predictor import BasePredictor, FieldConverter, Predictor

Decision = Literal["vote", "costs_after_vote", "costs_on_rates"]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A `Predictor` with a member per boosting trial, all of one kind."""

    kind: ClassVar[str] = "ensemble"

    members: tuple[BasePredictor, ...]
    decision: Decision = "vote"

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    @property
    def tested_fields(self) -> set[int]:
        return {field for member in self.members for field in member.tested_fields}

    def predict(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Prediction:
        first, rows = self.members[0], np.arange(inputs.row_count)
        shape = inputs.row_count, len(first.class_totals)
        votes, rates, rule_numbers = np.zeros(shape), np.zeros(shape), np.zeros(inputs.row_count, np.int32)
        for member in self.members:
            vote = member.cast_votes(inputs, loss if self.decision == "vote" else None, smoothing)
            votes[rows, vote.labels] += vote.weights
            rates += vote.rates
        rates /= len(self.members)
        labels = choose_classes(votes, None, first.tie_break_class)
        if self.decision == "vote":
            return Prediction(labels, compute_vote_probabilities(labels, rates, loss), rule_numbers)
        probabilities = enforce_vote_margin(labels, rates) if self.decision == "costs_after_vote" else rates
        return Prediction(choose_classes(probabilities, loss, first.tie_break_class), probabilities, rule_numbers)

    def measure_fields(self, field_count: int) -> FieldMeasures:
        """Usage is the maximum over the members; the other measures are sums."""
        measures = np.array([member.measure_fields(field_count) for member in self.members])
        return FieldMeasures(measures[:, 0].max(axis=0), measures[:, 1].sum(axis=0), measures[:, 2].sum(axis=0))

    def convert_fields(self, converter: FieldConverter) -> Self:
        return replace(self, members=tuple(member.convert_fields(converter) for member in self.members))


def combine_members(members: Sequence[BasePredictor], decision: Decision = "vote") -> Predictor:
    """Return the ensemble of `members`, or the only member itself."""
    return Ensemble(tuple(members), decision) if len(members) > 1 else members[0]
