"""Generalizing each path of a tree into a rule, by dropping the conditions that do not reduce its error.

Row sets are bitsets of 64-bit words. Dropping a condition adds exactly the rows that fail only that one, the near
misses, so only those are counted. Words are processed in tiles. Rows are sorted by leaf, so that whole tiles fail a
condition, and a tile that fails two is skipped.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_force_inline, jit_kernel_no_refcount, jit_no_refcount, signed, unsigned
from ...jit.intrinsics import count_bits, count_trailing_zeros
from .entropy import BITS_PER_NAT, sum_counts, xlogx
from .layout import Records, SharedFlag

RULE_COST_FACTOR = 0.23  # the fraction of a rule's coding cost that counts in the description length
TILE_WORDS = 64
_NO_ROWS, _SOME_ROWS, _ALL_ROWS = range(3)  # the rows of a tile that fail a condition


class RuleRows(NamedTuple):
    """The training rows ordered by leaf, and padded to a multiple of 64 with rows whose values are all missing."""

    values: Codes  # [fields, rows]
    labels: Codes
    weights: Floats
    class_totals: Floats  # per class
    table_rows: Indices  # each row's index in the training table; without padding
    missing_masks: Indices  # [fields, words]
    class_masks: Indices  # [classes, words]
    has_unit_weights: bool


class ConditionTree(NamedTuple):
    """A tree, with the coding cost of the condition that leads to each node."""

    records: Records
    routes: Codes
    parents: Codes
    depths: Codes
    cost_bits: Floats


class RuleWorkspace(NamedTuple):
    """One thread's scratch arrays. They cache the previous path, most of which the next one shares."""

    path: Indices  # the node at each depth from 1, or -1
    failures: Indices  # [depth + 1, words]: the rows that fail each condition; the last bitset is empty
    tile_failures: Codes  # [tiles, depth]: _NO_ROWS, _SOME_ROWS or _ALL_ROWS
    near_misses: Floats  # [depth, 2]: the error weight and correct weight of each condition's near misses
    kept_depths: Indices  # the depths of the remaining conditions
    tile_depths: Indices  # those of them that a row of the current tile fails
    tile_buffers: Indices  # [3, TILE_WORDS]


