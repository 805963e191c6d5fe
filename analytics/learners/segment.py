"""Risk segments: a tree of few, large leaves that is optimized for ranking rows.

The main loss of a small tree is variance in its choice of splits. So it is grown on soft labels instead of the classes,
pruned by each split's contribution to the AUC, and sized by cross-validation of both steps.
"""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices
from ..messages import Message
from ..models.encoding import CATEGORY
from ..models.tree import Tree
from .levelwise.binary_splits import SplitCriterion, find_binary_splits
from .levelwise.count_tables import CountTables, TableSplits, TrainingSample
from .levelwise.folds import InnerFold, create_folds, map_folds
from .levelwise.grower import LevelwiseTreeBuilder
from .levelwise.learner import LevelwiseLearner, PruningPlan
from .levelwise.levels import FieldLevels, mask_rare_categories
from .levelwise.pruning import compute_min_subtree_costs, compute_pruning_alphas
from .levelwise.smoother import estimate_soft_labels

FOLD_COUNT = 3
MAX_SEGMENTS = 16  # unless there are many classes, or `max_leaves` is set
MAX_SMOOTHED_CLASSES = 4
MIN_SUPPORT = 5  # the minimum rows of a segment, and of a category that is not treated as missing
PRIOR_WEIGHT = 100  # the pseudo-count of a node's mean soft label, beside its observed counts
# Validation shrinks node rates toward the root's, so that a correctly ordered split passes even if overestimated.
NODE_RATE_WEIGHT = 0.4
MIN_IMPROVEMENT_SHARE = 0.99  # of the largest validation improvement at any size
CATEGORY_PENALTY_BITS = 0.5  # the gain expected by chance from assigning one category to the better branch


class FoldLossCurve(NamedTuple):
    """The validation losses of a tree grown without one fold, pruned to 1, 2, 3 ... leaves."""

    losses: Floats  # which select the size: log loss, or squared error
    errors: Floats

    @classmethod
    def from_node_losses(cls, tree: Tree, split_nodes: Indices, losses: Floats, errors: Floats) -> FoldLossCurve:
        """Return the curve as `split_nodes` are split in turn. `losses` and `errors` are each node's as a leaf."""
        left = tree.first_child[split_nodes]
        changes = (np.append(loss[0], loss[left] + loss[left + 1] - loss[split_nodes]) for loss in (losses, errors))
        return cls(*map(np.cumsum, changes))


def _sum_leaf_deviations(tree: Tree, sizes: Floats) -> Floats:
    """Return [nodes, classes]: the sum over each node's leaves of `sizes` × |leaf rate − node rate|."""
    deviations, parents = np.zeros_like(tree.values), tree.compute_parents().astype(np.int64)
    leaves = ancestors = tree.find_leaves()
    while len(leaves := leaves[ancestors > 0]):
        ancestors = parents[ancestors[ancestors > 0]]
        np.add.at(deviations, ancestors, sizes[leaves, None] * np.abs(tree.values[leaves] - tree.values[ancestors]))
    return deviations


def compute_ranking_losses(tree: Tree) -> Floats:
    """Return each node's approximate share of the discordant row pairs as a leaf; `tree` is unpruned.

    The node's rows are ranked against the leaves of `tree`, and tie with each other. The sum over the leaves of `tree`
    is 1 − AUC, averaged over the classes.
    """
    sizes, leaves = tree.node_weights / tree.counts[0].sum(), tree.find_leaves()
    losses = []
    for rates, deviation in zip(tree.values.T, _sum_leaf_deviations(tree, sizes).T, strict=True):
        sorted_leaves = leaves[rates[leaves].argsort()]
        positions = np.searchsorted(rates[sorted_leaves], rates)
        positives, negatives = (np.append(0, (sizes * part)[sorted_leaves].cumsum()) for part in (rates, 1 - rates))
        if positives[-1] > 1e-12 and negatives[-1] > 1e-12:
            discordant = (
                (1 - rates) * positives[positions] + rates * (negatives[-1] - negatives[positions]) + deviation / 2
            )
            losses.append(sizes * discordant / (2 * positives[-1] * negatives[-1]))
    return np.mean(losses, axis=0) if losses else np.zeros(len(sizes))


