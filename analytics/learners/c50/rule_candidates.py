"""The candidate rules of a tree, and their coding costs in bits."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices, Mask
from ...core.progress import get_progress
from ...models.conditions import Condition, PathConditions, merge_conditions
from ...models.routing import blend_leaf_values
from ...models.tree import Tree
from .layout import ORDINAL, THRESHOLD, WEIGHT_TOLERANCE, RankedTable, Records, get_column
from .nodes import NodeArrays
from .rule_generalization import ConditionTree, RuleRows, create_rule_workspace, generalize_rules
from .training import TrainingData
from .tree_builder import count_classes, map_tasks

_BATCH_SIZE = 32  # the nodes whose covers are held as dense bitsets at one time
_TASK_COUNT = 8  # the nodes are divided into this many tasks for the threads
_SAMPLE_WORDS = 64


class CandidateRule(NamedTuple):
    """A generalized rule, with the weights that it classifies correctly and wrongly, its coding cost and its cover."""

    conditions: tuple[Condition, ...]  # several may test the same field
    label: int
    correct_weight: float
    error_weight: float
    cost_bits: float
    word_indices: Codes  # the nonzero words of the bitset of the covered rows
    masks: Indices  # the value of each of those words


def unpack_rows(word_indices: Codes, masks: Indices) -> Indices:
    """Return the indices of the set bits in the sparse bitset whose words at `word_indices` are `masks`."""
    bits = np.flatnonzero(np.unpackbits(masks.view(np.uint8), bitorder="little").view(np.bool_))
    return word_indices[bits >> 6] * np.int64(64) + (bits & 63)


def _pack_rows(mask: Mask) -> Indices:
    return np.packbits(mask, bitorder="little").view(np.int64)


class _ConditionCosts:
    """The coding cost of a condition on a field of `table`, in bits."""

    def __init__(self, table: RankedTable) -> None:
        self._kinds, self._field_bits = table.fields["kind"], math.log2(len(table.fields))
        self._level_counts = table.fields["level_count"]
        self._value_bits, self._present_counts = np.zeros(len(table.fields)), np.zeros(len(table.fields), np.int64)
        for field, (kind, level_count) in enumerate(table.fields[["kind", "level_count"]].tolist()):
            if kind == THRESHOLD:
                self._value_bits[field] = 1 + math.log2(level_count - 1) / 2 if level_count > 2 else 0
            elif kind:
                counts = np.bincount(get_column(table, field) + 1)[1:]
                shares = counts[counts > 0] / len(table.missing_bits)
                self._value_bits[field], self._present_counts[field] = -shares @ np.log2(shares), len(shares)

    def compute_cost(self, condition: Condition) -> float:
        field, category_count = condition.field, len(condition.categories or ())
        if self._kinds[field] == ORDINAL and category_count > 1:
            return self._field_bits + 1 + math.log2(self._level_counts[field]) / 2
        if category_count > 1:
            present_count = int(self._present_counts[field])
            return self._field_bits + math.log2(math.comb(present_count, min(category_count, present_count - 1)))
        return self._field_bits + self._value_bits[field]


def _compute_post_order(tree: Tree) -> tuple[Indices, Codes]:
    """Return each node's post-order position and its depth."""
    sizes = tree.sum_subtrees(np.ones(len(tree.field), np.int64)).tolist()
    starts, depths = [0] * len(sizes), [0] * len(sizes)
    for node in np.flatnonzero(tree.child_count).tolist():
        start = starts[node]
        for child in tree.get_children(node):
            starts[child], depths[child] = start, depths[node] + 1
            start += sizes[child]
    return np.add(starts, sizes) - 1, np.array(depths, np.int32)


