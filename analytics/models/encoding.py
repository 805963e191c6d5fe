"""Conversion of a DataFrame to the arrays that kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Codes, Floats, Indices, Mask
from ..tables.schema import Field
from ..tables.values.alignment import align_column, require_columns
from ..tables.values.encoding import encode_categories, encode_numbers

NUMERIC, CATEGORY, ORDERED = 0, 1, 2
_KINDS = frozendict(number=NUMERIC, date=NUMERIC, category=CATEGORY, ordered=ORDERED)


class EncodedInputs(NamedTuple):
    """The values of the input fields. Each field is a row of `numbers` or of `codes`."""

    numbers: Floats  # [numeric fields, rows]; NaN is missing
    codes: Codes  # [category and ordered fields, rows]; -1 is missing or unseen
    kinds: Codes  # per field: NUMERIC, CATEGORY or ORDERED
    slots: Codes  # per field: its row in `numbers` or `codes`
    category_counts: Codes  # per field: declared categories, 0 if numeric

    @property
    def row_count(self) -> int:
        return self.numbers.shape[1]

    def get_column(self, field: int) -> np.ndarray:
        """Return a view of the values of the field at index `field`."""
        return (self.numbers if self.kinds[field] == NUMERIC else self.codes)[self.slots[field]]

    def take(self, rows: Indices) -> EncodedInputs:
        return self._replace(numbers=self.numbers.take(rows, axis=1), codes=self.codes.take(rows, axis=1))


def encode_inputs(frame: pd.DataFrame, fields: Sequence[Field]) -> EncodedInputs:
    """Return the values of `fields` in `frame`.

    Columns are matched by name, regardless of case and padding. Their order and any other columns are ignored.
    """
    columns = require_columns(frame.columns, (field.name for field in fields))
    kinds = np.array([_KINDS[field.kind] for field in fields], np.int32)
    is_numeric = kinds == NUMERIC
    encoded = EncodedInputs(
        numbers=np.empty((is_numeric.sum(), len(frame))),
        codes=np.empty(((~is_numeric).sum(), len(frame)), np.int32),
        kinds=kinds,
        slots=(np.where(is_numeric, is_numeric.cumsum(), (~is_numeric).cumsum()) - 1).astype(np.int32),
        category_counts=np.array([len(field.categories) for field in fields], np.int32),
    )
    for index, field in enumerate(fields):
        convert = encode_categories if field.is_categorical else encode_numbers
        encoded.get_column(index)[:] = convert(align_column(frame[columns[field.name]], field), field)
    return encoded


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows with a known target, for training or evaluation."""

    fields: tuple[Field, ...]
    target: Field  # its categories are the classes; of kind "number" for regression
    inputs: EncodedInputs
    labels: np.ndarray  # class codes, or the float64 values of a numeric target
    weights: Floats | None = None  # case weights
    table_row_count: int | None = None  # if the rows are one branch: the table's row count, for size-dependent defaults
    groups: Codes | None = None  # each row's customer, where customers repeat; no fold splits one
    is_extra: Mask | None = None  # the further rows of a rare class. They are weighted, so no fold tests on them

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_regression(self) -> bool:
        return not self.target.is_categorical

    @property
    def class_count(self) -> int:
        """The number of columns in a table of counts: 1 for a numeric target."""
        return 1 if self.is_regression else len(self.target.categories)

    @property
    def class_codes(self) -> Codes:
        """Each row's column in a table of counts: its class, or 0 for a numeric target."""
        return np.zeros(len(self), np.int32) if self.is_regression else self.labels

    def take(self, rows: Indices) -> Cases:
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        is_extra = None if self.is_extra is None else self.is_extra[rows]
        inputs, labels = self.inputs.take(rows), self.labels[rows]
        return replace(self, inputs=inputs, labels=labels, weights=weights, groups=groups, is_extra=is_extra)