def rank_splits(tree: Tree, leaf_losses: Floats) -> tuple[Indices, Floats]:
    """Return the split nodes with a positive pruning alpha, descending and parents first; and every node's alpha."""
    alphas = compute_pruning_alphas(tree, leaf_losses).round(12)
    return np.argsort(-alphas, kind="stable")[: np.count_nonzero(alphas)], alphas


def count_extra_categories(tables: CountTables) -> Indices:
    """Return the number of categories beyond two in each of `tables`; 0 for an ordered or numeric field."""
    return (tables.kinds == CATEGORY) * np.maximum(tables.count_entries() - 3, 0)


def _shrink_node_rates(tree: Tree, is_smoothed: bool) -> Tree:
    """Return `tree` with its observed rates shrunk toward its soft-label rates if `is_smoothed`, else the parent's."""
    sizes = tree.node_weights[:, None]
    if is_smoothed:
        return tree.with_values((tree.counts + PRIOR_WEIGHT * tree.values) / (sizes + PRIOR_WEIGHT))
    shares, parents = tree.counts / sizes, tree.compute_parents()
    for nodes in tree.get_depth_slices()[1:]:
        shares[nodes] = (tree.counts[nodes] + shares[parents[nodes]]) / (sizes[nodes] + 1)
    return tree.with_values(shares)


