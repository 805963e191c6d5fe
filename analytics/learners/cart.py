"""C&RT (Breiman, Friedman, Olshen and Stone, 1984): binary splits by Gini impurity or variance, with category sets."""

import numpy as np

from ..core.arrays import Floats
from ..messages import Message
from ..models.coverage import find_end_nodes
from ..models.node_statistics import compute_node_moments
from ..models.tree import Tree
from .levelwise.binary_splits import SplitCriterion, find_binary_splits
from .levelwise.cost_complexity import CostComplexityLearner
from .levelwise.count_tables import CountTables, TableSplits
from .levelwise.folds import InnerFold
from .levelwise.regression import RegressionLearner, compute_validation_errors, standardize_values
from .levelwise.variance_splits import find_variance_splits

MAX_FIVE_FOLD_ROWS = 30_000  # with more rows, three folds select a regression tree's size in half the time


class CARTLearner(CostComplexityLearner):
    method = "cart"

    def _split_tables(self, tables: CountTables) -> TableSplits:
        return find_binary_splits(
            tables, SplitCriterion(use_gini=True, class_factors=self._class_factors, min_weight=self._min_weight)
        )

    def _get_measure_names(self) -> tuple[Message, ...]:
        return (Message("fall in Gini impurity"),)


class CARTRegressionLearner(RegressionLearner, CARTLearner):
    pruning_measure = Message("unexplained share of variance plus the price of the leaves")

    def _split_tables(self, tables: CountTables) -> TableSplits:
        return find_variance_splits(tables, self._min_weight)

    def _get_measure_names(self) -> tuple[Message, ...]:
        return (Message("share of variance explained"),)

    @property
    def _fold_count(self) -> int:
        return 3 if self._class_totals.sum() > MAX_FIVE_FOLD_ROWS else super()._fold_count

    def _measure_fold(self, tree: Tree, fold: InnerFold) -> tuple[Floats, Floats]:
        values, end_nodes = standardize_values(self._values, self._weights), find_end_nodes(tree, self._cases.inputs)
        risks = compute_node_moments(tree, end_nodes, values, fold.expand_train_weights(len(values))).squares
        return risks, compute_validation_errors(tree, end_nodes, values, fold)[:, None]

    def _estimate_standard_errors(self, complexities: Floats, best: int) -> Floats:
        """Pair each risk with the best one, fold by fold. In a skewed target, their common noise dwarfs any gain."""
        risks = np.array([self._sum_path_losses([path], complexities)[:, 0] for path in self._fold_paths])
        return (risks - risks[:, [best]]).std(axis=0) * len(risks) / np.sqrt(max(len(risks) - 1, 1))
