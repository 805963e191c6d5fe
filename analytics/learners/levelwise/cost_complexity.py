"""Cost-complexity pruning, with the complexity chosen by cross-validation (Breiman and others, 1984)."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...messages import Message
from ...models.tree import Tree
from ...stats.clustering import estimate_label_design_effect
from .folds import InnerFold, create_folds, map_folds
from .grower import LevelwiseTreeBuilder
from .learner import LevelwiseLearner, PruningPlan
from .levels import bin_numeric_levels
from .pruning import compute_min_subtree_costs, compute_pruning_alphas

# Fold trees only select the complexity, so their numeric fields are binned, which is much faster.
FOLD_BIN_COUNT_RANGE = 64, 256


class FoldPruningPath(NamedTuple):
    """The pruning path of a tree grown without one fold, and its nodes' losses on that fold."""

    leaf_complexities: Floats  # per node: the lowest complexity at which it is a leaf
    removal_complexities: Floats  # per node: the lowest complexity at which its parent is a leaf
    # With the node as a leaf. For classes [nodes, 3]: sum of costs, sum of squared costs, error count.
    # For a numeric target [nodes, 1]: the sum of squared errors, which is both cost and error.
    losses: Floats


def _compute_leaf_complexities(tree: Tree, risks: Floats) -> Floats:
    """Return the lowest complexity at which each node of `tree` is a leaf."""
    return compute_pruning_alphas(tree, risks / (risks[0] or 1.0)).round(12)


class CostComplexityLearner(LevelwiseLearner):
    """Keeps a split if its risk reduction per extra leaf exceeds `complexity` times the root's risk."""

    size_setting = "complexity"
    use_gini = True
    pruning_measure = Message("errors plus the price of the leaves")

    def list_sizes(self) -> tuple[float, ...]:
        return (0.0, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)

    @cached_property
    def _risks(self) -> Floats:
        return self._compute_risks(self._growth_result[0])

    @cached_property
    def _leaf_complexities(self) -> Floats:
        return _compute_leaf_complexities(self._growth_result[0], self._risks)

    def _measure_fold(self, tree: Tree, fold: InnerFold) -> tuple[Floats, Floats]:
        """Return the training risks of the nodes of `tree`, grown without `fold`, and `FoldPruningPath.losses`."""
        counts = fold.count_validation_classes(tree, self._cases)
        predicted = self._predict_node_classes(tree)
        leaf_costs = self._compute_leaf_costs(tree)
        losses = [
            (counts * cost).sum(axis=1) for cost in (leaf_costs, leaf_costs**2, 1 - np.eye(counts.shape[1])[predicted])
        ]
        return self._compute_risks(tree), np.column_stack(losses)

    def _evaluate_fold(self, builder: LevelwiseTreeBuilder, fold: InnerFold) -> FoldPruningPath:
        tree = builder.grow_tree(self._sample._replace(weights=fold.expand_train_weights(len(self._cases))))[0]
        risks, losses = self._measure_fold(tree, fold)
        complexities = _compute_leaf_complexities(tree, risks)
        return FoldPruningPath(complexities, np.append(np.inf, complexities[tree.compute_parents()[1:]]), losses)

    @property
    def _fold_count(self) -> int:
        return 5

    @cached_property
    def _fold_paths(self) -> list[FoldPruningPath]:
        bin_count = int(np.clip(self._class_totals.sum() / 200, *FOLD_BIN_COUNT_RANGE))
        builder = replace(self._builder, levels=bin_numeric_levels(self._levels, self._weights, bin_count))
        folds = create_folds(builder.levels, self._cases, self._weights, self._is_frequency, self._fold_count)
        stage = Message("Cross-validating the tree's size")
        return map_folds(stage, lambda fold: self._evaluate_fold(builder, folds[fold]), len(folds))

    def _sum_path_losses(self, paths: list[FoldPruningPath], complexities: Floats) -> Floats:
        """Return [complexities, losses]: the losses of `paths` at the ascending `complexities`, per training row."""
        changes = np.zeros((len(complexities) + 1, paths[0].losses.shape[1]))
        for path in paths:
            np.add.at(changes, np.searchsorted(complexities, path.leaf_complexities), path.losses)
            np.add.at(changes, np.searchsorted(complexities, path.removal_complexities), -path.losses)
        return changes.cumsum(axis=0)[:-1] / self._class_totals.sum()

    def _estimate_standard_errors(self, complexities: Floats, best: int) -> Floats:
        """Return, per complexity, the standard error by which its validation risk may exceed that at index `best`."""
        risk, mean_square, _error = self._sum_path_losses(self._fold_paths, complexities)[best]
        design_effect = estimate_label_design_effect(self._cases.labels, self._cases.groups)
        variance = max(mean_square - risk**2, 0) * design_effect / self._class_totals.sum()
        return np.full(len(complexities), np.sqrt(variance))

    def _select_complexity(self) -> float:
        """Return the complexity of the smallest tree within one standard error of the lowest validation risk."""
        if not self._fold_paths:
            return 0.0
        breakpoints = np.unique(self._leaf_complexities)
        midpoints = np.sqrt(breakpoints * np.append(breakpoints[1:], max(breakpoints[-1], 1.0)))
        risks = self._sum_path_losses(self._fold_paths, midpoints)[:, 0]
        best = int(risks.argmin())
        return float(midpoints[risks <= risks[best] + self._estimate_standard_errors(midpoints, best) + 1e-12][-1])

    def _decide_pruning(self, size: float | None) -> PruningPlan:
        tree = self._growth_result[0]
        size = self._select_complexity() if size is None else size
        costs, keep_split = self._risks + size * self._risks[0], self._leaf_complexities > size
        subtree_costs = compute_min_subtree_costs(tree, costs)
        paths = self._fold_paths
        error = max(float(self._sum_path_losses(paths, np.array([size]))[0, -1]), 0.0) if paths else None
        return PruningPlan(keep_split, self.pruning_measure, costs, subtree_costs, size, error)
