"""Class counts per node, field and level: the only input from which a method chooses a split.

For a numeric target the columns are WEIGHT, SUM and optionally SQUARES, of values that are standardized within each
node. So precision and tolerances depend neither on the target's offset and scale, nor on other nodes' extreme values.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices
from ...jit.decorators import jit_inner, jit_kernel, signed
from .levels import MAX_HISTOGRAM_LEVELS, FieldLevels

WEIGHT, SUM, SQUARES = 0, 1, 2


class TrainingSample(NamedTuple):
    """The targets and weights that a tree is grown on."""

    labels: Codes  # 0 for a numeric target
    weights: Floats  # rows of weight 0 are excluded
    soft_labels: Floats  # [rows, classes]: probabilities counted instead of `labels`; [0, classes] if unused
    values: Floats = np.empty(0)  # a numeric target, whose table terms `standardize` writes to `soft_labels`

    @property
    def is_numeric(self) -> bool:
        return len(self.values) > 0

    @property
    def class_count(self) -> int:
        return 1 if self.is_numeric else self.soft_labels.shape[1]

    def standardize(self, frontier: Frontier) -> TrainingSample:
        """Return the sample from which to count the tables of `frontier`."""
        if not self.is_numeric:
            return self
        terms = np.empty((len(self.values), self.soft_labels.shape[1]))
        _standardize_nodes(frontier, self.values, self.weights, terms)
        return self._replace(soft_labels=terms)

    def count_classes(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.class_count).astype(np.float64)

    def compute_target_totals(self) -> Floats:
        """Return the class totals as count tables sum them: of `soft_labels` if there are any, else of `labels`."""
        return np.einsum("r,rc->c", self.weights, self.soft_labels) if len(self.soft_labels) else self.count_classes()


class Frontier(NamedTuple):
    """The rows of the nodes that can still be split."""

    row_orders: Codes  # as in `FieldLevels`, grouped by node
    starts: Indices  # [nodes + 1]
    row_counts: Indices


class CountTables(NamedTuple):
    """Concatenated tables. Each has an entry per level present, ascending, and always a last entry for missing."""

    counts: Floats  # [entries, classes]
    levels: Codes  # per entry
    centres: Floats  # per level, as in `FieldLevels`
    starts: Indices  # [tables + 1]
    kinds: Codes  # per table

    def count_entries(self) -> Indices:
        return self.starts[1:] - self.starts[:-1]


class TableSplits(NamedTuple):
    """The best split of each table of a `CountTables`.

    Branches are numbered consecutively from 0, ascending for ordered levels. A branch of only missing values is last.
    """

    scores: Floats  # [tables, measures]; NaN if the table has no valid split
    branches: Codes  # per entry

    @classmethod
    def create_empty(cls, tables: CountTables, measure_count: int) -> TableSplits:
        return cls(np.full((len(tables.kinds), measure_count), np.nan), np.zeros(len(tables.levels), np.int32))


@jit_kernel
def _standardize_nodes(frontier: Frontier, values: Floats, weights: Floats, terms: Floats) -> None:
    """Write each frontier row's weight times the powers 0, 1 ... of its z-score in its node to `terms`."""
    for node in range(len(frontier.row_counts)):
        rows = frontier.row_orders[0, frontier.starts[node] : frontier.starts[node + 1]]
        origin, total_weight, shift, squares = values[rows[0]], 0.0, 0.0, 0.0
        for row in rows:
            total_weight += weights[row]
            shift += weights[row] * (values[row] - origin)
        shift /= total_weight
        for row in rows:
            squares += weights[row] * (values[row] - origin - shift) ** 2
        factor = np.sqrt(total_weight) / np.sqrt(squares) if squares > 0 else 0.0
        for row in rows:
            score = (values[row] - origin - shift) * factor
            terms[row, WEIGHT], terms[row, SUM] = weights[row], weights[row] * score
            if terms.shape[1] > SQUARES:
                terms[row, SQUARES] = weights[row] * score * score


@jit_kernel
def _scatter_rows(row_orders: Codes, row_nodes: Codes, frontier: Frontier) -> None:
    cursors = np.empty(len(frontier.starts), np.int64)
    for index in range(len(row_orders)):
        for node in range(len(cursors)):
            cursors[node] = frontier.starts[node]
        target = frontier.row_orders[index]
        for row in row_orders[index]:
            node = row_nodes[np.uint32(row)]
            if node >= 0:
                target[np.uint64(cursors[np.uint32(node)])] = row
                cursors[np.uint32(node)] += 1


