"""Winnowing: excluding the fields that do not improve a trial tree on held-out rows."""

import numpy as np

from ...core.arrays import Codes, Indices, Mask
from ...core.progress import get_progress
from ...models.tree import Tree
from ...tables.stratification import assign_folds
from .error_estimates import with_prune_confidence
from .layout import LEAF
from .parallel_pruning import prune_locally
from .training import TrainingData, classify_rows
from .tree_builder import convert_to_tree, grow_tree, simplify_tree
from .value_ranks import restrict_fields

_PRUNE_CONFIDENCE = 0.75  # fixed, so that the grown tree does not depend on the setting


def _split_in_halves(labels: Codes, groups: Codes | None = None) -> tuple[Indices, Indices]:
    """Return the row indices of two halves, stratified by `labels`: rows alternate, or whole `groups` are assigned."""
    if groups is not None:
        is_second = assign_folds(labels, 2, 0, groups) == 0  # a single group leaves the first half empty
        return np.flatnonzero(~is_second), np.flatnonzero(is_second)
    by_class, class_sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    class_positions = np.empty(len(labels), np.int64)
    class_positions[by_class] = np.arange(len(labels)) - np.repeat(class_sizes.cumsum() - class_sizes, class_sizes)
    is_first = class_positions % 2 == 0
    is_first &= is_first.cumsum() <= len(labels) // 2
    return np.flatnonzero(is_first), np.flatnonzero(~is_first)


def _mask_field(tree: Tree, field: int, category_count: int) -> Tree:
    """Return a copy of `tree` that treats every value of `field` as missing."""
    tests, upper, routes = np.flatnonzero(tree.field == field), tree.upper.copy(), tree.routes.copy()
    upper[tree.first_child[tests]] = upper[tree.first_child[tests] + 1] = np.nan
    routes[(tree.route_start[tests, None] + np.arange(category_count)).ravel()] = -1
    return tree._replace(upper=upper, routes=routes)


def select_useful_fields(training: TrainingData) -> Mask:
    """Return the mask of the fields to keep.

    A field is dropped if a tree grown on one half of the rows never tests it, or if masking it reduces the errors on
    the other half. The latter are kept after all if a tree grown without them makes more errors.
    """
    fields = np.arange(len(training.table.fields))
    training_indices, holdout_indices = _split_in_halves(training.cases.labels, training.cases.groups)
    if not len(training_indices):
        return fields >= 0
    limits = with_prune_confidence(training.limits, _PRUNE_CONFIDENCE)
    limits = limits._replace(min_cases=max(limits.min_cases / 2, 2.0), mean_gain_factor=0.0, coding_cost_factor=0.0)
    training_cases = training.rows[training_indices]
    holdout_cases = training.rows[holdout_indices]
    holdout_inputs = training.cases.inputs.take(holdout_indices)

    def train_trial_tree(is_usable: Mask) -> tuple[Tree, Mask]:
        table = restrict_fields(training.table, is_usable)
        nodes = grow_tree(table, limits, training_cases)
        is_tested = np.isin(fields, nodes.records["field"])
        nodes = simplify_tree(
            prune_locally(table, limits, nodes, training_cases), training.settings.group_categories, True
        )
        return convert_to_tree(table, nodes, nodes.counts), is_tested

    def count_holdout_errors(tree: Tree) -> float:
        get_progress().check_cancelled()
        return float(
            holdout_cases["weight"][classify_rows(tree, holdout_inputs, None)[0] != holdout_cases["label"]].sum()
        )

    tree, is_tested = train_trial_tree(fields >= 0)
    baseline_errors, is_harmful = count_holdout_errors(tree), np.zeros(len(fields), np.bool_)
    for field in np.unique(tree.field[tree.field != LEAF]).tolist():
        is_harmful[field] = (
            count_holdout_errors(_mask_field(tree, field, int(holdout_inputs.category_counts[field])))
            < baseline_errors - 1e-9
        )
    if is_harmful.any() and count_holdout_errors(train_trial_tree(~is_harmful)[0]) > baseline_errors + 1e-9:
        return is_tested
    return is_tested & ~is_harmful
