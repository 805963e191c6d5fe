"""The record dtypes and array containers that the C5.0 kernels share.

Throughout the package, a weight is a sum of case weights, `counts` holds one such sum per class, and "information" is
entropy in bits times weight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Codes, Floats, Indices, Mask
from ...jit.decorators import jit_inline

Records = Any  # a structured array or one of its records; kernels access its fields as attributes
UInts = NDArray[np.uint32]
SharedFlag = NDArray[np.uint8]  # one element, which another thread may set while a kernel runs

LEAF = -1
MIN_BRANCH_WEIGHT = 0.05  # a branch with less weight counts as empty
WEIGHT_TOLERANCE = 1e-7  # the rounding error allowed when a weight is compared with a limit

# Split kinds. ORDINAL cuts between two ordered categories; MULTIWAY has one branch per category.
UNUSED, THRESHOLD, ORDINAL, MULTIWAY, GROUPED = range(5)


def make_record_dtype(**formats: str) -> np.dtype:
    """Return an aligned structured dtype; `formats` maps each field name to its NumPy format."""
    return np.dtype(list(formats.items()), align=True)


FIELD_DTYPE = make_record_dtype(
    kind="i4",
    slot="i4",  # its row in `numbers` and `ranks`, or in `codes`
    rank_offset="i8",  # where its ranks start in `RankedTable.rank_rows`
    level_count="i4",  # the number of categories or distinct values
    workspace_offset="i4",  # its row in `RowBlock.orders` if THRESHOLD, else its offset in `CategoryWorkspace.codes`
    missing_bit="u2",  # its bit in `RankedTable.missing_bits`, or 0 if it is never missing
)
CASE_DTYPE = make_record_dtype(row="u4", label="u4", weight="f8")


class RankedTable(NamedTuple):
    """The training rows. A numeric value is also stored as its rank among the field's distinct values; -1 is missing.

    `codes` holds the category codes of the other fields.
    """

    fields: Records
    numbers: Floats  # [numeric fields, rows]
    ranks: Codes  # [numeric fields, rows]
    codes: Codes  # [other fields, rows]
    rank_rows: Codes  # for each rank of each numeric field, the index of a row with that value
    missing_bits: NDArray[np.uint16]  # per row, the `missing_bit` of each missing field; fields may share a bit
    class_weights: Floats  # per class, the factor that the costs applied to its case weights
    stirling_table: Floats


def get_column(table: RankedTable, field: int) -> Codes:
    """Return every row's rank or category code for `field`, which must not be UNUSED."""
    return (table.ranks if table.fields[field]["kind"] == THRESHOLD else table.codes)[table.fields[field]["slot"]]


get_column_inline = jit_inline(get_column)  # for use in kernels


class TreeLimits(NamedTuple):
    """The stopping criteria of growth and the parameters of pruning."""

    min_cases: float
    max_depth: int
    mean_gain_factor: float = 0.0  # the minimum gain is this times the candidate fields' mean gain,
    coding_cost_factor: float = 0.0  # plus this times log2(candidate count) / node weight
    leaves_per_row: float = 0.0  # limits later boosting trials to about the first tree's size; 0 for no limit
    confidence_factor: float = 0.25  # C5.0's CF
    z_score: float = 0.0  # the standard normal quantile for `confidence_factor`
    may_regrow: bool = True  # whether pruning may regrow the subtree under a raised test


class RowBlock(NamedTuple):
    """The rows at `node`: the slice `start:end` of `cases` and of each row of `orders`.

    An order lists the rows sorted by one numeric field, missing values first. Each entry is twice the row's position in
    the slice, plus 1 if the row is the first with its value.
    """

    node: int
    depth: int
    start: int
    end: int
    cases: Records
    orders: UInts


SCORE_DTYPE = make_record_dtype(
    gain="f8",  # after the penalty; 0 if the field offers no split
    split_information="f8",
    branch_count="i4",  # as counted for tie-breaking in `choose_field`
    low_row="i4",  # the rows just below and just above a threshold
    high_row="i4",
    first_row="i4",  # the rows with the least and the greatest value
    last_row="i4",
    cut_count="i4",  # the thresholds that were tried
    present_count="i4",  # the categories that occur at the node
    group_count="i4",  # the branches that those categories go to
)
# A branch during `partition_block`. It is open if it may split again. `state` holds first the destination flags of
# its rows, then the number of the last value appended to its order.
BRANCH_DTYPE = make_record_dtype(start="i8", size="i8", cursor="i8", state="i8", share="f8", is_open="?")
# A group of categories. `merged_into` and `merge_step` are stored at the group's original index.
GROUP_DTYPE = make_record_dtype(
    weight="f8",
    information="f8",
    min_loss="f8",  # a lower bound on the loss of merging it with any later group
    original_index="i4",  # its index before similar groups were merged
    merged_into="i4",
    merge_step="i4",
    has_losses="?",  # whether its entries in `merge_losses` are up to date
)


class ThresholdWorkspace(NamedTuple):
    """Scratch arrays for scoring a numeric field."""

    signed_weights: Floats  # per row: its weight, negated for the second of two classes
    last_change: Indices  # per class: the index of its last count change in the current chunk
    float_buffers: Floats  # [4, chunk size]
    index_buffers: UInts  # [3, chunk size]
    chunks: Floats  # [chunks, 3]: the two class counts before the chunk, and an upper bound on its gain
    class_buffers: Floats  # [3, classes]


class CategoryWorkspace(NamedTuple):
    """Scratch arrays for scoring a categorical or ordinal field."""

    codes: Codes  # [2, all categories]: those present at the node, and the branch of each
    class_buffers: Floats  # [3, classes]
    histogram: Floats  # [categories + 1, classes], all zero between uses
    row_cells: UInts  # per row: its index in `histogram`
    is_present: Mask  # [categories + 1], all False between uses
    counts: Floats  # [categories + 1, classes]
    groups: Records
    active: Indices  # the groups not yet merged away; `partition_block` reuses it for branches
    merge_losses: Floats  # per pair of groups, in a packed triangular matrix
    columns: Floats  # [2, classes + 1, groups + padding]: see `merge_losses.py`
    losses: Floats  # [groups + padding]: of merging one group with each other


class GrowthWorkspace(NamedTuple):
    """One thread's scratch arrays for growing a tree."""

    scores: Records  # per field
    numeric: ThresholdWorkspace
    categorical: CategoryWorkspace
    row_buffers: UInts  # [4, rows]
    branches: Records
