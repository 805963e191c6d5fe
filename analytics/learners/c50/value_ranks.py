"""Building the `RankedTable` from encoded rows."""

import numpy as np

from ...core.arrays import Codes, Floats, Indices, Mask
from ...models.encoding import NUMERIC, ORDERED, EncodedInputs
from .entropy import build_stirling_table
from .layout import FIELD_DTYPE, GROUPED, MULTIWAY, ORDINAL, THRESHOLD, UNUSED, RankedTable, get_column
from .sorting import assign_ranks, pack_keys
from .tree_builder import map_tasks


def _rank_values(values: Floats, ranks: Codes) -> Codes:
    """Fill `ranks` with the dense rank of each of `values`, and return one row index per rank."""
    row_bits = len(values).bit_length()
    keys, rank_rows = np.empty(len(values), np.int64), np.empty(len(values), np.int32)
    keys = keys[: pack_keys(values, row_bits, keys, ranks)]
    keys.sort()  # several times faster than an argsort
    level_count = assign_ranks(values, keys, row_bits, ranks, rank_rows)
    if level_count < 0:
        rows: Indices = keys & ((1 << row_bits) - 1)
        level_count = assign_ranks(values, rows[np.argsort(values[rows])], row_bits, ranks, rank_rows)
    return rank_rows[:level_count].copy()


def build_ranked_table(inputs: EncodedInputs, class_weights: Floats, grouping: bool) -> RankedTable:
    """Return the table for `inputs`. With `grouping`, the categories of a field may share a branch.

    Without it, a field with nearly 0.3 categories per row or more is UNUSED, unless every field is like that.
    """
    numbers, codes = np.ascontiguousarray(inputs.numbers), np.ascontiguousarray(inputs.codes)
    is_numeric, ranks = inputs.kinds == NUMERIC, np.empty(numbers.shape, np.int32)
    rank_rows = map_tasks(lambda slot: _rank_values(numbers[slot], ranks[slot]), range(len(numbers)), numbers.size)
    distinct_counts = np.array([len(rows) for rows in rank_rows], np.int64)
    fields = np.zeros(len(is_numeric), FIELD_DTYPE)
    fields["slot"], fields["level_count"] = inputs.slots, inputs.category_counts
    fields["level_count"][is_numeric] = distinct_counts[inputs.slots[is_numeric]]
    fields["rank_offset"][is_numeric] = (distinct_counts.cumsum() - distinct_counts)[inputs.slots[is_numeric]]
    level_counts = fields["level_count"]
    fields["kind"] = np.select(
        [level_counts < 2, is_numeric, inputs.kinds == ORDERED, level_counts == 2],
        [UNUSED, THRESHOLD, ORDINAL, MULTIWAY],
        GROUPED if grouping else MULTIWAY,
    )
    missing_bits = np.zeros(inputs.row_count, np.uint16)
    all_rank_rows = np.concatenate([np.empty(0, np.int32), *rank_rows])
    table = RankedTable(
        fields, numbers, ranks, codes, all_rank_rows, missing_bits, class_weights, build_stirling_table()
    )
    incomplete_fields = [
        field for field in np.flatnonzero(fields["kind"]).tolist() if get_column(table, field).min() < 0
    ]
    for position, field in enumerate(incomplete_fields):
        fields["missing_bit"][field] = bit = np.uint16(1 << position % 16)
        missing_bits |= (get_column(table, field) < 0) * bit
    has_many_levels = ~is_numeric & (level_counts + 1 >= 0.3 * inputs.row_count) & (not grouping)
    return restrict_fields(table, ~has_many_levels | has_many_levels.all())


def restrict_fields(table: RankedTable, is_usable: Mask) -> RankedTable:
    """Return `table` with the fields outside `is_usable` marked UNUSED, and the workspace offsets recomputed."""
    fields = table.fields.copy()
    fields["kind"][~is_usable] = UNUSED
    is_numeric = fields["kind"] == THRESHOLD
    code_counts = np.where(fields["kind"] > THRESHOLD, fields["level_count"], 0)
    fields["workspace_offset"] = np.where(is_numeric, is_numeric.cumsum() - 1, code_counts.cumsum() - code_counts)
    return table._replace(fields=fields)
