"""Finding the row to explain, by ID or by row number."""

import pandas as pd

from ..errors import DataError
from ..tables.prepare import PreparedTable
from ..tables.schema import format_label

_MAX_ROW_NUMBER_DIGITS = 18  # fits in int64


def find_rows(prepared: PreparedTable, column: str | None, query: str) -> pd.DataFrame:
    """Return the rows whose `column` equals `query`. If `column` is None, `query` is a 1-based row number."""
    query = query.strip()
    if column is None:
        is_row_number = query.isdecimal() and len(query) <= _MAX_ROW_NUMBER_DIGITS
        is_match = prepared.rows + 1 == (int(query) if is_row_number else 0)
    else:
        values = prepared.frame[column]
        value = pd.to_numeric(query, errors="coerce") if pd.api.types.is_numeric_dtype(values) else query
        is_match = (values == value).to_numpy(bool, na_value=False)
    if not is_match.any():
        raise DataError("No row has {value}. Check the spelling, and that no filter has left the row out.", value=query)
    return prepared.frame[is_match]


def get_first_id(prepared: PreparedTable, column: str | None) -> str:
    """Return the `find_rows` query for the first row with a value in `column`; "" if there is none."""
    if column is None:
        return format_label(prepared.rows[0] + 1)
    values = prepared.frame[column]
    return "" if (index := values.first_valid_index()) is None else format_label(values[index])