def create_rule_workspace(max_depth: int, word_count: int) -> RuleWorkspace:
    return RuleWorkspace(
        path=np.full(max_depth, -1, np.int64),
        failures=np.zeros((max_depth + 1, word_count), np.int64),
        tile_failures=np.empty((-(-word_count // TILE_WORDS), max_depth), np.int32),
        near_misses=np.empty((max_depth, 2)),
        kept_depths=np.empty(max_depth, np.int64),
        tile_depths=np.empty(max_depth + 1, np.int64),
        tile_buffers=np.empty((3, TILE_WORDS), np.int64),
    )


@jit_no_refcount
def _mark_failures(rows: RuleRows, condition_tree: ConditionTree, node: int, old_node: int, failures: Indices) -> None:
    """Write to `failures` the bitset of the `rows` that fail the condition leading to `node`; a missing value fails.

    `failures` holds the bitset of `old_node`, unless that is -1.
    """
    test = condition_tree.records[condition_tree.parents[node]]
    values, branch, routes = rows.values[test.field], node - test.first_child, condition_tree.routes[test.route_start :]
    missing = rows.missing_masks[test.field]
    if not test.route_count and old_node == test.first_child + 1 - branch:
        for word in range(len(failures)):
            failures[word] = ~failures[word] | missing[word]
        return
    passing_codes = 0
    for code in range(min(test.route_count, 64)):
        passing_codes |= signed(routes[code] == branch) << code
    for word in range(len(failures)):
        word_values, passing = values[64 * word : 64 * word + 64], 0
        if not test.route_count:
            cut_rank = test.cut_rank
            for bit in range(64):
                passing |= signed(word_values[bit] > cut_rank) << bit
            passing ^= branch - 1
        elif test.route_count <= 64:  # a shift vectorizes, unlike a table lookup
            for bit in range(64):
                passing |= signed(unsigned(passing_codes) >> unsigned(word_values[bit] & 63) & unsigned(1)) << bit
        else:
            for bit in range(64):
                passing |= signed(routes[unsigned(max(word_values[bit], 0))] == branch) << bit
        failures[word] = ~passing | missing[word]


@jit_force_inline
def _set_path(rows: RuleRows, condition_tree: ConditionTree, workspace: RuleWorkspace, node: int) -> None:
    """Update the path and its failures in `workspace` to those of `node`. Deeper entries stay cached."""
    for depth in range(condition_tree.depths[node] - 1, -1, -1):
        if workspace.path[depth] != node:
            failures = workspace.failures[depth]
            _mark_failures(rows, condition_tree, node, workspace.path[depth], failures)
            workspace.path[depth] = node
            for tile in range(len(workspace.tile_failures)):
                words, union, intersection = failures[tile * TILE_WORDS : (tile + 1) * TILE_WORDS], 0, -1
                for word in range(len(words)):
                    union |= words[word]
                    intersection &= words[word]
                workspace.tile_failures[tile, depth] = (
                    _ALL_ROWS if intersection == -1 else _SOME_ROWS if union else _NO_ROWS
                )
        node = signed(condition_tree.parents[node])


@jit_force_inline
def _accumulate_weights(rows: RuleRows, word: int, bits: int, label: int, sums: Floats) -> None:
    """Add the weights of the rows in `bits` of `word` to `sums[1]` if their class is `label`, else to `sums[0]`."""
    error_weight, correct_weight = 0.0, 0.0
    while bits:
        row = unsigned(64 * word + count_trailing_zeros(bits))
        bits &= bits - 1
        matching_weight = rows.weights[row] * (rows.labels[row] == label)
        error_weight = error_weight + (rows.weights[row] - matching_weight)
        correct_weight = correct_weight + matching_weight
    sums[0] += error_weight
    sums[1] += correct_weight


@jit_force_inline
def _list_tile_conditions(workspace: RuleWorkspace, tile: int, condition_count: int) -> tuple[int, int]:
    """Write to `tile_depths` the remaining conditions that a row of `tile` fails, those that all rows fail first.

    Return the number of both kinds, and of the second.
    """
    depths, failed_count, excluding_count = workspace.tile_depths, 0, 0
    for position in range(condition_count):
        depth = workspace.kept_depths[position]
        depths[failed_count] = depth
        if workspace.tile_failures[tile, depth] == _ALL_ROWS:
            depths[failed_count], depths[excluding_count] = depths[excluding_count], depth
            excluding_count += 1
        failed_count += workspace.tile_failures[tile, depth] != _NO_ROWS
    depths[failed_count] = len(workspace.failures) - 1  # the empty bitset, to complete the last pair
    return failed_count, excluding_count


@jit_force_inline
def _count_failures(workspace: RuleWorkspace, tile: int, failed_count: int) -> tuple[Indices, Indices]:
    """Return the bitsets of the rows of `tile` that fail at least one, and at least two, of `tile_depths`."""
    start = tile * TILE_WORDS
    end = min(start + TILE_WORDS, workspace.failures.shape[1])
    once, twice = workspace.tile_buffers[0][: end - start], workspace.tile_buffers[1]
    for word in range(len(once)):
        once[word], twice[word] = 0, 0
    for position in range(0, failed_count, 2):
        first = workspace.failures[workspace.tile_depths[position]][start:]
        second = workspace.failures[workspace.tile_depths[position + 1]][start:]
        for word in range(len(once)):
            either, both, earlier = first[word] | second[word], first[word] & second[word], once[word]
            twice[word] |= both | earlier & either
            once[word] = earlier | either
    return once, twice


@jit_no_refcount
def _mark_covered_rows(workspace: RuleWorkspace, condition_count: int, cover: Indices) -> None:
    """Write to `cover` the bitset of the rows that pass all remaining conditions."""
    for tile in range(len(workspace.tile_failures)):
        words = cover[tile * TILE_WORDS : (tile + 1) * TILE_WORDS]
        failed_count, excluding_count = _list_tile_conditions(workspace, tile, condition_count)
        failing = _count_failures(workspace, tile, 1 if excluding_count else failed_count)[0]
        for word in range(len(words)):
            words[word] = ~failing[word]


@jit_no_refcount
def _add_near_misses(rows: RuleRows, workspace: RuleWorkspace, dropped: int, condition_count: int, label: int) -> None:
    """Add each row that fails exactly one remaining condition to that condition's `near_misses`.

    Unless `dropped` is -1, only the rows that fail the condition at that depth are new.
    """
    for tile in range(len(workspace.tile_failures)):
        if dropped >= 0 and workspace.tile_failures[tile, dropped] == _NO_ROWS:
            continue
        failed_count, excluding_count = _list_tile_conditions(workspace, tile, condition_count)
        if excluding_count > 1:
            continue
        start, (once, twice) = tile * TILE_WORDS, _count_failures(workspace, tile, failed_count)
        new_rows = workspace.failures[dropped][start:] if dropped >= 0 else once
        for word in range(len(once)):
            twice[word] = once[word] & ~twice[word] & new_rows[word]
        masks, words, word_count = twice, workspace.tile_buffers[2], unsigned(0)
        for word in range(len(once)):
            mask = masks[word]
            masks[word_count], words[word_count] = mask, start + word
            word_count += unsigned(mask != 0)
        class_mask = rows.class_masks[label]
        for position in range(1 if excluding_count else failed_count):
            depth = workspace.tile_depths[position]
            failures, sums = workspace.failures[depth], workspace.near_misses[depth]
            if rows.has_unit_weights:
                row_count, correct_count = 0, 0
                for index in range(word_count):
                    bits = masks[index] & failures[unsigned(words[index])]
                    row_count += count_bits(bits)
                    correct_count += count_bits(bits & class_mask[unsigned(words[index])])
                sums[0] += row_count - correct_count
                sums[1] += correct_count
            else:
                for index in range(word_count):
                    bits = masks[index] & failures[unsigned(words[index])]
                    if bits:
                        _accumulate_weights(rows, words[index], bits, label, sums)


@jit_force_inline
def _compute_binary_information(error_weight: float, correct_weight: float) -> float:
    return xlogx(error_weight + correct_weight) - xlogx(error_weight) - xlogx(correct_weight)


@jit_kernel_no_refcount
def generalize_rules(
    rows: RuleRows,
    condition_tree: ConditionTree,
    nodes: Indices,
    workspace: RuleWorkspace,
    kept_nodes: Indices,
    cover_weights: Floats,
    covers: Indices,
    stop: SharedFlag,
) -> None:
    """Generalize the rule of each of `nodes`, writing one row of each output array per node.

    `kept_nodes` receives the nodes that the remaining conditions lead to, and is left unchanged for a rejected rule.
    `cover_weights`, which must start at zero, receives the error weight and the correct weight, and `covers` the bitset
    of the covered rows.
    """
    total_weight = sum_counts(rows.class_totals)
    for index in range(len(nodes)):
        if stop[0]:
            return
        node, weights, cover = nodes[index], cover_weights[index], covers[index]
        _set_path(rows, condition_tree, workspace, node)
        label = signed(condition_tree.records[node].label)
        condition_count = signed(condition_tree.depths[node])
        cost_bits = 0.0
        label_weight, other_weight = rows.class_totals[label], total_weight - rows.class_totals[label]
        for depth in range(condition_count):
            workspace.kept_depths[depth] = depth
            workspace.near_misses[depth, 0] = 0.0
            workspace.near_misses[depth, 1] = 0.0
            cost_bits += condition_tree.cost_bits[workspace.path[depth]]
        _mark_covered_rows(workspace, condition_count, cover)
        for word in range(len(cover)):
            if cover[word]:
                _accumulate_weights(rows, word, cover[word], label, weights)

        dropped = signed(-1)
        while True:
            gain = (
                _compute_binary_information(other_weight, label_weight)
                - _compute_binary_information(weights[0], weights[1])
                - _compute_binary_information(other_weight - weights[0], label_weight - weights[1])
            )
            is_worth_cost = RULE_COST_FACTOR * (cost_bits - math.lgamma(condition_count + 1.0) * BITS_PER_NAT) <= gain
            if condition_count == 1:
                break
            _add_near_misses(rows, workspace, dropped, condition_count, label)
            min_error, best_position = math.inf, 0
            for position in range(condition_count):
                near_miss = workspace.near_misses[workspace.kept_depths[position]]
                error = (weights[0] + near_miss[0] + 1) / (weights[0] + weights[1] + near_miss[0] + near_miss[1] + 2)
                if error <= min_error + 1e-12:
                    min_error, best_position = error, position
            if is_worth_cost and min_error > (weights[0] + 1) / (weights[0] + weights[1] + 2) + 1e-12:
                break
            dropped = workspace.kept_depths[best_position]
            weights[0] += workspace.near_misses[dropped, 0]
            weights[1] += workspace.near_misses[dropped, 1]
            cost_bits -= condition_tree.cost_bits[workspace.path[dropped]]
            condition_count -= 1
            for position in range(best_position, condition_count):
                workspace.kept_depths[position] = workspace.kept_depths[position + 1]

        if (
            is_worth_cost
            and weights[0] + weights[1] > 0
            and (weights[1] + 1) / (weights[0] + weights[1] + 2) >= 0.95 * label_weight / total_weight
        ):
            _mark_covered_rows(workspace, condition_count, cover)
            for position in range(condition_count):
                kept_nodes[index, position] = workspace.path[workspace.kept_depths[position]]