class SegmentLearner(LevelwiseLearner):
    method = "segment"
    size_setting = "max_leaves"
    bin_count = 48
    grows_with_costs = False  # costs move the cut-off, but do not change the optimal ranking
    default_max_depth: ClassVar[int] = 8  # unless `max_depth` is set
    pruning_measure = Message("ranking loss plus the price of the segments")

    def list_sizes(self) -> tuple[float, ...]:
        return (48, 32, 24, 16, 12, 10, 8, 6, 4, 3, 2)

    def _compute_default_min_weight(self) -> float:
        return max(super()._compute_default_min_weight(), min(MIN_SUPPORT, self._class_totals.sum() // 7))

    def _build_levels(self) -> FieldLevels:
        return mask_rare_categories(super()._build_levels(), self._weights, min(MIN_SUPPORT, self._min_weight))

    @cached_property
    def _folds(self) -> list[InnerFold]:
        return create_folds(self._levels, self._cases, self._weights, self._is_frequency, FOLD_COUNT)

    @cached_property
    def _fold_soft_labels(self) -> list[Floats]:
        """Each fold's soft labels for all rows; arrays of zero rows if smoothing does not apply."""
        levels, folds, class_count = self._levels, self._folds, self.cases.class_count
        if class_count > MAX_SMOOTHED_CLASSES or np.count_nonzero(self._class_totals) < 2 or not self.cases.fields:
            return [np.empty((0, class_count))] * len(folds)
        return map_folds(
            Message("Estimating each row's chances"),
            lambda fold: estimate_soft_labels(levels, self._cases.labels, class_count, folds[fold], seed=fold),
            len(folds),
        )

    @cached_property
    def _sample(self) -> TrainingSample:
        soft_labels = np.mean(self._fold_soft_labels or [np.empty((0, self.cases.class_count))], axis=0)
        return TrainingSample(self._cases.labels, self._weights, soft_labels)

    @property
    def _is_smoothed(self) -> bool:
        return len(self._sample.soft_labels) > 0

    @cached_property
    def _variance_ratio(self) -> float:
        """The variance of the soft labels, divided by that of one-hot labels with the same mean."""
        soft_labels, shares = self._sample.soft_labels, self._weights / self._weights.sum()
        if not self._is_smoothed:
            return 1.0
        means = self._sample.compute_target_totals() / self._weights.sum()
        return float((np.einsum("r,rc,rc->", shares, soft_labels, soft_labels) - means @ means) / (1 - means @ means))

    def _split_tables(self, tables: CountTables) -> TableSplits:
        """Score by information gain, and by that gain less the chance gain of the table's number of categories."""
        gains, branches = find_binary_splits(
            tables, SplitCriterion(False, self._class_factors, self._min_weight, float(MIN_SUPPORT))
        )
        weights = np.add.reduceat(tables.counts, tables.starts[:-1]).sum(axis=1)
        extra_categories = count_extra_categories(tables)
        return TableSplits(
            np.column_stack(
                [gains, gains[:, 0] - CATEGORY_PENALTY_BITS * self._variance_ratio * extra_categories / weights]
            ),
            branches,
        )

    def _get_measure_names(self) -> tuple[Message, ...]:
        gain = Message("information gain on smoothed rates") if self._is_smoothed else Message("information gain")
        return gain, Message("gain after allowing for many categories")

    @property
    def _builder(self) -> LevelwiseTreeBuilder:
        return replace(super()._builder, max_depth=self.settings.max_depth or self.default_max_depth)

    def get_unpruned_tree(self) -> Tree:
        return _shrink_node_rates(super().get_unpruned_tree(), self._is_smoothed)

    def _evaluate_fold(self, fold_index: int) -> FoldLossCurve:
        fold, soft_labels = self._folds[fold_index], self._fold_soft_labels[fold_index]
        grown_tree = self._builder.grow_tree(
            TrainingSample(self._cases.labels, fold.expand_train_weights(len(self._cases)), soft_labels)
        )[0]
        tree = _shrink_node_rates(grown_tree, self._is_smoothed)
        split_nodes = rank_splits(grown_tree, compute_ranking_losses(grown_tree))[0]
        validation_counts = fold.count_validation_classes(tree, self._cases)
        errors = (
            validation_counts.sum(axis=1)
            - validation_counts[np.arange(len(validation_counts)), self._predict_node_classes(tree)]
        )
        rates = np.maximum(NODE_RATE_WEIGHT * tree.values + (1 - NODE_RATE_WEIGHT) * tree.values[0], 1e-9)
        return FoldLossCurve.from_node_losses(
            tree, split_nodes, -(validation_counts * np.log(rates)).sum(axis=1), errors
        )

    @cached_property
    def _fold_curves(self) -> list[FoldLossCurve]:
        return map_folds(Message("Cross-validating the tree's size"), self._evaluate_fold, len(self._folds))

    def _compute_validation_losses(self, leaf_counts: Indices) -> Floats:
        """Return [2, leaf_counts]: the validation loss and error per row at each of `leaf_counts`."""
        losses = [np.array(curve).take(leaf_counts - 1, axis=1, mode="clip") for curve in self._fold_curves]
        return np.sum(losses, axis=0) / self._class_totals.sum()

    def _find_split_count(self, max_leaves: int, min_share: float) -> int:
        """Return the fewest splits with `min_share` of the best validation improvement of up to `max_leaves` leaves."""
        losses = self._compute_validation_losses(np.arange(1, max_leaves + 1))[0]
        return int(np.argmax(losses[0] - losses >= min_share * (losses[0] - losses.min())))

    def _select_leaf_count(self) -> int:
        """Return the smallest size that reaches `MIN_IMPROVEMENT_SHARE` in validation, scaled to all the rows."""
        max_leaves = max(MAX_SEGMENTS, 2 * int(np.count_nonzero(self._class_totals)))
        if not self._fold_curves:
            return max_leaves
        split_count = self._find_split_count(max_leaves, MIN_IMPROVEMENT_SHARE)
        # The full sample supports more splits than a fold's training rows do.
        return min(max_leaves, 1 + split_count * FOLD_COUNT // (FOLD_COUNT - 1))

    def _compute_leaf_losses(self, tree: Tree) -> Floats:
        """Return the loss that pruning minimizes, of each node of the unpruned `tree` as a leaf."""
        return compute_ranking_losses(tree)

    @cached_property
    def _leaf_losses(self) -> Floats:
        return self._compute_leaf_losses(self._growth_result[0])

    @cached_property
    def _split_ranking(self) -> tuple[Indices, Floats]:
        return rank_splits(self._growth_result[0], self._leaf_losses)

    def _decide_pruning(self, size: float | None) -> PruningPlan:
        tree, (split_nodes, alphas) = self._growth_result[0], self._split_ranking
        size = min(self._select_leaf_count(), len(split_nodes) + 1) if size is None else max(int(size), 1)
        keep_split = np.zeros(len(alphas), np.bool_)
        keep_split[split_nodes[: size - 1]] = True
        # Any alpha between those of the last split kept and the first one pruned gives this tree.
        alpha = np.append(alphas[split_nodes], [0.0, 0.0])[min(max(size - 2, 0), len(split_nodes)) :][
            : min(size, 2)
        ].mean()
        costs = self._leaf_losses + alpha
        error = max(float(self._compute_validation_losses(np.array([size]))[1, 0]), 0.0) if self._fold_curves else None
        return PruningPlan(keep_split, self.pruning_measure, costs, compute_min_subtree_costs(tree, costs), size, error)
