"""Matching of a model's fields to a new table's columns, and conversion to the training conventions."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable
from datetime import UTC, timedelta, timezone

import numpy as np
import pandas as pd

from ...errors import DataError
from ...messages import Listing
from ..provenance import get_specification, has_guessed_decimal
from ..schema import Field
from ..specification import InputSpecification
from .encoding import encode_categories

_MAX_FRACTION = 2  # a column of percentages that stays below it is already in fractions


def normalize_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().removeprefix("# ").split())


def match_columns[Column: Hashable](columns: Iterable[Column], names: Iterable[str]) -> dict[str, Column]:
    """Map each of `names` to its match in `columns`, if any: exact, or else ignoring case and whitespace."""
    by_name, names = {str(column): column for column in columns}, list(names)
    matches = {name: by_name[name] for name in names if name in by_name}
    if len(matches) == len(names):
        return matches
    candidates = defaultdict(list)
    for name, column in by_name.items():
        if name not in matches:
            candidates[normalize_name(name)].append(column)
    for name in names:
        if name not in matches and (named_columns := candidates.pop(normalize_name(name), [])):
            if len(named_columns) > 1:
                raise DataError(
                    "Several columns could be {name}: {columns}. Rename all but one.",
                    name=name,
                    columns=Listing(named_columns),
                )
            matches[name] = named_columns[0]
    return matches


def require_columns[Column: Hashable](columns: Iterable[Column], names: Iterable[str]) -> dict[str, Column]:
    """Return `match_columns(columns, names)`. Raise `DataError` if a name has no column."""
    matches = match_columns(columns, names := list(names))
    if absent_names := [name for name in names if name not in matches]:
        raise DataError("The table lacks columns that the model needs: {names}. Add them.", names=Listing(absent_names))
    return matches


def _restore_codes(column: pd.Series, source: InputSpecification, field: Field) -> pd.Series:
    """Replace value labels in `column` by their codes, if `field` is numeric or matches more codes than labels."""
    codes = {text: code for code, text in source.value_labels}
    restored = column.astype("category").map(lambda text: codes.get(text, text), na_action="ignore")
    if not field.is_categorical:
        return restored
    known_counts = [np.count_nonzero(encode_categories(values, field) >= 0) for values in (column, restored)]
    return restored if known_counts[1] > known_counts[0] else column


def convert_column(column: pd.Series, source: InputSpecification, field: Field) -> pd.Series:
    """Convert `column` from the percent scale and value labels of `source` to those of `field`."""
    is_numeric = pd.api.types.is_any_real_numeric_dtype(column)
    if source.value_labels and not is_numeric and source.value_labels != field.specification.value_labels:
        return _restore_codes(column, source, field)
    if is_numeric and {source.percent, field.specification.percent} == {"sign", "fraction"}:
        return (column * 100 if source.percent == "fraction" else column / 100).round(12)
    return column


def _restore_zone(column: pd.Series, source: InputSpecification, field: Field) -> pd.Series:
    """Return the times in `column` with the zone that `source` removed, if `field` reads them in another way."""
    training = field.specification
    converts_utc = source.has_unconverted_utc and training.is_local_time and not training.has_unconverted_utc
    if source.is_local_time == training.is_local_time and not converts_utc:
        return column
    if len(source.utc_offsets) == 1 or source.follows_time_zone:
        zone = source.time_zone if source.follows_time_zone else timezone(timedelta(seconds=source.utc_offsets[0]))
        if not source.is_local_time:
            return column.dt.tz_localize(UTC).dt.tz_convert(zone)
        restored = column.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward")
        if restored.count() == column.count():  # no time is in the hour that repeats in autumn
            return restored
    raise DataError(
        "The times in {name} had several UTC offsets, which this DataFrame has lost and the model needs. "
        "Score the file itself, or give the column as the file wrote it.",
        name=field.name,
    )


def align_column(column: pd.Series, field: Field) -> pd.Series:
    """Apply `convert_column` to a `column` from `read_table`, unless the caller has already rescaled it."""
    if not column.attrs:
        return column
    source, training = get_specification(column), field.specification
    if source.utc_offsets and field.kind == "date" and pd.api.types.is_datetime64_dtype(column):
        return _restore_zone(column, source, field)
    if has_guessed_decimal(column) and training.decimal not in (None, source.decimal):
        raise DataError(
            "The numbers in {name} fit either decimal mark, and were read with another than in training. "
            "Read the file with the option decimal set to “{mark}”.",
            name=field.name,
            mark=training.decimal,
        )
    if source.percent and pd.api.types.is_any_real_numeric_dtype(column):
        are_fractions = column.abs().quantile(0.9) <= _MAX_FRACTION
        if are_fractions != (source.percent == "fraction"):
            return column
    return convert_column(column, source, field)
