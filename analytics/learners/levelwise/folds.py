"""The inner cross-validation by which a method selects its tree size."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.progress import get_progress
from ...core.threads import map_in_parallel
from ...messages import Message
from ...models.encoding import Cases
from ...models.routing import count_node_classes
from ...models.tree import Tree
from ...tables.stratification import assign_folds
from .levels import FieldLevels

MIN_TOTAL_WEIGHT = 50  # below this, validation losses are too noisy to select a size


class InnerFold(NamedTuple):
    """One fold. Without groups, identical rows are listed once, and their weight is divided between the two sets."""

    rows: Indices  # in pseudo-random order
    train_weights: Floats
    validation_weights: Floats

    def expand_train_weights(self, row_count: int) -> Floats:
        """Return the training weight of each of `row_count` rows; 0 for a row that is not in `rows`."""
        return np.bincount(self.rows, self.train_weights, row_count).astype(np.float64)

    def select_validation_rows(self) -> tuple[Indices, Floats]:
        """Return the rows that have a validation weight, and those weights."""
        is_validation = self.validation_weights > 0
        return self.rows[is_validation], self.validation_weights[is_validation]

    def count_validation_classes(self, tree: Tree, cases: Cases) -> Floats:
        """Return [nodes, classes]: the validation weight of `cases` that reaches each node of `tree`."""
        rows, weights = self.select_validation_rows()
        return count_node_classes(tree, cases.inputs.take(rows), cases.labels[rows], weights)


def create_folds(
    levels: FieldLevels, cases: Cases, weights: Floats, is_frequency: bool, fold_count: int
) -> list[InnerFold]:
    """Return up to `fold_count` folds; none if `weights` sum to less than `MIN_TOTAL_WEIGHT`.

    Each of `cases.groups` stays within one fold. Without groups, rows are assigned by a hash of their values, so the
    folds depend neither on row order nor on whether repeated rows are given as weights (`is_frequency`).
    """
    if weights.sum() < MIN_TOTAL_WEIGHT:
        return []
    if cases.groups is not None:
        rows = np.random.default_rng(0).permutation(len(cases))
        fold_indices, weights = assign_folds(cases.labels, fold_count, 0, cases.groups)[rows], weights[rows]
        masks = [fold_indices == index for index in range(fold_indices.max() + 1)]
        return [
            InnerFold(rows, weights * ~is_validation, weights * is_validation)
            for is_validation in masks
            if not is_validation.all()
        ]
    row_hashes = np.ones(len(cases), np.uint64)
    target_codes = np.unique(cases.labels, return_inverse=True)[1] if cases.is_regression else cases.labels
    for codes in (target_codes, *levels.codes):
        row_hashes = (row_hashes + codes.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        row_hashes ^= row_hashes >> np.uint64(29)
    order = row_hashes.argsort()
    starts = np.flatnonzero(np.append(True, np.diff(row_hashes[order]) != 0))
    totals = np.add.reduceat(weights[order], starts)
    copies = totals.astype(np.int64) if is_frequency else np.diff(starts, append=len(row_hashes))
    validation_copies = np.random.default_rng(0).multinomial(copies, [1 / fold_count] * fold_count).T
    rows, copy_weight = order[starts], totals / copies
    return [
        InnerFold(rows, (copies - count) * copy_weight, count * copy_weight)
        for count in validation_copies
        if (count < copies).any()
    ]


def map_folds[Result](stage: Message, function: Callable[[int], Result], fold_count: int) -> list[Result]:
    """Return `function(index)` for each fold index, computed in parallel. Progress is reported under `stage`."""
    start_counter = count()

    def run_fold(fold: int) -> Result:
        get_progress().report(stage, next(start_counter) / fold_count)
        return function(fold)

    return map_in_parallel(run_fold, range(fold_count))
