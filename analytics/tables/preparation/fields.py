"""Preparation of one column: its type, missing codes and bands."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...errors import DataError
from ...messages import Message
from ..inference.quantities import has_quantities, infer_notation
from ..kinds import Kind
from ..provenance import get_specification
from ..schema import Field, factorize_labels, format_label, infer_field, infer_scale, list_band_names
from ..settings import FieldChange
from ..values.coercion import match_numeric_spellings
from ..values.encoding import convert_seconds, encode_categories, encode_numbers
from ..values.time_zones import record_column_offsets


def infer_kind(column: pd.Series) -> Kind:
    """Return the kind that the dtype of `column` implies, or "number" for text that holds quantities."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    if pd.api.types.is_any_real_numeric_dtype(column):
        return "number"
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return "ordered"
    if column.dtype == object and (kind := infer_field(column).kind) != "category":
        return kind
    return "number" if has_quantities(column) else "category"


def _prepare_numeric(column: pd.Series, field: Field, notes: list[Message]) -> tuple[pd.Series, Field]:
    has_kind = pd.api.types.is_datetime64_any_dtype if field.kind == "date" else pd.api.types.is_numeric_dtype
    has_zone = column.dtype.kind == "M" and column.dt.tz is not None
    if field.kind == "date" and (has_zone or not (has_kind(column) or field.specification.utc_offsets)):
        specification = record_column_offsets(field.specification, column)
        field = field.but(specification=specification.but(is_local_time=True)) if specification.utc_offsets else field
    if not has_kind(column):
        field = infer_notation(column, field, notes)
    if not has_kind(column) or has_zone or field.missing_codes or column.dtype == bool:
        values = encode_numbers(column, field)
        column = pd.Series(convert_seconds(values) if field.kind == "date" else values, column.index, name=column.name)
    if field.kind == "number":
        field = field.model_copy(update={"specification": infer_scale(column, field.specification)})
    return column, field


def list_raw_categories(column: pd.Series) -> list[str]:
    """Return the labels of `column`, before missing codes and merges are applied."""
    return list(dict.fromkeys(text for text in factorize_labels(column, sort=True)[1] if text))


def _to_categorical(column: pd.Series, field: Field) -> pd.Series:
    dtype = pd.CategoricalDtype(pd.Index(field.categories, dtype="str"), ordered=field.kind == "ordered")
    values = pd.Categorical.from_codes(encode_categories(column, field), dtype=dtype, validate=False)
    return pd.Series(values, column.index, name=column.name)


def prepare_column(column: pd.Series, change: FieldChange, kind: Kind, notes: list[Message]) -> tuple[pd.Series, Field]:
    """Return `column` as `kind` with the missing codes of `change`, and the `Field` that encodes raw data alike.

    Messages about the conversion are appended to `notes`.
    """
    field = Field(
        name=change.name, kind=kind, missing_codes=change.missing_codes, specification=get_specification(column)
    )
    if not field.is_categorical:
        return _prepare_numeric(column, field, notes)
    raw_labels = list_raw_categories(column)
    if not change.missing_codes and isinstance(column.dtype, pd.CategoricalDtype):
        dtype = column.dtype
        if (
            dtype.categories.dtype == "str"
            and len(raw_labels) == len(dtype.categories)
            and dtype.ordered == (kind == "ordered")
        ):
            return column, field.but(categories=tuple(raw_labels))
    codes = dict.fromkeys(change.missing_codes)
    if codes:  # 999 also covers 999.0
        is_missing_code = match_numeric_spellings(raw_labels, list(codes))
        codes |= dict.fromkeys(raw_labels[index] for index in np.flatnonzero(is_missing_code))
    field = field.but(categories=tuple(text for text in raw_labels if text not in codes), missing_codes=tuple(codes))
    return _to_categorical(column, field), field


def band_column(column: pd.Series, field: Field, cuts: Sequence[float]) -> tuple[pd.Series, Field]:
    """Return a prepared numeric `column` and its `field` as ordered classes, divided at `cuts`."""
    edges = sorted(set(cuts))
    bands = list_band_names(edges)
    values = encode_numbers(column, field)
    codes = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    banded = pd.Series(pd.Categorical.from_codes(codes, bands, ordered=True), column.index, name=column.name)
    return banded, field.but(kind="ordered", categories=bands, cuts=tuple(edges))


def compute_quantile_cuts(column: pd.Series, change: FieldChange, band_count: int) -> tuple[float, ...]:
    """Return cuts that divide `column`, prepared with `change`, into `band_count` bands of about equal size."""
    values = encode_numbers(*prepare_column(column, change, "number", []))
    values = values[np.isfinite(values)]
    cuts = (
        np.unique(np.quantile(values, np.arange(1, band_count) / band_count, method="lower")) if len(values) else values
    )
    if not len(cuts := cuts[cuts < values.max(initial=-np.inf)]):
        raise DataError("{name} has too few different numbers for these bands. Type the cuts.", name=column.name)
    return tuple(cuts.tolist())


def find_frequent_labels(column: pd.Series, max_count: int) -> list[str]:
    return [format_label(value) for value in column.value_counts().index[:max_count]]


def preview_values(frame: pd.DataFrame) -> list[str]:
    """Return, for each column of `frame`, up to four distinct values from its first rows, joined by commas."""
    heads = frame.iloc[:30].to_numpy(object).T
    return [
        ", ".join(list(dict.fromkeys(format_label(value)[:30] for value in head[pd.notna(head)]))[:4]) for head in heads
    ]
