"""Segments of a numeric target: a tree of few, large leaves.

As for classes, the tree is grown on smoothed values, and sized by cross-validation. Extreme values are capped for both,
so that they neither attract splits nor hide the other rows' differences. A node predicts its uncapped, observed mean.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Indices
from ..core.progress import get_progress
from ..messages import Message
from ..models.coverage import find_end_nodes
from ..models.node_statistics import compute_node_moments, sum_by_node
from ..models.tree import LEAF, Tree
from .base import SplitEvaluation
from .levelwise.count_tables import WEIGHT, CountTables, TableSplits, TrainingSample
from .levelwise.folds import map_folds
from .levelwise.lookahead import grow_with_lookahead
from .levelwise.regression import (
    RegressionLearner,
    cap_extreme_values,
    compute_relative_errors,
    compute_validation_errors,
    standardize_values,
)
from .levelwise.smoother import estimate_values
from .levelwise.variance_splits import find_variance_splits
from .segment import MIN_SUPPORT, FoldLossCurve, SegmentLearner, count_extra_categories, rank_splits

MAX_SEGMENTS = 32  # unless `max_leaves` is set
MAX_SMOOTHED_ROWS = 30_000  # more rows are neither smoothed nor grown with lookahead, which would multiply the time
MIN_IMPROVEMENT_SHARE = 0.998  # of the largest validation improvement at any size
RESIDUAL_SHARE = 0.2  # of each row's residual that its smoothed value keeps
CATEGORY_PENALTY = 0.7  # the sum of squares, in variances, expected from assigning one category to the better branch


class SegmentRegressionLearner(RegressionLearner, SegmentLearner):
    pruning_measure = Message("unexplained share of smoothed variance plus the price of the segments")
    bin_count = 128
    default_max_depth = 10

    def list_sizes(self) -> tuple[float, ...]:
        return (64, 48, 32, 24, 16, 12, 8, 6, 4, 3, 2)

    @cached_property
    def _capped_values(self) -> Floats:
        """The capped target, standardized."""
        values = cap_extreme_values(self._values, self._weights, self._compute_default_min_weight())
        return standardize_values(values, self._weights)

    @property
    def _is_smoothed(self) -> bool:
        return bool(self.cases.fields and self._folds and self._class_totals.sum() <= MAX_SMOOTHED_ROWS)

    @cached_property
    def _fold_soft_labels(self) -> list[Floats]:
        """Each fold's smoothed values for all rows."""
        levels, folds, values = self._levels, self._folds, self._capped_values
        if not self._is_smoothed:
            return [values] * len(folds)

        def smooth_values(fold: int) -> Floats:
            estimates = estimate_values(levels, values, folds[fold], seed=fold)
            return estimates + RESIDUAL_SHARE * (values - estimates)

        return map_folds(Message("Estimating each row's value"), smooth_values, len(folds))

    @cached_property
    def _sample(self) -> TrainingSample:
        return self._create_sample(np.mean(self._fold_soft_labels or [self._capped_values], axis=0), self._weights)

    def _split_tables(self, tables: CountTables) -> TableSplits:
        """Score by the share of variance explained, and by that less the chance share of the table's categories."""
        shares, branches = find_variance_splits(tables, self._min_weight, float(MIN_SUPPORT))
        weights = np.add.reduceat(tables.counts[:, WEIGHT], tables.starts[:-1])
        chance_shares = CATEGORY_PENALTY * count_extra_categories(tables) / weights
        return TableSplits(np.column_stack([shares, shares[:, 0] - chance_shares]), branches)

    def _get_measure_names(self) -> tuple[Message, ...]:
        share = (
            Message("share of smoothed variance explained")
            if self._is_smoothed
            else Message("share of variance explained")
        )
        return share, Message("share after allowing for many categories")

    def _compute_leaf_losses(self, tree: Tree) -> Floats:
        return compute_relative_errors(self._measure_nodes(tree, self._sample.values))

    def _grow_tree(self) -> tuple[Tree, Floats]:
        if not self._is_smoothed:
            return super()._grow_tree()
        leaf_count = self._select_leaf_count()
        get_progress().report(Message("Growing the branches"))
        leaf_counts = [max(leaf_count // divisor, 2) for divisor in (1, 2, 4)]  # users often ask for fewer segments
        return grow_with_lookahead(self._builder, self._sample, self._compute_leaf_losses, leaf_counts)

    def get_unpruned_tree(self) -> Tree:
        with self._lock:
            return self._growth_result[0]

    def _evaluate_fold(self, fold_index: int) -> FoldLossCurve:
        fold, smoothed = self._folds[fold_index], self._fold_soft_labels[fold_index]
        weights = fold.expand_train_weights(len(smoothed))
        weights *= (
            self._weights.sum() / weights.sum()
        )  # so that the minimum branch allows as many leaves as all rows do
        tree = self._builder.grow_tree(self._create_sample(smoothed, weights))[0]
        end_nodes = find_end_nodes(tree, self._cases.inputs)
        leaf_losses = compute_relative_errors(compute_node_moments(tree, end_nodes, smoothed, weights))
        losses, errors = (
            compute_validation_errors(tree, end_nodes, values, fold)
            for values in (self._capped_values, standardize_values(self._values, self._weights))
        )
        return FoldLossCurve.from_node_losses(tree, rank_splits(tree, leaf_losses)[0], losses, errors)

    def _select_leaf_count(self) -> int:
        return 1 + self._find_split_count(MAX_SEGMENTS, MIN_IMPROVEMENT_SHARE) if self._folds else MAX_SEGMENTS

    def _find_grown_field(self, rows: Indices, fractions: Floats) -> int:
        """Return the field tested by the node of the unpruned tree that holds exactly `rows`; otherwise LEAF."""
        tree, weights = self.get_unpruned_tree(), self._compute_node_row_weights(rows, fractions)
        reached = sum_by_node(tree, find_end_nodes(tree, self._cases.inputs), weights)
        matches = np.isclose(reached, tree.node_weights, rtol=1e-9) & np.isclose(reached, reached[0], rtol=1e-9)
        return int(tree.field[matches].max(initial=LEAF))

    def evaluate_splits(self, rows: Indices, fractions: Floats) -> SplitEvaluation:
        """Put the field that lookahead chose first, and mark those that it passed over."""
        evaluation, field = super().evaluate_splits(rows, fractions), self._find_grown_field(rows, fractions)
        if field in (LEAF, evaluation.chosen_field):
            return evaluation
        candidates, remark = evaluation.candidates, Message("the splits below it would explain less")
        rank = [candidate.field for candidate in candidates].index(field)
        rejected = (replace(candidate, remark=remark) for candidate in candidates[:rank])
        return replace(
            evaluation, candidates=(candidates[rank], *rejected, *candidates[rank + 1 :]), chosen_field=field
        )
