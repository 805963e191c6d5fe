"""Choosing the field that splits a node."""

import math

import numpy as np

from ...core.arrays import Floats
from ...jit.decorators import jit_force_inline, jit_inner, jit_kernel_no_refcount, jit_no_refcount
from .category_splits import MAX_GROUPS, score_categories
from .entropy import find_majority_class, sum_counts
from .layout import (
    BRANCH_DTYPE,
    GROUP_DTYPE,
    GROUPED,
    LEAF,
    MULTIWAY,
    ORDINAL,
    SCORE_DTYPE,
    THRESHOLD,
    UNUSED,
    WEIGHT_TOLERANCE,
    CategoryWorkspace,
    GrowthWorkspace,
    RankedTable,
    Records,
    RowBlock,
    ThresholdWorkspace,
    TreeLimits,
)
from .merge_losses import VECTOR_WIDTH
from .nodes import NodeArrays
from .numeric_splits import CHUNK_SIZE, penalize_threshold, score_threshold

MIN_GAIN = 1e-4
_TIE_TOLERANCE = 1e-10


@jit_inner
def create_workspace(table: RankedTable, row_count: int) -> GrowthWorkspace:
    """Allocate the scratch arrays for nodes of up to `row_count` rows of `table`."""
    class_count, category_count, max_levels = len(table.class_weights), 0, 2
    for field in range(len(table.fields)):
        if table.fields[field].kind > THRESHOLD:
            category_count += table.fields[field].level_count
            max_levels = max(max_levels, table.fields[field].level_count)
    max_groups = min(max_levels, row_count, MAX_GROUPS)
    class_buffers, row_buffers = np.empty((3, class_count)), np.empty((4, row_count + 1), np.uint32)
    numeric = ThresholdWorkspace(
        np.empty(row_count + 1),
        np.empty(class_count, np.int64),
        np.empty((4, CHUNK_SIZE + 8)),
        np.empty((3, CHUNK_SIZE + 8), np.uint32),
        np.empty((row_count // CHUNK_SIZE + 1, 3)),
        class_buffers,
    )
    categorical = CategoryWorkspace(
        np.empty((2, category_count), np.int32),
        class_buffers,
        np.empty((max_levels + 1, class_count)),
        row_buffers[0],
        np.empty(max_levels + 1, np.bool_),
        np.empty((max_levels + 2, class_count)),
        np.empty(max_levels, GROUP_DTYPE),
        np.empty(max_levels + 1, np.int64),
        np.empty(max_groups * max_groups // 2),
        np.empty((2, class_count + 1, max_groups + VECTOR_WIDTH)),
        np.empty(max_groups + VECTOR_WIDTH),
    )
    for cell in range(max_levels + 1):
        categorical.is_present[cell] = False
        for label in range(class_count):
            categorical.histogram[cell, label] = 0.0
    return GrowthWorkspace(
        np.empty(len(table.fields), SCORE_DTYPE),
        numeric,
        categorical,
        row_buffers,
        np.empty(max_levels + 2, BRANCH_DTYPE),
    )


@jit_force_inline
def _compute_max_leaves(weight: float, limits: TreeLimits) -> float:
    return math.floor(limits.leaves_per_row * weight + 0.5) if limits.leaves_per_row else math.inf


@jit_kernel_no_refcount
def can_split(counts: Floats, depth: int, limits: TreeLimits) -> bool:
    """Return whether `limits` allow a split of a node with the class `counts` at `depth`."""
    weight = sum_counts(counts)
    if weight < 2 * limits.min_cases - WEIGHT_TOLERANCE or counts[find_majority_class(counts)] >= 0.999 * weight:
        return False
    return depth < limits.max_depth and _compute_max_leaves(weight, limits) >= 2


@jit_no_refcount
def choose_field(
    table: RankedTable, limits: TreeLimits, block: RowBlock, counts: Floats, workspace: GrowthWorkspace
) -> tuple[int, float]:
    """Score every field on the rows of `block`, whose class counts are `counts`, into `workspace.scores`.

    Return the field with the best gain ratio, or LEAF if none qualifies, and the minimum gain to qualify.
    """
    cases, weight = block.cases[block.start : block.end], sum_counts(counts)
    if len(counts) == 2:
        for index in range(len(cases)):
            workspace.numeric.signed_weights[index] = cases[index].weight * (1.0 - 2.0 * cases[index].label)
    for field in range(len(table.fields)):
        field_record, score = table.fields[field], workspace.scores[field]
        score.gain = 0.0
        if field_record.kind == THRESHOLD:
            order = block.orders[field_record.workspace_offset][block.start : block.end]
            score_threshold(
                order, cases, table.numbers[field_record.slot], counts, limits.min_cases, workspace.numeric, score
            )
        elif field_record.kind != UNUSED:
            codes = table.codes[field_record.slot]
            score_categories(
                field_record, codes, cases, weight, limits.min_cases, table.stirling_table, workspace.categorical, score
            )
            if score.branch_count > _compute_max_leaves(weight, limits) + 1:
                score.gain = 0.0
    candidate_count, gain_sum = 0, 0.0
    for field in range(len(table.fields)):
        field_record, score = table.fields[field], workspace.scores[field]
        if field_record.kind == THRESHOLD and score.gain > 0:
            penalize_threshold(table.numbers[field_record.slot], weight, score)
        if score.gain >= MIN_GAIN:
            candidate_count += 1
            gain_sum += score.gain
    if not candidate_count:
        return LEAF, MIN_GAIN

    min_gain = (
        limits.mean_gain_factor * gain_sum / candidate_count
        + limits.coding_cost_factor * math.log2(candidate_count) / weight
    )
    min_gain = max(0.999 * min_gain, MIN_GAIN)
    best_field, best_ratio = LEAF, 0.0
    for field in range(len(table.fields)):
        score = workspace.scores[field]
        if score.gain < min_gain:
            continue
        ratio, best_score = score.gain / score.split_information, workspace.scores[max(best_field, 0)]
        is_simpler = score.branch_count < best_score.branch_count or (
            score.branch_count == best_score.branch_count and score.gain > best_score.gain + _TIE_TOLERANCE
        )
        if best_field == LEAF or ratio > best_ratio + _TIE_TOLERANCE or (ratio > 0.999 * best_ratio and is_simpler):
            best_field, best_ratio = field, ratio
    return best_field, min_gain


@jit_no_refcount
def _find_midpoint_rank(table: RankedTable, field: int, score: Records) -> int:
    """Return the rank of the greatest training value of `field` that does not exceed the midpoint of `score`'s cut."""
    slot, rank_rows = table.fields[field].slot, table.rank_rows[table.fields[field].rank_offset :]
    values = table.numbers[slot]
    midpoint = values[score.low_row] / 2 + values[score.high_row] / 2
    low, high = table.ranks[slot, score.low_row], table.ranks[slot, score.high_row]
    while high - low > 1:
        middle = (low + high) // 2
        if values[rank_rows[middle]] <= midpoint:
            low = middle
        else:
            high = middle
    return low


@jit_no_refcount
def set_test(table: RankedTable, field: int, workspace: GrowthWorkspace, nodes: NodeArrays, node: int) -> None:
    """Store `field`'s split from `workspace` as the test of `node`. `nodes` must have the capacity for its routes."""
    field_record, score, test = table.fields[field], workspace.scores[field], nodes.records[node]
    test.field, test.child_count, test.route_start, test.route_count = field, 2, nodes.lengths[1], 0
    if field_record.kind == THRESHOLD:
        test.cut_rank = _find_midpoint_rank(table, field, score)
        return
    test.child_count = score.branch_count if field_record.kind == GROUPED else score.group_count
    test.route_count = field_record.level_count
    nodes.lengths[1] += field_record.level_count
    routes = nodes.routes[test.route_start :]
    present_codes = workspace.categorical.codes[0, field_record.workspace_offset :]
    branches = workspace.categorical.codes[1, field_record.workspace_offset :]
    for code in range(field_record.level_count):
        routes[code] = code if field_record.kind == MULTIWAY else score.group_count
    for block in range(score.present_count):
        routes[present_codes[block]] = branches[block]
    if field_record.kind == ORDINAL:
        last_low_code = 0
        for block in range(score.present_count):
            last_low_code = last_low_code if branches[block] else present_codes[block]
        for code in range(field_record.level_count):
            routes[code] = code > last_low_code
