"""Converts splits of count tables to thresholds or category routes, and partitions the rows by them."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_inner, jit_kernel
from ...models.encoding import CATEGORY, NUMERIC
from .count_tables import CountTables, Frontier, TrainingSample
from .levels import FieldLevels


class NodeSplits(NamedTuple):
    """The splits of several nodes and their children, in the array layout of `Tree`."""

    first_child: Indices  # [splits + 1]
    route_start: Indices  # [splits + 1]
    routes: Codes
    missing_branch: Codes
    upper: Floats  # per child, as are the next three
    counts: Floats
    target_totals: Floats  # `counts` as the tables sum them: of the soft labels, if the sample has any
    row_counts: Indices  # unweighted
    row_children: Codes  # per row; -1 if its node was not split


@jit_inner
def _write_split(
    levels: FieldLevels, tables: CountTables, branches: Codes, split_index: int, field: int, out: NodeSplits
) -> None:
    """Write the thresholds or routes of split `split_index` to `out`.

    An unordered category that is absent from the node goes to the largest branch, as do missing values if the node has
    none. An absent ordered level goes to the branch of the nearest level present.
    """
    first, missing = tables.starts[split_index], tables.starts[split_index + 1] - 1
    child, first_level = out.first_child[split_index], levels.starts[field]
    for entry in range(first, missing + 1):
        for label in range(tables.counts.shape[1]):
            out.target_totals[child + branches[entry], label] += tables.counts[entry, label]
    largest_branch, max_weight = 0, 0.0
    for branch in range(out.first_child[split_index + 1] - child):
        weight = 0.0
        for count in out.counts[child + branch]:
            weight += count
        if weight > max_weight * (1 + 1e-12):
            largest_branch, max_weight = branch, weight
    out.missing_branch[split_index] = largest_branch
    for count in tables.counts[missing]:
        if count > 0:
            out.missing_branch[split_index] = branches[missing]

    routes = out.routes[out.route_start[split_index] : out.route_start[split_index + 1]]
    for code in range(len(routes)):
        routes[code] = (
            out.missing_branch[split_index] if np.isnan(levels.upper_values[first_level + code]) else largest_branch
        )
    begin = first_level
    for entry in range(first, missing):
        level = tables.levels[entry]
        is_last = entry == missing - 1
        upper_level = tables.levels[missing] - 1 if is_last else (level + tables.levels[entry + 1] - 1) // 2
        if tables.kinds[split_index] == NUMERIC:
            out.upper[child + branches[entry]] = np.inf if is_last else levels.upper_values[upper_level]
        elif tables.kinds[split_index] == CATEGORY:
            routes[level - first_level] = branches[entry]
        else:
            for code in range(begin - first_level, upper_level + 1 - first_level):
                routes[code] = branches[entry]
            begin = upper_level + 1


@jit_kernel
def _partition_rows(
    levels: FieldLevels,
    sample: TrainingSample,
    frontier: Frontier,
    nodes: Indices,
    fields: Indices,
    tables: CountTables,
    branches: Codes,
    out: NodeSplits,
) -> None:
    level_children = np.empty(len(levels.upper_values), np.int32)
    for split_index in range(len(nodes)):
        for entry in range(tables.starts[split_index], tables.starts[split_index + 1]):
            level_children[tables.levels[entry]] = out.first_child[split_index] + branches[entry]
        codes = levels.codes[fields[split_index]]
        for row in frontier.row_orders[
            0, frontier.starts[nodes[split_index]] : frontier.starts[nodes[split_index] + 1]
        ]:
            out.row_children[row] = child = level_children[codes[row]]
            out.counts[child, sample.labels[row]] += sample.weights[row]
            out.row_counts[child] += 1
        _write_split(levels, tables, branches, split_index, fields[split_index], out)


def apply_splits(
    levels: FieldLevels,
    sample: TrainingSample,
    frontier: Frontier,
    nodes: Indices,
    fields: Indices,
    tables: CountTables,
    branches: Codes,
) -> NodeSplits:
    """Split each of `nodes` on the corresponding one of `fields`. `branches` is per entry of `tables`."""
    first_child, route_start = np.zeros((2, len(nodes) + 1), np.int64)
    first_child[1:] = (np.maximum.reduceat(branches, tables.starts[:-1]) + 1).cumsum()
    route_start[1:] = ((levels.level_counts[fields] - 1) * (tables.kinds != NUMERIC)).cumsum()
    child_count = first_child[-1]
    splits = NodeSplits(
        first_child=first_child,
        route_start=route_start,
        routes=np.empty(route_start[-1], np.int32),
        missing_branch=np.empty(len(nodes), np.int32),
        upper=np.full(child_count, np.nan),
        counts=np.zeros((child_count, sample.class_count)),
        target_totals=np.zeros((child_count, tables.counts.shape[1])),
        row_counts=np.zeros(child_count, np.int64),
        row_children=np.full(len(sample.labels), -1, np.int32),
    )
    _partition_rows(levels, sample, frontier, nodes, fields, tables, branches, splits)
    return splits
