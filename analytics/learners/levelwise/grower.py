"""Breadth-first tree growth, one depth at a time, with the split search supplied by the method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Indices, Mask
from ...core.progress import get_progress
from ...core.threads import map_in_parallel
from ...models.tree import LEAF, SPREAD, Tree
from .count_tables import (
    CountTables,
    Frontier,
    TableSplits,
    TrainingSample,
    build_count_tables,
    build_frontier,
    compute_max_entries,
)
from .levels import FieldLevels
from .splits import NodeSplits, apply_splits

BATCH_SIZE = 500_000  # rows plus table cells per batch: it bounds memory, and is a thread's unit of work
MERIT_TOLERANCE = 1e-10  # a smaller merit, or difference in merit, is rounding error


def select_best_fields(merits: Floats) -> Indices:
    """Return the first field with the highest of `merits` [nodes, fields] per node; LEAF if none is positive."""
    merits = np.where(merits > MERIT_TOLERANCE, merits, -np.inf)
    max_merits = merits.max(axis=1, initial=0.0, keepdims=True)
    winners = (merits >= max_merits - MERIT_TOLERANCE * np.maximum(max_merits, 1)).argmax(axis=1) if merits.size else 0
    return np.where(max_merits[:, 0] > 0, winners, LEAF)


def _skip_best_fields(merits: Floats, skip_counts: Indices) -> None:
    """Set each node's best `skip_counts` fields in `merits` [nodes, fields] to NaN, as far as they are positive."""
    for skipped in range(skip_counts.max()):
        winners = select_best_fields(merits)
        nodes = np.flatnonzero((skip_counts > skipped) & (winners != LEAF))
        merits[nodes, winners[nodes]] = np.nan


def _compute_node_values(sample: TrainingSample, depth_splits: list[NodeSplits]) -> Floats:
    """Return each node's class shares. A numeric target's means are NaN, since its tables are standardized."""
    if sample.is_numeric:
        return np.full((1 + sum(len(splits.counts) for splits in depth_splits), 1), np.nan)
    totals = np.vstack([sample.compute_target_totals(), *(splits.target_totals for splits in depth_splits)])
    return totals / totals.sum(axis=1, keepdims=True)


def _assemble_tree(
    root_counts: Floats, values: Floats, node_fields: list[Indices], depth_splits: list[NodeSplits]
) -> Tree:
    """Return the tree of the root and `depth_splits`. `node_fields` holds each node's split field, per depth."""
    field = np.concatenate(node_fields).astype(np.int32)
    child_count, route_count = np.zeros((2, len(field)), np.int64)
    missing_branch = np.full(len(field), SPREAD, np.int32)
    if depth_splits:
        child_count[field != LEAF] = np.concatenate([np.diff(splits.first_child) for splits in depth_splits])
        route_count[field != LEAF] = np.concatenate([np.diff(splits.route_start) for splits in depth_splits])
        missing_branch[field != LEAF] = np.concatenate([splits.missing_branch for splits in depth_splits])
    return Tree(
        field=field,
        first_child=(1 + child_count.cumsum() - child_count).astype(np.int32),
        child_count=child_count.astype(np.int32),
        upper=np.concatenate([[np.nan], *(splits.upper for splits in depth_splits)]),
        route_start=route_count.cumsum() - route_count,
        routes=np.concatenate([np.empty(0, np.int32), *(splits.routes for splits in depth_splits)]),
        missing_branch=missing_branch,
        counts=np.vstack([root_counts, *(splits.counts for splits in depth_splits)]),
        values=values,
    )