def sort_rows_by_leaf(training: TrainingData, tree: Tree, cases: Records) -> RuleRows:
    """Return `cases` ordered by their leaf in `tree`, so that the rows that a rule covers occupy few bitset words."""
    end_nodes = blend_leaf_values(tree, training.cases.inputs, np.empty((len(tree.field), 0)))[1]
    cases = cases[np.argsort(_compute_post_order(tree)[0][end_nodes[cases["row"]]], kind="stable")]
    order, padding = cases["row"].astype(np.int64), (0, -len(cases) % 64)
    values = np.full((len(training.table.fields), len(cases) + padding[1]), -1, np.int32)
    for field in np.unique(tree.field[tree.child_count > 0]):
        values[field, : len(cases)] = get_column(training.table, field)[order]
    labels, weights = np.pad(cases["label"].astype(np.int32), padding), np.pad(cases["weight"], padding)
    class_totals = count_classes(training.table, cases)
    return RuleRows(
        values,
        labels,
        weights,
        class_totals,
        table_rows=order,
        missing_masks=np.array([_pack_rows(column < 0) for column in values]).reshape(len(values), len(labels) // 64),
        class_masks=np.array([_pack_rows(labels == label) for label in range(len(class_totals))]),
        has_unit_weights=bool((cases["weight"] == 1).all()),
    )


def _find_present_codes(values: Codes, word_indices: Codes, masks: Indices, possible_count: int) -> Indices:
    """Return the distinct `values` of the rows in a sparse bitset, of which there are at most `possible_count`."""
    for step in (len(masks) // _SAMPLE_WORDS + 1, 1):  # a sample of the words usually holds them all
        codes = np.flatnonzero(np.bincount(values[unpack_rows(word_indices[::step], masks[::step].copy())]))
        if len(codes) == possible_count or step == 1:
            break
    return codes


def generate_candidates(training: TrainingData, nodes: NodeArrays, tree: Tree, rows: RuleRows) -> list[CandidateRule]:
    """Return the generalized rule of each non-root node that yields one, in post-order and without duplicates.

    `nodes` and `tree` are the same pruned tree, and `rows` comes from `sort_rows_by_leaf`.
    """
    costs = _ConditionCosts(training.table)
    paths = PathConditions(tree, training.cases.fields)
    (positions, depths) = _compute_post_order(tree)
    node_conditions = {node: paths.get_branch_condition(node) for node in range(1, len(positions))}
    first_nodes = {condition: node for node, condition in reversed(node_conditions.items())}
    cost_bits: Floats = np.array([0.0, *map(costs.compute_cost, node_conditions.values())])
    condition_tree = ConditionTree(nodes.records, nodes.routes, tree.compute_parents(), depths, cost_bits)
    order = np.argsort(positions)[:-1]
    order = order[nodes.counts[order].sum(axis=1) >= 1 - WEIGHT_TOLERANCE]
    max_depth, word_count = int(depths.max()), len(rows.labels) // 64
    candidates: dict[tuple[int, frozenset[Condition]], CandidateRule] = {}

    def create_candidate(
        conditions: list[Condition], label: int, error_weight: float, correct_weight: float, cover: Indices
    ) -> CandidateRule:
        """Return the rule, with each category set narrowed to the categories of the rows in the bitset `cover`."""
        word_indices = np.flatnonzero(cover != 0).astype(np.int32)
        masks = cover.take(word_indices)
        subset_fields = {condition.field for condition in conditions if len(condition.categories or ()) > 1}
        for merged in merge_conditions(condition for condition in conditions if condition.field in subset_fields):
            field = merged.field
            codes = _find_present_codes(rows.values[field], word_indices, masks, len(merged.categories or ()))
            if training.table.fields["kind"][field] == ORDINAL:
                codes = np.arange(codes[0], codes[-1] + 1)
            narrowed = Condition(field, categories=frozenset(codes.tolist()))
            conditions = [
                narrowed if condition.field == field and len(condition.categories or ()) > 1 else condition
                for condition in conditions
            ]
        cost = sum(map(costs.compute_cost, conditions)) - math.lgamma(len(conditions) + 1) / math.log(2)
        return CandidateRule(tuple(conditions), label, correct_weight, error_weight, cost, word_indices, masks)

    def run_task(task_nodes: Indices) -> list[tuple[int, frozenset[Condition]]]:
        workspace, keys = create_rule_workspace(max_depth, word_count), []
        cover_buffer = np.empty((_BATCH_SIZE, word_count), np.int64)
        for batch in np.split(task_nodes, range(_BATCH_SIZE, len(task_nodes), _BATCH_SIZE)):
            kept_nodes, cover_weights = np.full((len(batch), max_depth), -1, np.int64), np.zeros((len(batch), 2))
            covers = cover_buffer[: len(batch)]
            generalize_rules(
                rows, condition_tree, batch, workspace, kept_nodes, cover_weights, covers, get_progress().stop
            )
            get_progress().check_cancelled()
            for label, path, (error_weight, correct_weight), cover in zip(
                nodes.records["label"][batch].tolist(), kept_nodes, cover_weights.tolist(), covers, strict=True
            ):
                if conditions := [node_conditions[node] for node in path[path >= 0].tolist()]:
                    keys.append(key := (label, frozenset(conditions)))
                    if key not in candidates:
                        candidates[key] = create_candidate(
                            sorted(conditions, key=first_nodes.__getitem__), label, error_weight, correct_weight, cover
                        )
        return keys

    task_keys = map_tasks(run_task, np.array_split(order, _TASK_COUNT), len(order) * word_count)
    return [candidates[key] for key in dict.fromkeys(key for keys in task_keys for key in keys)]