def build_frontier(row_orders: Codes, row_nodes: Codes, row_counts: Indices) -> Frontier:
    """Group `row_orders` by `row_nodes`, stably, dropping rows of node -1. `row_counts` is the size of each node."""
    starts = np.concatenate([[0], row_counts.cumsum()])
    frontier = Frontier(np.empty((len(row_orders), starts[-1]), np.int32), starts, row_counts)
    _scatter_rows(row_orders, row_nodes, frontier)
    return frontier


@jit_inner
def _accumulate_counts(rows: Codes, entries: Codes, offset: int, sample: TrainingSample, counts: Floats) -> None:
    """Add each of `rows` to `counts[entries + offset]`. Unsigned indices skip the negative-index check."""
    labels, weights, soft_labels, values = sample
    if len(values):
        for position in range(len(rows)):
            row, entry = np.uint32(rows[position]), np.uint32(entries[position] + offset)
            counts[entry, WEIGHT] += soft_labels[row, WEIGHT]
            counts[entry, SUM] += soft_labels[row, SUM]
            if counts.shape[1] > SQUARES:
                counts[entry, SQUARES] += soft_labels[row, SQUARES]
    elif len(soft_labels):
        for position in range(len(rows)):
            row, entry = np.uint32(rows[position]), np.uint32(entries[position] + offset)
            for label in range(soft_labels.shape[1]):
                counts[entry, label] += weights[row] * soft_labels[row, label]
    else:
        for position in range(len(rows)):
            row, entry = np.uint32(rows[position]), np.uint32(entries[position] + offset)
            counts[entry, np.uint32(labels[row])] += weights[row]


@jit_kernel
def _fill_tables(
    levels: FieldLevels, sample: TrainingSample, frontier: Frontier, nodes: Indices, fields: Indices, out: CountTables
) -> None:
    counts, entry_levels, class_count = out.counts, out.levels, out.counts.shape[1]
    histogram, row_codes = (
        np.zeros((MAX_HISTOGRAM_LEVELS + 1, class_count)),
        np.empty(frontier.row_orders.shape[1], np.int32),
    )
    entry = 0
    for table in range(len(nodes)):
        field, node = fields[table], nodes[table]
        codes, first_level, missing_level = levels.codes[field], levels.starts[field], levels.starts[field + 1] - 1
        rows = frontier.row_orders[levels.order_indices[field], frontier.starts[node] : frontier.starts[node + 1]]
        for position in range(len(rows)):  # a separate loop, so that the memory reads overlap
            row_codes[position] = codes[np.uint32(rows[position])]
        if levels.order_indices[field]:
            entry, previous = entry - 1, -1
            for position in range(len(rows)):
                entry += row_codes[position] != previous
                entry_levels[np.uint64(entry)] = previous = row_codes[position]
                row_codes[position] = entry
            entry += previous != missing_level
            _accumulate_counts(rows, row_codes, signed(0), sample, counts)
        else:
            _accumulate_counts(rows, row_codes, -first_level, sample, histogram)
            for level in range(missing_level + 1 - first_level):
                is_present = False
                for label in range(class_count):
                    counts[entry, label] = histogram[level, label]
                    is_present |= histogram[level, label] > 0
                    histogram[level, label] = 0
                entry_levels[entry] = first_level + level
                entry += is_present and first_level + level < missing_level
        entry_levels[entry] = missing_level
        entry += 1
        out.starts[table + 1] = entry


def compute_max_entries(levels: FieldLevels, frontier: Frontier, nodes: Indices, fields: Indices) -> Indices:
    """Return an upper bound on the entry count of the table of each pair from `nodes` and `fields`."""
    return np.minimum(frontier.row_counts[nodes] + 1, levels.level_counts[fields])


def build_count_tables(
    levels: FieldLevels, sample: TrainingSample, frontier: Frontier, nodes: Indices, fields: Indices
) -> CountTables:
    """Return a table for each pair `(nodes[i], fields[i])`."""
    capacity = compute_max_entries(levels, frontier, nodes, fields).sum()
    counts, starts = np.zeros((capacity, sample.soft_labels.shape[1])), np.zeros(len(nodes) + 1, np.int64)
    tables = CountTables(counts, np.empty(capacity, np.int32), levels.centres, starts, levels.kinds[fields])
    _fill_tables(levels, sample, frontier, nodes, fields, tables)
    return CountTables(counts[: starts[-1]], tables.levels[: starts[-1]], levels.centres, starts, tables.kinds)
