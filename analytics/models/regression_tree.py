"""A regression tree as a predictor. A row's prediction is the mean of its leaf."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..core.arrays import Floats
from ..tables.schema import Field
from .conditions import PathConditions, Rule
from .encoding import EncodedInputs
from .prediction import Prediction
from .routing import blend_leaf_values
from .tree import Tree
from .tree_predictor import TreePredictor


@dataclass(frozen=True, eq=False)
class RegressionTreePredictor(TreePredictor):
    """`tree.counts` and `tree.values` have one column: each node's weight and mean. Loss and smoothing are unused."""

    kind: ClassVar[str] = "regression_tree"

    def predict(self, inputs: EncodedInputs, loss: Floats | None, smoothing: float) -> Prediction:
        means, end_nodes = blend_leaf_values(self.tree, inputs, self.tree.values.copy())  # a writable array
        return Prediction(means[:, 0], means, self._get_rule_numbers(end_nodes))

    def predict_rules(self, loss: Floats | None, smoothing: float) -> tuple[np.ndarray, Floats]:
        means = self.tree.values[self.tree.find_leaves()]
        return means[:, 0], means

    def create_rule_getter(
        self, fields: Sequence[Field], labels: np.ndarray, probabilities: Floats
    ) -> Callable[[int], Rule]:
        paths, leaves = PathConditions(self.tree, fields), self.tree.find_leaves()

        def get_rule(index: int) -> Rule:
            leaf = int(leaves[index])
            return Rule(paths.get_conditions(leaf), 0, self.tree.counts[leaf], np.nan, float(labels[index]))

        return get_rule

    def _compute_gains(self) -> Floats:
        """Return each node's between-branch sum of squares, in units of the largest deviation."""
        parents, means = self.tree.compute_parents(), self.tree.values[:, 0]
        deviations = means[1:] - means[parents[1:]]
        squares = self.tree.node_weights[1:] * (deviations / (np.abs(deviations).max(initial=0) or 1)) ** 2
        return np.bincount(parents[1:], squares, len(parents)).astype(np.float64)


def create_tree_predictor(tree: Tree, target: Field) -> TreePredictor:
    """Return `tree` as the kind of predictor that suits `target`."""
    return TreePredictor(tree) if target.is_categorical else RegressionTreePredictor(tree)
