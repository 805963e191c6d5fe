"""The search space: the binned rows, and every condition with its bitset."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Indices
from ...core.progress import get_progress
from ...core.threads import map_in_parallel
from ...models.conditions import Condition
from ...models.encoding import EncodedInputs
from ...tables.schema import Field
from .bitsets import Bitsets, fill_bitsets, pack_rows
from .field_conditions import MISSING_SIDE, SIDES, FieldConditions, build_category_conditions, build_number_conditions
from .target_levels import Levels

COARSE_STEP_COUNT, FINE_STEP_COUNT = 20, 50  # quantiles per numeric field
MIN_FINE_ROWS, MAX_FINE_FIELDS = 10_000, 100


class SearchSpace(NamedTuple):
    """The arrays that the kernels read. Conditions are in the order of their fields.

    A rule is three ascending indices of conditions. A shorter one is padded with `padding`, which every row meets.
    """

    levels: Levels  # per row
    level_planes: Bitsets  # [bits, words]
    square_planes: Bitsets  # the same for the squared levels
    bins: NDArray[np.uint8]  # [rows, fields]
    bin_starts: Indices  # per field, and one more: the index of its first bin in a histogram of all fields
    bitsets: Bitsets  # [conditions, words]
    fields: Indices  # per condition: its column in `bins`
    families: Indices  # per condition: its field and side. A rule has at most one condition of a family
    presence_tests: Indices  # per condition on values that can be missing: "is not missing"; otherwise the padding
    log_priors: Floats  # per condition
    range_starts: Indices  # per condition: the index of its first entry in `ranges`
    ranges: Indices  # [entries, 2]: a first bin and an exclusive last bin, within the field

    @property
    def padding(self) -> int:
        return len(self.fields) - 1


def _pack_planes(numbers: NDArray[np.uint16]) -> Bitsets:
    bits = np.left_shift(1, np.arange(int(numbers.max()).bit_length())).astype(np.uint16)
    return pack_rows(numbers & bits[:, None] != 0)


def _bin_fields(fields: Sequence[Field], inputs: EncodedInputs, levels: Levels) -> list[FieldConditions]:
    is_fine = len(levels) >= MIN_FINE_ROWS and len(fields) <= MAX_FINE_FIELDS
    step_count = FINE_STEP_COUNT if is_fine else COARSE_STEP_COUNT

    def bin_field(index: int) -> FieldConditions:
        get_progress().check_cancelled()
        if fields[index].is_categorical:
            return build_category_conditions(index, fields[index], inputs.get_column(index), levels)
        return build_number_conditions(index, fields[index], inputs.get_column(index), step_count)

    return [part for part in map_in_parallel(bin_field, range(len(fields))) if part.conditions]


def build_space(fields: Sequence[Field], inputs: EncodedInputs, levels: Levels) -> tuple[SearchSpace, list[Condition]]:
    """Return the search space of `inputs`, and its conditions without the padding."""
    parts = _bin_fields(fields, inputs, levels)
    conditions = [condition for part in parts for condition in part.conditions]
    condition_ranges = [ranges for part in parts for ranges in part.ranges]
    range_starts = np.cumsum([0, *map(len, condition_ranges)], dtype=np.int64)
    ranges = np.array([entry for entries in condition_ranges for entry in entries], np.int64).reshape(-1, 2)
    all_rows = pack_rows(np.ones((1, len(levels)), np.bool_))[0]
    bitsets, bins = (
        np.zeros((len(conditions) + 1, len(all_rows)), np.int64),
        np.empty((len(levels), len(parts)), np.uint8),
    )
    bitsets[-1], presence_tests, start = all_rows, np.full(len(bitsets), len(conditions), np.int64), 0
    for column, part in enumerate(parts):
        end, bins[:, column] = start + len(part.conditions), part.bins
        fill_bitsets(bitsets[start:end], part.bins, part.bin_count, range_starts[start:], ranges)
        if part.sides[-1] == MISSING_SIDE:
            presence_tests[start : end - 2] = end - 1
        start = end
    columns = np.array([*(column for column, part in enumerate(parts) for _ in part.conditions), len(parts)], np.int64)
    space = SearchSpace(
        levels=levels,
        level_planes=_pack_planes(levels.astype(np.uint16)),
        square_planes=_pack_planes(levels.astype(np.uint16) ** 2),
        bins=bins,
        bin_starts=np.cumsum([0, *(part.bin_count for part in parts)], dtype=np.int64),
        bitsets=bitsets,
        fields=columns,
        presence_tests=presence_tests,
        families=len(SIDES) * columns + np.array([*(side for part in parts for side in part.sides), 0], np.int64),
        log_priors=np.array([*(prior - log(len(parts)) for part in parts for prior in part.compute_log_priors()), 0.0]),
        range_starts=range_starts,
        ranges=ranges,
    )
    return space, conditions
