"""The training data in the form that the kernels need, and the pruning steps that follow growth."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats
from ...errors import DataError
from ...models.encoding import Cases, EncodedInputs
from ...models.prediction import choose_classes
from ...models.routing import blend_leaf_values
from ...models.tree import Tree
from ...models.tree_predictor import get_tie_break_class
from ..settings import ModelSettings, StudySettings
from ..weights import compute_mean_weight
from .layout import LEAF, RankedTable, Records, TreeLimits
from .nodes import NodeArrays
from .parallel_pruning import prune_locally
from .tree_builder import apply_global_pruning, convert_to_tree, create_cases, simplify_tree
from .value_ranks import build_ranked_table, restrict_fields

DEFAULT_MIN_CASES = 2
MAX_CLASSES = 1000
_NO_DEPTH_LIMIT = 1 << 30


class TrainingData(NamedTuple):
    """Everything that is derived once from the cases and the settings."""

    cases: Cases
    settings: ModelSettings
    loss: Floats | None
    table: RankedTable
    limits: TreeLimits
    weights: Floats  # case weights, scaled to a mean of 1
    class_weights: Floats
    rows: Records  # a case record per row, weighted by case weight times class weight


def _compute_class_weights(counts: Floats, settings: ModelSettings, loss: Floats | None) -> Floats:
    """Return each class's misclassification cost under `loss`, scaled so that the mean over `counts` is 1.

    With more than two classes, costs alone do not affect growth, as in C5.0, but `settings.class_weight` does for a
    tree.
    """
    if loss is None or not loss.any() or (len(counts) > 2 and (settings.rules or not settings.class_weight)):
        return np.ones(len(counts))
    costs = np.maximum(loss.sum(axis=1), 1e-3 * loss.max())
    return costs * counts.sum() / (costs @ counts)


def prepare_training(cases: Cases, settings: ModelSettings, loss: Floats | None) -> TrainingData:
    """Rank and weight `cases`; `loss` is the [actual, predicted] cost matrix, or None for equal costs.

    Raise `DataError` if the target has more than `MAX_CLASSES` classes.
    """
    if cases.class_count > MAX_CLASSES:
        raise DataError(
            "The target has {count:,} classes; the limit is {limit:,}. Merge some, or choose another target.",
            count=cases.class_count,
            limit=MAX_CLASSES,
        )
    weights = np.broadcast_to(1.0, len(cases))
    if cases.weights is not None:
        weights = cases.weights / compute_mean_weight(cases, cases.weights)
    class_weights = _compute_class_weights(
        np.bincount(cases.labels, weights, cases.class_count).astype(np.float64), settings, loss
    )
    # The kernels correct for class weights only with two classes; with more, they treat them as case weights.
    table = build_ranked_table(
        cases.inputs, class_weights if cases.class_count == 2 else np.ones(cases.class_count), settings.group_categories
    )
    if isinstance(settings, StudySettings) and settings.excluded_fields:
        # A field's "is missing" indicator has its name, but is ordered, and so stays usable.
        is_excluded = [field.kind == "category" and field.name in settings.excluded_fields for field in cases.fields]
        table = restrict_fields(table, ~np.array(is_excluded))
    # The minimum gain moves from the mean gain on small tables to the cost of coding a field on large ones.
    size_factor = min(max(((cases.table_row_count or len(cases)) // cases.class_count - 500) / 500, 0.0), 1.0)
    limits = TreeLimits(
        min_cases=float((settings.min_cases or DEFAULT_MIN_CASES) * class_weights.min()),
        max_depth=settings.max_depth or _NO_DEPTH_LIMIT,
        mean_gain_factor=1 - size_factor,
        coding_cost_factor=0.9 * size_factor,
    )
    rows = create_cases(np.arange(len(cases)), cases.labels, weights * class_weights[cases.labels])
    return TrainingData(cases, settings, loss, table, limits, weights, class_weights, rows)


def convert_to_unweighted_tree(training: TrainingData, nodes: NodeArrays) -> Tree:
    """Return the `Tree` for `nodes`, with the class weights divided out of its counts."""
    return convert_to_tree(training.table, nodes, nodes.counts / training.class_weights)


def classify_rows(tree: Tree, inputs: EncodedInputs, loss: Floats | None) -> tuple[Codes, Floats]:
    """Return the class that `tree` predicts under `loss` for each row of `inputs`, and the blended class shares."""
    shares = blend_leaf_values(tree, inputs, tree.values)[0]
    return choose_classes(shares, loss, get_tie_break_class(tree)), shares


def count_training_errors(training: TrainingData, nodes: NodeArrays, rows: Records) -> float:
    """Return the weight of the `rows` that `nodes` misclassifies, from the leaf counts where possible."""
    is_leaf = nodes.records["field"] == LEAF
    if not training.table.fields["missing_bit"][nodes.records["field"][~is_leaf]].any():
        return float(nodes.counts[is_leaf].sum() - nodes.counts[is_leaf].max(axis=1).sum())
    labels = classify_rows(convert_to_tree(training.table, nodes, nodes.counts), training.cases.inputs, None)[0]
    return float(rows["weight"][labels[rows["row"]] != rows["label"]].sum())


def prune_tree(training: TrainingData, limits: TreeLimits, nodes: NodeArrays, rows: Records) -> NodeArrays:
    """Return a copy of `nodes` pruned locally on `rows`, then globally if the settings allow, and simplified."""
    settings = training.settings
    nodes = prune_locally(training.table, limits, nodes, rows)
    if settings.global_pruning is not False and training.loss is None:
        nodes = apply_global_pruning(nodes, count_training_errors(training, nodes, rows))
    merge_nonempty = settings.group_categories or not (settings.rules or limits.leaves_per_row)
    return simplify_tree(nodes, settings.group_categories, merge_nonempty)
