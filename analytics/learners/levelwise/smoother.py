"""Each row's class probabilities or expected value, from a small gradient-boosted ensemble that is then discarded."""

from math import ceil
from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_inner, jit_kernel
from ...models.encoding import CATEGORY
from .category_axis import sort_indices
from .folds import InnerFold
from .levels import MAX_HISTOGRAM_LEVELS, FieldLevels

ROUND_COUNT = 30
NUMERIC_ROUND_COUNT = 60  # a numeric target usually carries more signal
LEARNING_RATE = 0.3
L2_PENALTY = 5.0  # added to a leaf's hessian, which shrinks its step toward zero
MIN_LEAF_HESSIAN = 1.0  # a row contributes p·(1 − p)
MAX_TRAIN_ROWS = 30_000  # more rows cost time and barely change the estimates
CATEGORY_GAIN_PENALTY = 0.7  # the gain expected by chance from assigning one category to the better branch


class _BoostingData(NamedTuple):
    codes: Codes  # [fields, rows]; the training rows come first
    starts: Indices
    kinds: Codes
    targets: Floats  # per training row: 1 if it is of the class, else 0; or its standardized value
    weights: Floats
    round_fields: Indices  # [rounds, sampled fields]
    depth: int
    is_numeric: bool  # squared loss; otherwise log loss


@jit_inner
def _find_best_cut(sums: Floats, is_unordered: bool, best_gain: float, order: Indices, branches: Codes) -> float:
    """Return the larger of `best_gain` and the best cut's gain. If the cut is better, write it to `branches`.

    `sums` is [levels, 2]: the residual and the hessian, with the missing level last. `order` is a scratch buffer.
    """
    value_count, residual, hessian, effective_categories = len(sums) - 1, 0.0, 0.0, 0.0
    for level in range(len(sums)):
        residual, hessian = residual + sums[level, 0], hessian + sums[level, 1]
        order[level] = level
    if hessian < 2 * MIN_LEAF_HESSIAN:
        return best_gain
    if is_unordered:
        steps = np.empty(value_count)
        for level in range(value_count):
            steps[level] = (sums[level, 0] - sums[level, 1] * residual / hessian) / (sums[level, 1] + 2)
            effective_categories += sums[level, 1] / (sums[level, 1] + 0.5)
        sort_indices(steps, order)
    baseline = residual**2 / (hessian + L2_PENALTY) + CATEGORY_GAIN_PENALTY * max(effective_categories - 2, 0.0)
    best_position, missing_branch = -1, 0
    for missing_left in range(2 if sums[value_count, 1] > 0 else 1):
        left, left_hessian = sums[value_count, 0] * missing_left, sums[value_count, 1] * missing_left
        for position in range(value_count):
            left, left_hessian = left + sums[order[position], 0], left_hessian + sums[order[position], 1]
            if min(left_hessian, hessian - left_hessian) >= MIN_LEAF_HESSIAN:
                gain = left**2 / (left_hessian + L2_PENALTY) - baseline
                gain += (residual - left) ** 2 / (hessian - left_hessian + L2_PENALTY)
                if gain > best_gain + 1e-9:
                    best_gain, best_position, missing_branch = gain, position, 1 - missing_left
    if best_position >= 0:
        for position in range(value_count):
            branches[order[position]] = position > best_position
        branches[value_count] = missing_branch
    return best_gain


