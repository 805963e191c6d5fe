"""Date columns that record events after the as-of date, such as a last login in a table that was exported later."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date

import numpy as np

from ...core.arrays import Floats
from ...core.time_units import SECONDS_PER_DAY
from ...errors import DataError
from ..preparation.columns import PreparedField
from ..schema import Field
from ..values.encoding import encode_numbers
from .as_of import to_day
from .column_roles import MIN_PLACEHOLDER_DATE, has_compact_dates, has_start_name, has_time_name, is_known_ahead
from .date_detection import detect_date_field


def _read_days(prepared: PreparedField) -> Floats | None:
    """Return the days since 1970 in a column of dates, whether typed or left as numbers or text; otherwise None."""
    field: Field | None = prepared.field
    if prepared.field.kind != "date" and not has_compact_dates(prepared.column, 8):
        field = None
        with suppress(DataError):  # an ambiguous date order
            field = detect_date_field(prepared.column, None) if has_time_name(prepared.field.name) else None
    if field is None:
        return None
    field = field.but(kind="date", specification=field.specification.but(strays_missing=True))
    return np.floor(encode_numbers(prepared.column, field) / SECONDS_PER_DAY)


def iter_later_date_fields(columns: Mapping[str, PreparedField], as_of: date | str | None) -> Iterator[str]:
    """Yield the `columns` with a date after `as_of`, a date or a column's name, except deadlines and starts."""
    if isinstance(as_of, date):
        as_of_days: Floats | None = np.array(to_day(as_of), np.float64)
    else:
        as_of_days = _read_days(columns[as_of]) if as_of and as_of in columns else None
    if as_of_days is None:
        return
    for name, prepared in columns.items():
        if is_known_ahead(name) or has_start_name(name) or (days := _read_days(prepared)) is None:
            continue
        specification = prepared.field.specification
        is_in_utc = specification.has_unconverted_utc if specification.is_local_time else specification.utc_offsets
        last_days = as_of_days + bool(is_in_utc)  # in UTC, the as-of date can end a day later
        if ((days > last_days) & (days < MIN_PLACEHOLDER_DATE.astype(np.int64))).any():
            yield name
