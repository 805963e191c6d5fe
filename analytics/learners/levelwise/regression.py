"""What a levelwise method does differently for a numeric target: node values are means, and losses are squared."""

from dataclasses import replace
from functools import cached_property, partial
from math import frexp
from typing import ClassVar

import numpy as np

from ...core.arrays import Codes, Floats
from ...errors import DataError
from ...messages import Message
from ...models.coverage import find_end_nodes
from ...models.encoding import Cases
from ...models.node_statistics import Moments, compute_group_moments, compute_node_moments
from ...models.tree import Tree
from ..base import SplitCandidate
from ..settings import ModelSettings
from .count_tables import TrainingSample
from .folds import InnerFold
from .learner import LevelwiseLearner

MAX_MAGNITUDE = 1e100  # sums of squares of larger values could overflow
MIN_BRANCH_ROWS = 10  # by default: a smaller branch's mean is mostly noise, or one extreme value


def require_bounded_target(cases: Cases) -> None:
    """Raise `DataError` unless every label of `cases` is finite and at most `MAX_MAGNITUDE` in magnitude."""
    labels = cases.labels
    if len(invalid := labels[~(np.abs(labels) <= MAX_MAGNITUDE)]):
        raise DataError(
            "The target {name} must hold finite numbers of magnitude at most {limit:g}; got {value:g}. "
            "Remove or correct those rows.",
            name=cases.target.name,
            limit=MAX_MAGNITUDE,
            value=invalid[0],
        )


class RegressionLearner(LevelwiseLearner):
    """The first base class of a method's regression learner. The second is its classification learner."""

    column_count: ClassVar[int] = 2  # of the count tables: WEIGHT and SUM, or with 3 also SQUARES

    def __init__(self, cases: Cases, settings: ModelSettings) -> None:
        super().__init__(cases, settings.but(costs=(), class_weight=()))
        require_bounded_target(self._cases)
        labels = self._cases.labels
        # Scaling by a power of 2 is exact, and keeps the squares of a tiny target from underflowing.
        self._values = np.ldexp(labels, -frexp(np.ptp(labels))[1])

    def _compute_default_min_weight(self) -> float:
        total_weight = self.cases.table_row_count or self._class_totals.sum()
        return max(super()._compute_default_min_weight(), min(MIN_BRANCH_ROWS, total_weight // 4))

    def _create_sample(self, values: Floats, weights: Floats) -> TrainingSample:
        return TrainingSample(self._cases.class_codes, weights, np.empty((0, self.column_count)), values)

    @cached_property
    def _sample(self) -> TrainingSample:
        return self._create_sample(self._values, self._weights)

    def _measure_nodes(self, tree: Tree, values: Floats) -> Moments:
        """Return the moments of `values`, one per training row, at each node of `tree`."""
        return compute_node_moments(tree, find_end_nodes(tree, self._cases.inputs), values, self._weights)

    def _set_node_values(self, tree: Tree) -> Tree:
        return tree.with_values(self._measure_nodes(tree, self._cases.labels).means[:, None])

    def _get_root_leaf_values(self, tree: Tree) -> Floats:
        return tree.values

    def _compute_risks(self, tree: Tree) -> Floats:
        return compute_relative_errors(self._measure_nodes(tree, self._values))

    def _compute_training_error(self, tree: Tree) -> float:
        return float(self._compute_risks(tree)[tree.find_leaves()].sum())

    def _measure_impurity(self, sample: TrainingSample) -> tuple[Message, float]:
        moments = compute_group_moments(sample.labels, 1, self._cases.labels, sample.weights)
        return Message("variance"), float(moments.variances[0])

    def _describe_branches(self, candidates: list[SplitCandidate], sample: TrainingSample) -> list[SplitCandidate]:
        cases, weights = self._cases, sample.weights

        def measure_branches(candidate: SplitCandidate) -> Moments:
            matches = [branch.match_rows(cases.inputs) for branch in candidate.branches]
            row_branches = np.select(matches, range(len(matches)))
            return compute_group_moments(row_branches, len(matches), cases.labels, weights)

        return [replace(candidate, measure_branches=partial(measure_branches, candidate)) for candidate in candidates]


def compute_relative_errors(nodes: Moments) -> Floats:
    """Return each node's sum of squared errors as a leaf, as a share of the root's."""
    return nodes.squares / (nodes.squares[0] or 1.0)


def compute_validation_errors(tree: Tree, end_nodes: Codes, values: Floats, fold: InnerFold) -> Floats:
    """Return each node's sum of squared errors on the validation rows of `fold`, predicting its training mean."""
    rows, weights = fold.select_validation_rows()
    validation = compute_node_moments(tree, end_nodes[rows], values[rows], weights)
    predicted = compute_node_moments(tree, end_nodes, values, fold.expand_train_weights(len(values))).means
    return validation.squares + validation.weights * (validation.means - predicted) ** 2


def standardize_values(values: Floats, weights: Floats) -> Floats:
    """Return `values` with a weighted mean of 0 and a variance of 1; zeros if they are constant."""
    deviations = (values - values[0]) / (np.ptp(values) or 1.0)
    deviations -= np.average(deviations, weights=weights)
    return deviations / (np.sqrt(np.average(deviations**2, weights=weights)) or 1.0)


def cap_extreme_values(values: Floats, weights: Floats, tail_weight: float) -> Floats:
    """Return `values` limited to their central range, extended by its own length on either side.

    The central range leaves out `tail_weight` at each end. If it is a single value, nothing is capped.
    """
    order = values.argsort()
    low, high = (
        values[rows[np.searchsorted(weights[rows].cumsum(), min(tail_weight, weights.sum() / 4))]]
        for rows in (order, order[::-1])
    )
    return values.clip(2 * low - high, 2 * high - low) if low < high else values
