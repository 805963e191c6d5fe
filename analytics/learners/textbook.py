"""The textbook tree: information gain, a branch per category, and pruning by a normal bound on the error rate."""

from statistics import NormalDist

import numpy as np

from ..core.arrays import Floats
from ..messages import Message
from ..models.encoding import CATEGORY
from .levelwise.binary_splits import SplitCriterion, compute_impurity, find_binary_splits
from .levelwise.count_tables import CountTables, TableSplits
from .levelwise.learner import LevelwiseLearner, PruningPlan
from .levelwise.pruning import compute_min_subtree_costs

MIN_GAIN = 1e-4  # bits; a split with a smaller gain would be displayed as 0.000


def _estimate_error_rate(rate: Floats, weights: Floats, confidence: float) -> Floats:
    """Return f + z·√(f·(1 − f)/N) for f = `rate`, N = `weights` and z the two-sided normal quantile of `confidence`."""
    return rate + NormalDist().inv_cdf(0.5 + confidence / 2) * np.sqrt(rate * (1 - rate) / weights)


def _split_by_category(tables: CountTables, criterion: SplitCriterion, out: TableSplits) -> None:
    """Write a branch per category to `out` for each unordered table, with missing as one more category.

    Categories below `criterion.min_weight` share one branch, or join the largest if their total is still below it.
    """
    category_tables, lengths = np.flatnonzero(tables.kinds == CATEGORY), tables.count_entries()
    if not len(category_tables):
        return
    entries = np.flatnonzero(np.repeat(tables.kinds == CATEGORY, lengths))
    starts = lengths[category_tables].cumsum() - lengths[category_tables]
    entry_tables = np.repeat(np.arange(len(category_tables)), lengths[category_tables])
    weights = tables.counts[entries].sum(axis=1)
    has_branch = weights >= criterion.min_weight
    branch_totals = np.bincount(entry_tables, has_branch).astype(np.int64)
    ranks = has_branch.cumsum() - 1 - (branch_totals.cumsum() - branch_totals)[entry_tables]
    has_pooled_branch = np.bincount(entry_tables, weights * ~has_branch) >= criterion.min_weight
    largest_branch = np.maximum(ranks[np.lexsort((-weights, entry_tables))[starts]], 0)
    out.branches[entries] = np.where(
        has_branch, ranks, np.where(has_pooled_branch, branch_totals, largest_branch)[entry_tables]
    )

    branch_counts = np.zeros((len(entries), len(criterion.class_factors)))
    np.add.at(
        branch_counts, starts[entry_tables] + out.branches[entries], tables.counts[entries] * criterion.class_factors
    )
    totals = np.add.reduceat(branch_counts, starts)
    child_impurity = np.add.reduceat(
        compute_impurity(branch_counts, use_gini=False) * branch_counts.sum(axis=1), starts
    )
    gains = np.maximum(compute_impurity(totals, use_gini=False) - child_impurity / totals.sum(axis=1), 0)
    out.scores[category_tables, 0] = np.where(branch_totals + has_pooled_branch > 1, gains, np.nan)


class TextbookLearner(LevelwiseLearner):
    method = "textbook"
    size_setting = "prune_confidence"
    # A pure leaf's error estimate is zero, so a tree grown to single rows could not be pruned.
    min_weight_share = 0.005

    def list_sizes(self) -> tuple[float, ...]:
        return (0.0, 0.25, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95, 0.99)

    def _split_tables(self, tables: CountTables) -> TableSplits:
        criterion = SplitCriterion(use_gini=False, class_factors=self._class_factors, min_weight=self._min_weight)
        table_splits = find_binary_splits(tables, criterion, include_categories=False)
        _split_by_category(tables, criterion, table_splits)
        return table_splits

    def _compute_merits(self, scores: Floats) -> Floats:
        return scores[..., 0] - MIN_GAIN

    def _get_measure_names(self) -> tuple[Message, ...]:
        return (Message("information gain"),)

    def _decide_pruning(self, size: float | None) -> PruningPlan:
        tree = self._growth_result[0]
        size = self.settings.prune_confidence if size is None else size
        # With unit costs, this is each node's weight.
        max_risks = np.maximum(tree.counts @ self._cost_matrix.max(axis=1), 1e-300)
        leaf_errors = _estimate_error_rate(
            np.minimum(self._compute_risks(tree) / max_risks, 1), tree.node_weights, size
        )
        subtree_errors = compute_min_subtree_costs(tree, leaf_errors * max_risks) / max_risks
        error = min(leaf_errors[0], subtree_errors[0], 1.0) if self._loss is None else None
        return PruningPlan(
            subtree_errors <= leaf_errors + 1e-12,
            Message("estimated error rate"),
            leaf_errors,
            subtree_errors,
            size,
            error,
        )
