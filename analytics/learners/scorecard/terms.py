"""Terms over the fields' levels, and the rows that they match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Indices, Mask
from ...models.conditions import Condition
from ...models.encoding import CATEGORY, ORDERED, EncodedInputs
from ..levelwise.levels import FieldLevels, build_levels
from .grids import FieldGrid
from .kernels import LevelTable, select_rows
from .regression import Column

_INVERTED_FLAGS = bytes.maketrans(b"\0\1", b"\1\0")


class LevelSet(NamedTuple):
    """A condition: the field's level is one of a set."""

    field: int  # index among the grids
    flags: bytes  # per level, 1 if it is in the set
    sign: int = 0  # that the field's direction requires of a term with this condition; 0 for either

    @property
    def levels(self) -> Mask:
        return np.frombuffer(self.flags, np.bool_)

    def invert(self) -> LevelSet:
        return LevelSet(self.field, self.flags.translate(_INVERTED_FLAGS), -self.sign)


class LevelTerm(NamedTuple):
    conditions: tuple[LevelSet, ...]  # one, or two on different fields in ascending order
    is_fixed: bool = False  # it is a bin that the user chose, and is neither moved nor removed
    is_forced: bool = False  # it holds a forced field in the model, so only a term on that field may replace it
    chance_gain: float = 0.0  # the gain that choosing its group of categories would bring on noise

    @property
    def sign(self) -> int:
        return self.conditions[0].sign or self.conditions[-1].sign


class LevelMatrix:
    """The level of each row in each field."""

    def __init__(self, grids: Sequence[FieldGrid], columns: np.ndarray, directions: Indices) -> None:
        """`columns` is uint8 [grids, rows]. `directions` is described in `LevelTable`."""
        self.grids, self.columns = grids, columns
        self.all_rows = np.arange(columns.shape[1], dtype=np.int32)
        starts = np.cumsum([0, *(grid.layout.bin_count for grid in grids)])
        is_ordered = np.array([grid.is_ordered for grid in grids], np.bool_)
        self.table = LevelTable(np.ascontiguousarray(columns.T), starts, is_ordered, directions)

    def take(self, rows: Indices) -> LevelMatrix:
        return LevelMatrix(self.grids, self.columns.take(rows, axis=1), self.table.directions)

    def build_field_levels(self) -> FieldLevels:
        """Return the same levels in the form that the levelwise methods read."""
        counts = (np.diff(self.table.starts) - 1).astype(np.int32)  # the missing level is the last in both
        kinds = np.where(self.table.is_ordered, ORDERED, CATEGORY).astype(np.int32)
        slots, no_numbers = np.arange(len(kinds), dtype=np.int32), np.empty((0, len(self.all_rows)))
        return build_levels(EncodedInputs(no_numbers, self.columns.astype(np.int32), kinds, slots, counts))

    def select_rows(self, rows: Codes, condition: LevelSet) -> Codes:
        """Return those of `rows` that pass `condition`."""
        selected = np.empty(len(rows), np.int32)
        return selected[: select_rows(rows, self.columns[condition.field], condition.levels, selected)]

    def build_column(self, term: LevelTerm) -> Column:
        rows = self.all_rows
        for condition in term.conditions:
            rows = self.select_rows(rows, condition)
        return Column(rows, term.sign)

    def create_condition(self, field: int, levels: Mask) -> LevelSet:
        """Return the condition for `levels` of `field`. If the field has a direction, they are one side of a cut."""
        flags, direction = levels.tobytes(), int(self.table.directions[field])
        sign = direction and direction * (flags[self.grids[field].layout.regular_count - 1] - flags[0])
        return LevelSet(field, flags, sign)


def convert_terms(
    grids: Sequence[FieldGrid], terms: Sequence[LevelTerm], coefficients: Floats
) -> tuple[list[tuple[Condition, ...]], Floats]:
    """Return the conditions of `terms` on the fields' values, and `coefficients` for those; the intercept is first.

    A range holds any special code within it, unlike its levels. So that code's own term takes the range's weight back.
    """
    conditions = [tuple(grids[item.field].build_condition(item.levels) for item in term.conditions) for term in terms]
    converted = coefficients.copy()
    for index, term in enumerate(terms):
        layout, code = grids[term.conditions[0].field].layout, conditions[index][0]
        if layout.field.is_categorical or not term.conditions[0].levels[layout.regular_count : -1].any():
            continue
        for other, (condition, *_rest) in enumerate(conditions):
            if other != index and condition.field == code.field and condition.low < code.high <= condition.high:
                converted[index + 1] -= coefficients[other + 1]
    return conditions, converted
