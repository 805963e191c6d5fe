"""The interface between a `Model` and what it predicts with."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from ..core.arrays import Codes, Floats, Indices
from ..tables.schema import Field
from .conditions import Condition, Rule
from .encoding import Cases, EncodedInputs
from .importance import FieldMeasures
from .prediction import Prediction
from .tree import Tree


class Predictor(Protocol):
    """An immutable function from encoded rows to predictions.

    Exporters and reports that differ by kind look up their implementation by `kind`. In every method, `loss` and
    `smoothing` are those of the `Model`. For a numeric target, labels are the predicted values, and every table by
    class has one column.
    """

    kind: ClassVar[str]

    @property
    def members(self) -> Sequence[BasePredictor]:
        """An ensemble's members; otherwise the predictor itself. The first one supplies the numbered rules."""

    @property
    def size(self) -> int:
        """The number of nonempty leaves or of rules, summed over the members."""

    @property
    def tested_fields(self) -> set[int]:
        """The indices of the fields that a prediction can read."""

    def predict(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Prediction:
        """Return the prediction for each row of `inputs`, before any cut-off."""

    def measure_fields(self, field_count: int) -> FieldMeasures:
        """Return the usage, split count and information gain of each of `field_count` fields."""

    def convert_fields(self, converter: FieldConverter) -> Self:
        """Return a copy whose trees and conditions have been passed through `converter`."""


class BasePredictor(Predictor, Protocol):
    """A predictor that has numbered rules, and can be a member of an ensemble. Rule n is at index n - 1."""

    rules_overlap: ClassVar[bool]  # whether a row can match several rules

    @property
    def tree(self) -> Tree | None:
        """The tree whose leaves are the rules, if there is one."""

    @property
    def tie_break_class(self) -> int:
        """The class that wins a tie."""

    @property
    def class_totals(self) -> Floats:
        """[classes]: the training weight."""

    @property
    def rule_counts(self) -> Floats:
        """[rules, classes]: the training weight under each rule."""

    @property
    def unmatched_weight(self) -> float:
        """The training weight under no rule."""

    def cast_votes(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Vote:
        """Return the vote for each row of `inputs`, as a member of an ensemble."""

    def predict_rules(self, loss: Floats | None, smoothing: float) -> tuple[np.ndarray, Floats]:
        """Return, for each rule, the label and the probabilities of a row that matches only that rule."""

    def create_rule_getter(
        self, fields: Sequence[Field], labels: np.ndarray, probabilities: Floats
    ) -> Callable[[int], Rule]:
        """Return a function from an index to its rule. `labels` and `probabilities` are per rule, after any cut-off."""

    def count_coverage(self, cases: Cases) -> Coverage:
        """Return the counts of the whole, unweighted rows of `cases` that match each rule."""

    def count_arrivals(self, cases: Cases, rule_numbers: Codes) -> Floats:
        """Return [rules + 1, classes]: the rows of `cases`, counted as in `rule_counts`, and last the unmatched rows.

        `rule_numbers` is `Prediction.rules` for the same rows, which spares routing them again.
        """

    def has_consistent_counts(self, cases: Cases, weights: Floats, tolerance: float) -> bool:
        """Return whether `cases` under `weights` are consistent with `rule_counts`, to an absolute `tolerance`."""


class Vote(NamedTuple):
    """One member's contribution to an ensemble's prediction, per row."""

    labels: Codes
    weights: Floats
    rates: Floats  # [rows, classes]


class Coverage(NamedTuple):
    """Counts of whole rows, by class."""

    counts: Indices  # [rules, classes]
    unmatched: Indices  # [classes]: the rows that match no rule
    # From an order of rule indices to [rules, classes]: the distinct rows that match a rule or any before it.
    count_cumulative: Callable[[Indices], Indices]


class FieldConverter(Protocol):
    """Rewrites tests in terms of other fields."""

    def convert_tree(self, tree: Tree) -> Tree: ...

    def convert_condition(self, condition: Condition) -> Condition: ...
