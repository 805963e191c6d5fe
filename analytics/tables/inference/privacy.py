"""The privacy rule: values are quoted only from a field whose values many customers share."""

import numpy as np
import pandas as pd

from ...core.arrays import Codes, Indices
from ...messages import Message
from .identifiers import is_id_column

MAX_REQUIRED_CUSTOMERS = 10  # per value; a small table requires fewer, down to 2
_CUSTOMERS_PER_REQUIRED = 50
_MIN_SHARED_FRACTION = 0.8  # of the customers, those whose value is shared
_MAX_UNIQUE_FRACTION = 0.75  # of the distinct values, those that one customer holds
_MIN_UNIQUE_VALUES = _MAX_FEW_VALUES = 10
_MIN_PANEL_VALUES, _MAX_PANEL_ROWS = 30, 36


class CellNote(Message):
    """A note that quotes individual cells. Reports and links show `counted`, which has only a count."""

    def __init__(self, quoted: Message, counted: Message) -> None:
        super().__init__(quoted.template, **quoted.values)
        self.counted = counted


def count_required_customers(total: int) -> int:
    """Return how many of `total` customers must hold a value for it to count as shared."""
    return min(max(total // _CUSTOMERS_PER_REQUIRED, 2), MAX_REQUIRED_CUSTOMERS)


def are_values_shared(customer_counts: Indices) -> bool:
    """Return whether categories with these `customer_counts` describe groups, not individuals."""
    counts = customer_counts[customer_counts > 0]
    total, unique_count = int(counts.sum()), np.count_nonzero(counts == 1)
    min_customers = count_required_customers(total)
    min_shared = _MIN_SHARED_FRACTION * total if len(counts) > _MAX_FEW_VALUES else total / 2
    if len(counts) > 1 and counts[counts >= min_customers].sum() < min_shared:
        return False
    if unique_count >= max(_MIN_UNIQUE_VALUES, _MAX_UNIQUE_FRACTION * len(counts)):  # remarks beside a usual "none"
        return False
    # Many values with the same few rows each are customers over some months, under an ID that was not recognised.
    modal_frequency = np.bincount(counts[counts <= _MAX_PANEL_ROWS]).max(initial=0)
    return not modal_frequency >= max(_MIN_PANEL_VALUES, _MIN_SHARED_FRACTION * len(counts))


def is_private_column(column: pd.Series, is_categorical: bool, customers: Codes | None = None) -> bool:
    """Return whether the values of `column` could identify customers.

    `customers` is each row's customer index, or None if no customer repeats. A number or date that is not an ID is not
    private: its range and thresholds identify nobody.
    """
    if is_id_column(column):
        return True
    if not is_categorical:
        return False
    codes = column.array.codes if isinstance(column.dtype, pd.CategoricalDtype) else pd.factorize(column)[0]
    counts = np.bincount(codes.astype(np.intp) + 1)[1:]
    if not are_values_shared(counts):
        return True
    if customers is None or counts.min(initial=len(codes)) >= MAX_REQUIRED_CUSTOMERS * np.bincount(customers).max():
        return False
    pairs = pd.unique(codes.astype(np.int64) * len(codes) + customers)
    return not are_values_shared(np.bincount(pairs[pairs >= 0] // len(codes)))