@jit_kernel
def _run_boosting(data: _BoostingData, log_odds: Floats) -> None:
    """Fit a tree per round, and add its leaf values to every row's `log_odds` (or expected value) in place."""
    codes, starts, kinds, targets, weights, round_fields, depth, is_numeric = data
    train_count, leaf_count, max_levels = len(targets), 1 << depth, 0
    for field in range(len(kinds)):
        max_levels = max(max_levels, starts[field + 1] - starts[field])
    residuals, hessian = np.empty(train_count), np.empty(train_count)
    nodes, order = np.empty(len(log_odds), np.int64), np.empty(max_levels, np.int64)
    sums, branches = np.zeros((leaf_count * max_levels, 2)), np.zeros((leaf_count, max_levels), np.int32)
    gains, split_fields = np.empty(leaf_count), np.empty(leaf_count, np.int64)
    for fields in round_fields:
        for row in range(train_count):
            if is_numeric:
                residuals[row], hessian[row] = weights[row] * (targets[row] - log_odds[row]), weights[row]
            else:
                probability = 1 / (1 + np.exp(-log_odds[row]))
                residuals[row] = weights[row] * (targets[row] - probability)
                hessian[row] = weights[row] * probability * (1 - probability)
        for row in range(len(nodes)):
            nodes[row] = 0
        for step in range(depth):
            for node in range(1 << step):
                gains[node], split_fields[node] = 0, -1
            for field in fields:
                column, first_level, level_count = codes[field], starts[field], starts[field + 1] - starts[field]
                for row in range(train_count):
                    cell = np.uint64(nodes[row] * level_count + column[row] - first_level)
                    sums[cell, 0] += residuals[row]
                    sums[cell, 1] += hessian[row]
                for node in range(1 << step):
                    node_sums = sums[node * level_count : (node + 1) * level_count]
                    gain = _find_best_cut(node_sums, kinds[field] == CATEGORY, gains[node], order, branches[node])
                    if gain > gains[node]:
                        gains[node], split_fields[node] = gain, field
                for position in range(level_count << step):
                    sums[position, 0] = sums[position, 1] = 0
            for row in range(len(nodes)):
                node = nodes[row]
                field = split_fields[node]
                nodes[row] = 2 * node + (branches[node, codes[field, row] - starts[field]] if field >= 0 else 0)
        for row in range(train_count):
            sums[nodes[row], 0] += residuals[row]
            sums[nodes[row], 1] += hessian[row]
        for leaf in range(leaf_count):
            gains[leaf] = LEARNING_RATE * sums[leaf, 0] / (sums[leaf, 1] + L2_PENALTY)
            sums[leaf, 0] = sums[leaf, 1] = 0
        for row in range(len(nodes)):
            log_odds[row] += gains[nodes[row]]


def _prepare_data(levels: FieldLevels, fold: InnerFold, seed: int, round_count: int) -> tuple[_BoostingData, Indices]:
    """Return the training rows of `fold` as data without targets, and the order of the rows in it."""
    weights = np.zeros(levels.codes.shape[1])
    selected = np.flatnonzero(fold.train_weights)[:MAX_TRAIN_ROWS]
    weights[fold.rows[selected]] = fold.train_weights[selected]
    train_rows = np.flatnonzero(weights)
    order = np.concatenate([train_rows, np.flatnonzero(weights == 0)])
    codes, weights = levels.codes.take(order, axis=1), weights[train_rows]
    starts = levels.starts
    # Drop the empty levels, which every round would otherwise sort.
    if levels.level_counts.max() > MAX_HISTOGRAM_LEVELS:
        is_used = np.bincount(codes.ravel(), minlength=starts[-1]) > 0
        is_used[starts[1:] - 1] = True
        new_codes = np.append(0, is_used.cumsum())
        codes, starts = new_codes.astype(np.int32)[codes], new_codes[starts]
    # Each round samples half of the fields. More rows support deeper trees.
    shuffled = np.random.default_rng(seed).random((round_count, len(codes))).argsort(axis=1)
    round_fields = np.sort(shuffled[:, : max(3, ceil(len(codes) / 2))], axis=1)
    depth = 2 + int(np.searchsorted([1_500, 15_000], weights.sum()))
    return _BoostingData(codes, starts, levels.kinds, np.empty(0), weights, round_fields, depth, False), order


def estimate_values(levels: FieldLevels, values: Floats, fold: InnerFold, seed: int) -> Floats:
    """Return each row's estimate of the standardized `values`, from boosting on the training rows of `fold`."""
    data, order = _prepare_data(levels, fold, seed, NUMERIC_ROUND_COUNT)
    estimates, sums = np.empty(len(values)), np.zeros(len(values))
    _run_boosting(data._replace(targets=values[order[: len(data.weights)]], is_numeric=True), sums)
    estimates[order] = sums
    return estimates


def estimate_soft_labels(levels: FieldLevels, labels: Codes, class_count: int, fold: InnerFold, seed: int) -> Floats:
    """Return [rows, classes]: probabilities from one-vs-rest boosting on the training rows of `fold`."""
    data, order = _prepare_data(levels, fold, seed, ROUND_COUNT)
    weights, train_rows = data.weights, order[: len(data.weights)]
    probabilities = np.empty((len(labels), class_count))
    for label in range(class_count == 2, class_count):
        targets = (labels[train_rows] == label).astype(np.float64)
        rate = ((targets * weights).sum() + 0.5) / (weights.sum() + 1)
        log_odds = np.full(len(labels), np.log(rate / (1 - rate)))
        _run_boosting(data._replace(targets=targets), log_odds)
        probabilities[order, label] = 1 / (1 + np.exp(-log_odds.clip(-25, 25)))
    if class_count == 2:
        probabilities[:, 0] = 1 - probabilities[:, 1]
        return probabilities
    return probabilities / probabilities.sum(axis=1, keepdims=True)
