"""Encoding of a column as the category codes or the numbers of a field."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ..schema import Field, factorize_labels
from .coercion import find_missing_values, match_respelled_labels, parse_column
from .time_zones import compute_offsets, resolve_offsets


def encode_categories(column: pd.Series, field: Field) -> np.ndarray:
    """Return each row's index in `field.categories`, after merges; -1 for a missing or unseen value in `column`."""
    codes, labels, _ = factorize_labels(column)
    label_codes = field.index_labels()
    category_indices = np.array([*(label_codes.get(text, -2) for text in labels), -1], np.int32)
    if len(unmatched := np.flatnonzero(category_indices == -2)):
        category_indices[unmatched] = match_respelled_labels([labels[index] for index in unmatched], field)
    return category_indices[codes]


def encode_numbers(column: pd.Series, field: Field) -> np.ndarray:
    """Return `column` as floats, dates as seconds since 1970; NaN for a missing code of `field` or an infinity."""
    if field.kind == "date" and column.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype):
        timestamps = column.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us"))
        values = np.where(np.isnat(timestamps), np.nan, timestamps.astype(np.int64) / 1e6)
    elif field.kind == "number" and (
        pd.api.types.is_any_real_numeric_dtype(column.dtype) or pd.api.types.is_bool_dtype(column.dtype)
    ):
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        values = parse_column(column, field)
    if field.specification.is_local_time and column.dtype.kind == "M" and not isinstance(column.dtype, np.dtype):
        values = values + resolve_offsets(values, compute_offsets(pa.array(column)), field)
    is_missing = np.isinf(values)
    if field.missing_codes or field.specification.user_missing or field.specification.missing_ranges:
        is_missing |= find_missing_values(values, field)
    return np.where(is_missing, np.nan, values) if is_missing.any() else values


def convert_seconds(seconds: np.ndarray) -> np.ndarray:
    """Return seconds since 1970 as datetime64; NaT for NaN."""
    microseconds = np.where(np.isnan(seconds), np.iinfo(np.int64).min, np.rint(seconds * 1e6))
    return microseconds.astype(np.int64).view("datetime64[us]")