@dataclass(frozen=True, eq=False)
class LevelwiseTreeBuilder:
    levels: FieldLevels
    split_tables: Callable[[CountTables], TableSplits]
    compute_merits: Callable[[Floats], Floats]  # scores [nodes, fields, measures] to merits [nodes, fields]
    min_weight: float  # per branch
    max_depth: int | None

    def create_root_frontier(self, sample: TrainingSample) -> Frontier:
        is_present = sample.weights > 0
        return build_frontier(self.levels.row_orders, is_present.astype(np.int32) - 1, np.array([is_present.sum()]))

    def can_split(self, sample: TrainingSample, counts: Floats) -> Mask:
        """Return whether each node of `counts` [nodes, classes] is impure and has the weight for two branches."""
        is_mixed = sample.is_numeric | ((counts > 0).sum(axis=1) > 1)
        return (counts.sum(axis=1) >= 2 * self.min_weight) & is_mixed & (len(self.levels.kinds) > 0)

    def score_fields(self, sample: TrainingSample, frontier: Frontier) -> Floats:
        """Return [nodes, fields, measures]: the scores of each field's best split at each node of `frontier`."""
        row_counts = frontier.row_counts
        fields, nodes = np.divmod(np.arange(len(self.levels.kinds) * len(row_counts)), len(row_counts))
        costs = (
            row_counts[nodes] + compute_max_entries(self.levels, frontier, nodes, fields) * sample.soft_labels.shape[1]
        )
        batch_indices = costs.cumsum() // BATCH_SIZE
        edges = [0, *((batch_indices[1:] != batch_indices[:-1]).nonzero()[0] + 1), len(nodes)]

        def score_batch(batch_slice: slice) -> Floats:
            get_progress().check_cancelled()
            return self.split_tables(
                build_count_tables(self.levels, sample, frontier, nodes[batch_slice], fields[batch_slice])
            ).scores

        scores = np.concatenate(map_in_parallel(score_batch, map(slice, edges, edges[1:], strict=False)))
        return scores.reshape(len(self.levels.kinds), len(row_counts), scores.shape[1]).swapaxes(0, 1)

    def split_nodes(self, sample: TrainingSample, frontier: Frontier, nodes: Indices, fields: Indices) -> NodeSplits:
        tables = build_count_tables(self.levels, sample, frontier, nodes, fields)
        return apply_splits(self.levels, sample, frontier, nodes, fields, tables, self.split_tables(tables).branches)

    def grow_tree(
        self,
        sample: TrainingSample,
        on_progress: Callable[[float], None] | None = None,
        field_ranks: Sequence[Indices] = (),
    ) -> tuple[Tree, Floats]:
        """Return the tree grown on `sample`, and the merit of each node's split (NaN for a leaf).

        `on_progress` is called at each depth with the share of rows that have reached a leaf.
        `field_ranks` has an array for each of the first depths: per node, the rank by merit of its field, from 0.
        """
        root_counts = sample.count_classes()
        frontier, is_active = self.create_root_frontier(sample), self.can_split(sample, root_counts[None])
        row_count = frontier.starts[-1]
        node_fields, merits = [np.array([LEAF])], [np.array([np.nan])]
        depth_splits: list[NodeSplits] = []
        while is_active.any():
            if on_progress:
                on_progress(1 - frontier.starts[-1] / row_count)
            sample = sample.standardize(frontier)
            field_merits = self.compute_merits(self.score_fields(sample, frontier))
            if len(depth_splits) < len(field_ranks):
                _skip_best_fields(field_merits, field_ranks[len(depth_splits)][is_active])
            winners = select_best_fields(field_merits)
            nodes = np.flatnonzero(winners != LEAF)
            if not len(nodes):
                break
            splits = self.split_nodes(sample, frontier, nodes, winners[nodes])
            node_indices = np.flatnonzero(is_active)[nodes]
            node_fields[-1][node_indices], merits[-1][node_indices] = (
                winners[nodes],
                field_merits[nodes, winners[nodes]],
            )
            node_fields.append(np.full(len(splits.row_counts), LEAF))
            merits.append(np.full(len(splits.row_counts), np.nan))
            is_active = self.can_split(sample, splits.counts) & (len(depth_splits) + 1 != self.max_depth)
            row_nodes = np.append(np.where(is_active, is_active.cumsum() - 1, -1), -1).astype(np.int32)[
                splits.row_children
            ]
            frontier = build_frontier(frontier.row_orders, row_nodes, splits.row_counts[is_active])
            depth_splits.append(splits._replace(row_children=np.empty(0, np.int32)))
        tree = _assemble_tree(root_counts, _compute_node_values(sample, depth_splits), node_fields, depth_splits)
        return tree, np.concatenate(merits)
