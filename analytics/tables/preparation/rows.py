"""The preparation steps that drop rows, and how many each one drops."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Mask
from ...errors import DataError
from ...messages import Message
from ..settings import Preparation, RowFilter
from ..values.encoding import encode_numbers
from .columns import PreparedColumns


class RowStep(NamedTuple):
    reason: Message
    dropped_count: int  # of the rows that the earlier steps kept
    remaining_count: int
    error: DataError | None = None  # why the step cannot be applied


class RowSelection:
    """The rows that are kept, and the steps that dropped the others."""

    def __init__(self, row_count: int) -> None:
        self.kept = np.ones(row_count, bool)
        self.steps: list[RowStep] = []

    def drop_rows(self, dropped: Mask, reason: Message, error: DataError | None = None) -> None:
        dropped_count = int(np.count_nonzero(dropped & self.kept))
        self.kept &= ~dropped
        self.steps.append(RowStep(reason, dropped_count, int(np.count_nonzero(self.kept)), error))


def get_filter_values(row_filter: RowFilter, columns: PreparedColumns) -> tuple[str, ...]:
    """Return the source values that `row_filter` matches."""
    merged = columns.merged.get(row_filter.field)
    return (
        row_filter.categories
        if row_filter.before_merges or not merged
        else merged.get_source_values(row_filter.categories)
    )


def _match_rows(row_filter: RowFilter, columns: PreparedColumns) -> Mask:
    if row_filter.field not in columns.fields:
        raise DataError("A filter uses {name}, which this table lacks. Remove the filter.", name=row_filter.field)
    column, field = columns.get_source(row_filter.field), columns.fields[row_filter.field]
    has_bounds = row_filter.low is not None or row_filter.high is not None
    if not has_bounds and not row_filter.categories:
        return column.notna().to_numpy()
    if has_bounds == field.is_categorical:
        raise DataError(
            "The filter on {name} no longer fits the field's type. Remove the filter.", name=row_filter.field
        )
    if field.is_categorical:
        return column.isin(get_filter_values(row_filter, columns)).to_numpy()
    values = encode_numbers(column, field)
    return (values >= (-np.inf if row_filter.low is None else row_filter.low)) & (
        values <= (np.inf if row_filter.high is None else row_filter.high)
    )


def _find_duplicates(frame: pd.DataFrame) -> Mask:
    """Return which rows of `frame` equal an earlier row. Only rows with equal hashes are compared in full."""
    candidates = np.flatnonzero(pd.util.hash_pandas_object(frame, index=False).duplicated(keep=False))
    is_duplicate = np.zeros(len(frame), bool)
    is_duplicate[candidates] = frame.iloc[candidates].duplicated()
    return is_duplicate


def _iter_cleaning_steps(frame: pd.DataFrame, preparation: Preparation) -> Iterator[tuple[Mask, Message]]:
    if preparation.drop_duplicates:
        yield _find_duplicates(frame), Message("duplicates of an earlier row")
    if (share := preparation.most_missing) is not None:
        empty_share = sum(column.isna().to_numpy() for _, column in frame.items()) / frame.shape[1]
        yield empty_share > share, Message("over {share:.0%} empty", share=share)


def select_rows(columns: PreparedColumns, preparation: Preparation) -> RowSelection:
    """Apply each filter, then drop duplicates, then mostly empty rows. A filter that does not fit drops nothing."""
    selection = RowSelection(len(columns.frame))
    for row_filter in preparation.filters:
        reason = Message("the filter on {name}", name=row_filter.field)
        try:
            selection.drop_rows(_match_rows(row_filter, columns) == row_filter.exclude, reason)
        except DataError as error:
            selection.drop_rows(np.zeros(len(columns.frame), bool), reason, error)
    for dropped, reason in _iter_cleaning_steps(columns.table_frame, preparation):
        selection.drop_rows(dropped, reason)
    return selection
